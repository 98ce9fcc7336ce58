package io.icewake.postgres.types;

/**
 * A value that its Iceberg column cannot hold. It has no stack trace, as every row may bring one.
 */
final class UnfitValueException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  UnfitValueException(String reason) {
    super(reason, null, false, false);
  }
}
