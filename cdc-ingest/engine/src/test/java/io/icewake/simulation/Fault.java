package io.icewake.simulation;

/** What can go wrong at a call. */
enum Fault {
  STORAGE_FAILS_ONCE,
  CATALOG_FAILS_ONCE,
  SOURCE_FAILS_ONCE,
  STORAGE_GOES_DOWN,
  CATALOG_GOES_DOWN,
  SOURCE_GOES_DOWN,
  /** Files can be read and deleted, but not written. */
  DISK_FILLS,
  /** For a long time, the store takes no file of one table. */
  TABLE_REFUSED,
  /** A commit lands, and its caller cannot tell. */
  LOST_REPLY,
  /** A commit lands, and is reported as a conflict. */
  FALSE_CONFLICT,
  /** A commit times out, and reaches the catalog later: perhaps while another process runs. */
  LATE_COMMIT,
  /** A copy gives way to DDL. */
  COPY_INTERRUPTED,
  CRASH,
  /** The process stands still inside a call while another takes over, and then goes on. */
  PAUSED_OWNER,
  FOREIGN_REWRITE,
  FOREIGN_EXPIRY;

  static Fault once(ExternalCall call) {
    return switch (call.service) {
      case STORAGE -> STORAGE_FAILS_ONCE;
      case CATALOG -> CATALOG_FAILS_ONCE;
      case SOURCE -> SOURCE_FAILS_ONCE;
    };
  }

  static Fault outage(ExternalCall call) {
    return switch (call.service) {
      case STORAGE -> STORAGE_GOES_DOWN;
      case CATALOG -> CATALOG_GOES_DOWN;
      case SOURCE -> SOURCE_GOES_DOWN;
    };
  }

  boolean canStrike(ExternalCall call) {
    return switch (this) {
      case LOST_REPLY, FALSE_CONFLICT, LATE_COMMIT -> call == ExternalCall.COMMIT;
      case DISK_FILLS, TABLE_REFUSED -> call == ExternalCall.CREATE || call == ExternalCall.WRITE;
      case COPY_INTERRUPTED -> call == ExternalCall.SCAN;
      case CRASH, PAUSED_OWNER, FOREIGN_REWRITE, FOREIGN_EXPIRY -> true;
      default -> this == once(call) || this == outage(call);
    };
  }

  /** Whether later calls fail too. */
  boolean lasts() {
    return this == STORAGE_GOES_DOWN
        || this == CATALOG_GOES_DOWN
        || this == SOURCE_GOES_DOWN
        || this == DISK_FILLS;
  }
}
