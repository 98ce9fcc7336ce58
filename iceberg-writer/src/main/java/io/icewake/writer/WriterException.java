package io.icewake.writer;

import org.jspecify.annotations.Nullable;

/** A refusal by a writer, which is then spent, or by the change feed. Its message holds no row. */
public abstract class WriterException extends RuntimeException implements WriterError {
  private static final long serialVersionUID = 1L;

  private final String code;
  private final String description;
  private final String fix;

  protected WriterException(
      Enum<?> code, String description, String fix, @Nullable Throwable cause) {
    super(fix.isEmpty() ? description : description + " " + fix, cause);
    this.code = code.name();
    this.description = description;
    this.fix = fix;
  }

  @Override
  public String code() {
    return code;
  }

  @Override
  public String description() {
    return description;
  }

  @Override
  public String fix() {
    return fix;
  }
}
