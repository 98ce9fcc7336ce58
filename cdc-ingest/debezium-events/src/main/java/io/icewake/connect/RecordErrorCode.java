package io.icewake.connect;

import io.icewake.failure.ErrorCode;

/** Why a Connect record cannot be decoded. docs/errors.md gives the cause and the fix of each. */
public enum RecordErrorCode implements ErrorCode {
  RECORD_SCHEMA_MISSING,
  RECORD_MALFORMED,
  RECORD_INCOMPLETE,
  RECORD_KEY_UNUSABLE,
  RECORD_COLUMN_CLASH;

  UnreadableRecordException exception(String cause, String fix) {
    return new UnreadableRecordException(this, cause, fix);
  }
}
