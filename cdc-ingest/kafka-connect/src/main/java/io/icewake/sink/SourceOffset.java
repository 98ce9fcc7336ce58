package io.icewake.sink;

import io.icewake.connect.ChangeEnvelope;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A change's position in the WAL or binlog, as far as Debezium's {@code source} block tells. That
 * is so for PostgreSQL, MySQL and MariaDB.
 *
 * @param origin positions of different origins, as after a failover, have no order but their times
 * @param time in microseconds
 */
record SourceOffset(String origin, long major, long minor, long time)
    implements Comparable<SourceOffset> {
  /** A change's time and its position may disagree by a wait for a lock, but not by this much. */
  private static final long DISAGREEMENT = Duration.ofHours(1).toNanos() / 1000;

  /**
   * Where the change was logged. Transactions interleave there, but none that changes a table
   * crosses a truncate of it.
   */
  static @Nullable SourceOffset inLog(ChangeEnvelope envelope) {
    if (envelope.source("lsn") instanceof Long lsn) {
      return new SourceOffset("", lsn, 0, envelope.timeMicros());
    }
    if (envelope.source("file") instanceof String file
        && envelope.source("pos") instanceof Long at) {
      // A snapshot's rows have no server.
      String server =
          envelope.source("server_id") instanceof Long id && id != 0 ? id.toString() : "";
      long number = lastNumber(file);
      return number < 0 ? null : new SourceOffset(server, number, at, envelope.timeMicros());
    }
    return null;
  }

  /** As {@link #inLog}, or else a position that has only a time. */
  static SourceOffset inLogOrTime(ChangeEnvelope envelope) {
    SourceOffset logged = inLog(envelope);
    return logged == null ? ofTime(envelope.timeMicros()) : logged;
  }

  /** Where the log stood for the record's snapshot, unless that is an incremental one. */
  static @Nullable SourceOffset ofSnapshot(ChangeEnvelope envelope) {
    return envelope.operation() == ChangeEnvelope.Operation.READ
            && !"incremental".equals(envelope.source("snapshot"))
        ? inLog(envelope)
        : null;
  }

  static SourceOffset ofTime(long micros) {
    return new SourceOffset("", 0, 0, micros);
  }

  /** The change's rank in the order of commits, in which the connector sends them. */
  static @Nullable SourceOffset inStream(ChangeEnvelope envelope) {
    SourceOffset logged = inLog(envelope);
    if (logged == null || envelope.operation() == ChangeEnvelope.Operation.READ) {
      return null;
    }
    if (isUnique(envelope)) {
      // The commit before the change's transaction, and the change itself: ["12","34"].
      return envelope.source("sequence") instanceof String both && both.indexOf(',') > 0
          ? new SourceOffset(
              "",
              lastNumber(both.substring(0, both.indexOf(',')).replace("\"", "")),
              logged.major,
              logged.time)
          : null;
    }
    if (envelope.source("gtid") instanceof String gtid && lastNumber(gtid) >= 0) {
      return new SourceOffset(
          gtid.substring(0, digitsFrom(gtid)), lastNumber(gtid), logged.minor, logged.time);
    }
    return logged;
  }

  /**
   * Whether no key changes twice at one position. A compressed binary log does not promise that.
   */
  static boolean isUnique(ChangeEnvelope envelope) {
    return envelope.source("lsn") instanceof Long;
  }

  /** For positions {@link #inLog}, which a restored server may give a second time. */
  boolean isAfter(SourceOffset other) {
    if (!origin.isEmpty() && !other.origin.isEmpty() && !origin.equals(other.origin)) {
      return time > other.time;
    }
    return compareTo(other) > 0
        ? other.time - time <= DISAGREEMENT
        : time - other.time > DISAGREEMENT;
  }

  /** For positions {@link #inLogOrTime}. */
  boolean isLaterThan(SourceOffset other) {
    return (hasOnlyTime() || other.hasOnlyTime()) ? time > other.time : isAfter(other);
  }

  boolean hasOnlyTime() {
    return equals(ofTime(time));
  }

  @Override
  public int compareTo(SourceOffset other) {
    return major != other.major
        ? Long.compare(major, other.major)
        : Long.compare(minor, other.minor);
  }

  /** The digits that end a text, or -1. */
  private static long lastNumber(String text) {
    int from = digitsFrom(text);
    return from == text.length() || text.length() - from > 18
        ? -1
        : Long.parseLong(text, from, text.length(), 10);
  }

  private static int digitsFrom(String text) {
    int from = text.length();
    while (from > 0 && text.charAt(from - 1) >= '0' && text.charAt(from - 1) <= '9') {
      from--;
    }
    return from;
  }
}
