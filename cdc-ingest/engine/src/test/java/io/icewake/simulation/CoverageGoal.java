package io.icewake.simulation;

/** What a batch of seeds must reach besides the faults, or it proves less than it seems to. */
enum CoverageGoal {
  SHARED_TRANSACTION,
  OVERSIZED_TRANSACTION,
  KEY_CHANGE,
  UNTOUCHED_VALUE,
  TRUNCATE,
  LOGGED_SCHEMA_CHANGE,
  SILENT_CHANGE,
  REPLACED_TABLE,
  NEW_TABLE,
  /** A copy took over the rows of an earlier leg. */
  COPY_RESUMED,
  DEFAULT_FILLED,
  PARTITION_CHANGE,
  UNLOGGED_WRITE,
  AUDIT_COMPLETED,
  AUDIT_REPAIR,
  /** A history got the differences from a new copy. */
  HISTORY_REPAIR,
  RESYNC,
  COMPACT,
  CLEAN_STOP,
  RUN_ONCE,
  GAVE_UP,
  /** A table failed until it was reported as suspended, with the log held for it. */
  LOG_HELD,
  GAP_MARKED,
  /** A table committed a barrier after another table had committed a later one. */
  OVERTAKEN_COMMIT,
  OLD_OWNER_COMMITTED,
  OWNER_REFUSED,
  LATE_COMMIT_LANDED,
  DELETION_VECTOR,
  POSITION_DELETE_FILE,
  EQUALITY_DELETE,
  /** An equality delete under {@code adaptive}, so the membership filter was in use. */
  INDEX_OVERFLOW,
  COMPACTION,
  /** A compaction that published deletes for its own new files. */
  LATE_DELETES_CARRIED,
  EXPIRY,
  ORPHAN_SEARCH,
  SNAPSHOT_CHECKED
}
