package io.icewake.writer.feed;

import io.icewake.writer.feed.FeedException.Reason;
import io.icewake.writer.retention.SnapshotRange;
import java.time.Instant;
import java.util.List;
import org.apache.iceberg.HistoryEntry;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/** Finds points and ranges in one version of a table. A null snapshot is the empty start. */
record SnapshotResolver(String name, TableMetadata table) {
  @Nullable Snapshot find(Point point) {
    if (point instanceof Point.Id id) {
      Snapshot snapshot = table.snapshot(id.snapshotId());
      if (snapshot == null) {
        throw missing(id.snapshotId());
      }
      return snapshot;
    }
    if (point instanceof Point.Tag tag) {
      SnapshotRef ref = table.ref(tag.name());
      if (ref == null) {
        throw new FeedException(
            Reason.NO_SUCH_POINT, "%s has no tag \"%s\".".formatted(name, tag.name()));
      }
      return table.snapshot(ref.snapshotId());
    }
    if (point instanceof Point.Time time) {
      return at(time.time());
    }
    return switch ((Point.Edge) point) {
      case START -> null;
      case OLDEST -> oldest();
      case LATEST -> table.currentSnapshot();
    };
  }

  /**
   * The range between two points, contiguous or not. Only a rollback can lead to an older snapshot.
   */
  SnapshotRange range(@Nullable Snapshot from, @Nullable Snapshot to) {
    boolean toHead = to != null && to.equals(table.currentSnapshot());
    if (sequence(from) > sequence(to) && !toHead) {
      throw new FeedException(
          Reason.INVALID,
          "The range ends at %s, which is before it begins, at %s."
              .formatted(describe(to), describe(from)));
    }
    return SnapshotRange.between(table, from, to);
  }

  /** Every snapshot after one point, up to another. */
  List<Snapshot> snapshots(@Nullable Snapshot from, @Nullable Snapshot to) {
    SnapshotRange range = range(from, to);
    return switch (range.ancestry()) {
      case CONTIGUOUS -> range.snapshots();
      case EXPIRED ->
          throw new FeedException(
              Reason.BROKEN_RANGE,
              "Commits of %s after %s have expired. %s"
                  .formatted(name, describe(from), stillAvailable()));
      case DIVERGED ->
          throw new FeedException(
              Reason.BROKEN_RANGE,
              "No commits of %s lead from %s to %s: the table was rolled back, or one is on another branch."
                  .formatted(name, describe(from), describe(to)));
    };
  }

  FeedException missing(long snapshotId) {
    return new FeedException(
        Reason.NO_SUCH_POINT,
        "%s has no snapshot %d: it has expired, or never existed. %s"
            .formatted(name, snapshotId, stillAvailable()));
  }

  static long sequence(@Nullable Snapshot snapshot) {
    return snapshot == null ? 0 : snapshot.sequenceNumber();
  }

  /**
   * Expiry truncates the snapshot log at its last gap, so an entry is never taken for a time after
   * its end.
   */
  private @Nullable Snapshot at(Instant time) {
    List<HistoryEntry> log = table.snapshotLog();
    for (int entry = log.size() - 1; entry >= 0; entry--) {
      if (!Instant.ofEpochMilli(log.get(entry).timestampMillis()).isAfter(time)) {
        return find(new Point.Id(log.get(entry).snapshotId()));
      }
    }
    Snapshot first = log.isEmpty() ? null : table.snapshot(log.get(0).snapshotId());
    if (table.currentSnapshot() == null || (first != null && isFirstEver(first, log.get(0)))) {
      return null;
    }
    throw new FeedException(
        Reason.NO_SUCH_POINT,
        "The snapshot that %s had at %s has expired. %s".formatted(name, time, stillAvailable()));
  }

  /** A later entry for the first snapshot is a rollback to it. */
  private static boolean isFirstEver(Snapshot snapshot, HistoryEntry entry) {
    return snapshot.parentId() == null && snapshot.timestampMillis() == entry.timestampMillis();
  }

  private @Nullable Snapshot oldest() {
    SnapshotRange all = SnapshotRange.between(table, null, table.currentSnapshot());
    return all.ancestry() == SnapshotRange.Ancestry.CONTIGUOUS ? null : all.snapshots().get(0);
  }

  private String stillAvailable() {
    Snapshot oldest = oldest();
    List<Snapshot> all = SnapshotRange.between(table, null, table.currentSnapshot()).snapshots();
    return "The oldest point still available is %s%s."
        .formatted(
            describe(oldest),
            oldest == null && !all.isEmpty() ? ", followed by " + describe(all.get(0)) : "");
  }

  private static String describe(@Nullable Snapshot snapshot) {
    return snapshot == null
        ? "the table's start"
        : "snapshot %d (%s)"
            .formatted(snapshot.snapshotId(), Instant.ofEpochMilli(snapshot.timestampMillis()));
  }
}
