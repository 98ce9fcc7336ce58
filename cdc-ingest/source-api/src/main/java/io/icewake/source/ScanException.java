package io.icewake.source;

/** One table cannot be read from a {@link SourceSnapshot}, though the source is well. */
public final class ScanException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final boolean temporary;

  /**
   * Names the cause, and the fix unless it is temporary.
   *
   * @param temporary whether a later view may do, as when the table was altered or DDL is waiting
   */
  public ScanException(String message, boolean temporary) {
    super(message);
    this.temporary = temporary;
  }

  public boolean isTemporary() {
    return temporary;
  }
}
