package io.icewake.config;

import java.io.Serializable;

/**
 * One error in a settings file.
 *
 * @param location the file, and the line if there is one, as in {@code icewake.yaml:4}
 * @param setting its dotted name; empty if the error is not in one setting
 * @param complaint what is wrong, in words that continue the setting's name
 */
public record SettingsError(
    SettingsErrorCode code, String location, String setting, String complaint, String fix)
    implements Serializable {

  public String cause() {
    return location + ": " + (setting.isEmpty() ? "" : setting + " ") + complaint;
  }

  public String message() {
    return fix.isEmpty() ? cause() : cause() + " " + fix;
  }
}
