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

  /** Whether the stream begins with transactions that the mirror has already. */
  public boolean replays() {
    return lsn() < after.lsn();
  }

  /** Whether a replayed commit is the position's own. Throws if the WAL has passed it by. */
  public boolean endsReplay(long commitEnd, long commitMicros) {
    if (commitEnd == after.lsn() && commitMicros == after.commitMicros()) {
      return true;
    }
    if (commitEnd >= after.lsn()) {
      throw after.gap(
          slot,
          "the log has no such transaction, so the server was restored or the publication is"
              + " another");
    }
    return false;
  }
}
