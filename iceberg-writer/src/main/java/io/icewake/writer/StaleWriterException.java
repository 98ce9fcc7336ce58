package io.icewake.writer;

/**
 * The table holds a commit of this pipeline that this writer did not expect: one that landed late,
 * or one by another owner. The table is sound, and a writer opened anew can carry on unless the
 * pipeline has a newer owner.
 */
public final class StaleWriterException extends WriterException {
  private static final long serialVersionUID = 1L;

  public StaleWriterException(String message) {
    super(WriterErrorCode.STALE_WRITER, message, "", null);
  }
}
