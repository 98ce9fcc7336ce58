package io.icewake.config;

/** What can be wrong with a settings file. docs/errors.md gives the cause and the fix of each. */
public enum SettingsErrorCode {
  SETTINGS_UNREADABLE,
  SETTINGS_ENCODING,
  SETTINGS_SYNTAX,
  SETTINGS_TOO_LARGE,
  SETTING_UNKNOWN,
  SETTING_MISSING,
  SETTING_INVALID,
  VARIABLE_NOT_SET,
  HEAP_TOO_SMALL
}
