package io.icewake.config;

/** Some text is not what its setting takes. The exception never quotes it. */
public final class InvalidValueException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  private final String complaint;
  private final String fix;

  InvalidValueException(String complaint, String fix) {
    super(complaint + " " + fix);
    this.complaint = complaint;
    this.fix = fix;
  }

  public String complaint() {
    return complaint;
  }

  public String fix() {
    return fix;
  }
}
