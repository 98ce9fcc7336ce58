package io.icewake.rows;

import io.icewake.failure.ErrorCode;

/** Errors of values and column rules. docs/errors.md gives the cause and the fix of each. */
enum RowErrorCode implements ErrorCode {
  VALUE_UNREPRESENTABLE,
  HIDDEN_PARTITION_COLUMN
}
