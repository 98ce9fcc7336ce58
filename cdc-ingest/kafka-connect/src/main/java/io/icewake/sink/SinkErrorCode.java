package io.icewake.sink;

import io.icewake.failure.ErrorCode;

/** The sink's own errors. docs/errors.md gives the cause and the fix of each. */
enum SinkErrorCode implements ErrorCode {
  BROKERS_UNAVAILABLE,
  KAFKA_CLIENT_MISCONFIGURED,
  DEAD_LETTER_QUEUE_FAILED,
  CONVERTER_LOSSY,
  TOPIC_TABLE_MISMATCH,
  TOPIC_RECORDS_LOST,
  TOPIC_COMPACTED,
  TOPIC_KEYS_MOVED,
  OLD_ROW_MISSING,
  TRUNCATE_UNORDERED,
  SNAPSHOT_REPEATED,
  COLUMN_CHANGE_AMBIGUOUS,
  COLUMN_RULE_UNMATCHED,
  TABLE_RULES_CHANGED
}
