package io.icewake.writer.retention;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.TableMetadata;

/** The tags by which consumers of the change feed retain the snapshots after theirs. */
public final class ConsumerTags {
  /** Followed by a consumer's name: the last snapshot that it has finished. */
  public static final String POSITION = "icewake-consumer-";

  /**
   * Followed by a consumer's name: the end of a whole table or net difference that it has begun.
   */
  public static final String READING = "icewake-reading-";

  /**
   * Followed by a consumer's name: the last commit that it may have delivered past its position.
   */
  public static final String IN_FLIGHT = "icewake-delivering-";

  private ConsumerTags() {}

  static boolean isConsumerTag(String ref) {
    return ref.startsWith(POSITION) || ref.startsWith(READING) || ref.startsWith(IN_FLIGHT);
  }

  /**
   * The lowest sequence number that a consumer still needs, or {@link Long#MAX_VALUE}. One that has
   * lost a commit can only go on by a net difference, for which its own snapshot is enough.
   *
   * @param maxWait how long a commit may wait for a consumer
   */
  static long keepFrom(TableMetadata table, Duration maxWait, long now) {
    long keepFrom = Long.MAX_VALUE;
    for (Map.Entry<String, SnapshotRef> ref : table.refs().entrySet()) {
      if (isConsumerTag(ref.getKey())) {
        Snapshot position = table.snapshot(ref.getValue().snapshotId());
        SnapshotRange unread = SnapshotRange.between(table, position, table.currentSnapshot());
        List<Snapshot> commits = unread.commits();
        if (unread.ancestry() == SnapshotRange.Ancestry.CONTIGUOUS
            && (commits.isEmpty()
                || now - SnapshotRange.time(commits.get(0)) < maxWait.toMillis())) {
          keepFrom = Math.min(keepFrom, position.sequenceNumber());
        }
      }
    }
    return keepFrom;
  }
}
