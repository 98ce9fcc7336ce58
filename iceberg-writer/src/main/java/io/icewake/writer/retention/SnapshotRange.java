package io.icewake.writer.retention;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/**
 * The ancestors of one snapshot, back to another.
 *
 * @param snapshots those after the first, up to the last, as far as they have not expired; oldest
 *     first
 */
public record SnapshotRange(List<Snapshot> snapshots, Ancestry ancestry) {
  /** In the summary of a snapshot that changes no row, whatever its operation. */
  public static final String MAINTENANCE = "icewake.maintenance";

  /** Whether parents lead from the last snapshot back to the first. */
  public enum Ancestry {
    CONTIGUOUS,
    /** One between them has expired. */
    EXPIRED,
    /** The last does not descend from the first, as after a rollback. */
    DIVERGED
  }

  /** A null snapshot stands for the empty table before the first commit. */
  public static SnapshotRange between(
      TableMetadata table, @Nullable Snapshot from, @Nullable Snapshot to) {
    List<Snapshot> snapshots = new ArrayList<>();
    Long id = to == null ? null : Long.valueOf(to.snapshotId());
    Ancestry ancestry = null;
    while (ancestry == null) {
      Snapshot snapshot = id == null ? null : table.snapshot(id);
      if (id == null) {
        ancestry = from == null ? Ancestry.CONTIGUOUS : Ancestry.DIVERGED;
      } else if (from != null && id == from.snapshotId()) {
        ancestry = Ancestry.CONTIGUOUS;
      } else if (snapshot == null) {
        ancestry = Ancestry.EXPIRED;
      } else if (from != null && snapshot.sequenceNumber() <= from.sequenceNumber()) {
        ancestry = Ancestry.DIVERGED;
      } else {
        snapshots.add(snapshot);
        id = snapshot.parentId();
      }
    }
    Collections.reverse(snapshots);
    return new SnapshotRange(List.copyOf(snapshots), ancestry);
  }

  /** The snapshots that may have changed rows. */
  public List<Snapshot> commits() {
    return snapshots.stream().filter(snapshot -> !keepsRows(snapshot)).toList();
  }

  /**
   * Whether a snapshot certainly has the rows of its parent. Another engine's rewrite that drops an
   * equality delete is not trusted, since Iceberg can drop one that is still needed.
   */
  public static boolean keepsRows(Snapshot snapshot) {
    Map<String, String> summary = snapshot.summary();
    return summary != null
        && (summary.containsKey(MAINTENANCE)
            || (DataOperations.REPLACE.equals(snapshot.operation())
                && !summary.containsKey(SnapshotSummary.REMOVED_EQ_DELETE_FILES_PROP)));
  }

  /** When a snapshot was committed, in milliseconds; by our clock if it is ours. */
  public static long time(Snapshot snapshot) {
    return snapshot.summary() == null
        ? snapshot.timestampMillis()
        : PropertyUtil.propertyAsLong(
            snapshot.summary(), RetentionSchedule.COMMITTED_AT, snapshot.timestampMillis());
  }
}
