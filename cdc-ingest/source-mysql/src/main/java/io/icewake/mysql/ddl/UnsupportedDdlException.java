package io.icewake.mysql.ddl;

/** A statement did something that cannot be followed for certain. The message says what. */
public final class UnsupportedDdlException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  UnsupportedDdlException(String reason) {
    super(reason, null, false, false);
  }

  public UnsupportedDdlException() {
    this("an ALTER TABLE may have changed its rows");
  }

  static void throwIf(boolean unsupported) {
    if (unsupported) {
      throw new UnsupportedDdlException();
    }
  }
}
