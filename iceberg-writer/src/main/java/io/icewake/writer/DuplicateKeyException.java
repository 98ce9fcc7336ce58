package io.icewake.writer;

/** A row that was {@linkplain TableWriter#requireAbsent declared new} has the key of a live row. */
public final class DuplicateKeyException extends WriterException {
  private static final long serialVersionUID = 1L;

  public DuplicateKeyException(String description) {
    this(description, "");
  }

  public DuplicateKeyException(String description, String fix) {
    super(WriterErrorCode.DUPLICATE_KEY, description, fix, null);
  }
}
