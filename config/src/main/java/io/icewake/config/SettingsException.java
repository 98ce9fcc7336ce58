package io.icewake.config;

import java.util.List;

/** The settings cannot be used. The message has one line for each fault. */
public final class SettingsException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  // It has no cause, since the YAML parser's own exceptions quote lines that may hold a secret.
  SettingsException(List<String> faults) {
    super(String.join("\n", faults));
  }

  /** The faults in the order of the file, each as {@code file:line: cause. Fix.} */
  public List<String> faults() {
    return String.valueOf(getMessage()).lines().toList();
  }
}
