package io.icewake.writer;

/** An error of the writer in three parts. Its message is the description, and then the fix. */
public interface WriterError {
  /** The name of a {@link WriterErrorCode}, or of the code that a caller has given. */
  String code();

  /** The cause, in words. */
  String description();

  /** Empty if there is no advice. */
  String fix();
}
