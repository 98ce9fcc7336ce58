package io.icewake.config;

import java.util.List;

/** The settings cannot be used. The message has one line for each error. */
public final class SettingsException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final SettingsError[] errors;

  // It has no cause, since the YAML parser's own exceptions quote lines that may hold a secret.
  SettingsException(List<SettingsError> errors) {
    super(String.join("\n", errors.stream().map(SettingsError::message).toList()));
    this.errors = errors.toArray(SettingsError[]::new);
  }

  /** In the order of the file. */
  public List<SettingsError> errors() {
    return List.of(errors);
  }
}
