package io.icewake.writer;

/** A row that was {@linkplain TableWriter#requireAbsent declared new} has the key of a live row. */
public final class DuplicateKeyException extends WriterException {
  private static final long serialVersionUID = 1L;

  public DuplicateKeyException(String message) {
    super(WriterErrorCode.DUPLICATE_KEY, message, "", null);
  }
}
