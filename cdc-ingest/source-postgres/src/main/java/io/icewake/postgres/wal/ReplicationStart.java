package io.icewake.postgres.wal;

import io.icewake.postgres.connection.TimelineHistory;
import io.icewake.postgres.connection.WalPosition;

/**
 * Where reading begins.
 *
 * @param confirmed how far the slot is confirmed, which is not past {@code after}
 */
public record ReplicationStart(
    String slot, long confirmed, TimelineHistory timelines, WalPosition after) {

  /**
   * Where the server is asked to begin. A server restored from a disk image keeps its identifier,
   * timeline and slot, and may have written past the position since. Only reading up to the
   * position's own commit shows that the WAL is the same.
   */
  public long lsn() {
    return after.commitMicros() == 0 ? after.lsn() : confirmed;
  }
}
