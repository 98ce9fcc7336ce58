package io.icewake.writer.retention;

import io.icewake.writer.MaintenanceOptions;
import java.time.Duration;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.util.SnapshotUtil;

/**
 * Chooses the refs and snapshots to expire. What is set on a ref wins over the table's {@code
 * history.expire.*} properties, and those over our options.
 *
 * <p>Iceberg's own expiry counts a snapshot's age from its commit, so the first change after a
 * quiet week would take the files of a query that began a second ago. Here age runs from the moment
 * that a snapshot was replaced.
 *
 * @param keepFromSequence snapshots with this sequence number or a later one stay
 */
record ExpiryPolicy(TableMetadata table, long keepFromSequence, long now) {
  /** No setting shortens this: a reader must have time to open what was current when it planned. */
  static final Duration READER_GRACE = Duration.ofMinutes(1);

  /** Expiry works in batches of this part of the limits, since each costs a catalog commit. */
  private static final double BATCH = 0.1;

  /** The tags and branches that are past their age. A consumer's have no age but their own. */
  static Set<String> agedRefs(TableMetadata table, long now) {
    long tableLimit = table.propertyAsLong(TableProperties.MAX_REF_AGE_MS, Long.MAX_VALUE);
    Set<String> aged = new HashSet<>();
    for (String name : table.refs().keySet()) {
      SnapshotRef ref = table.ref(name);
      long otherwise = ConsumerTags.isConsumerTag(name) ? Long.MAX_VALUE : tableLimit;
      long limit = Objects.requireNonNullElse(ref.maxRefAgeMs(), otherwise);
      long age = now - SnapshotRange.time(table.snapshot(ref.snapshotId()));
      if (age > limit && !name.equals(SnapshotRef.MAIN_BRANCH)) {
        aged.add(name);
      }
    }
    return aged;
  }

  /** The ids to expire now: none until a batch has gathered, unless {@code eager}. */
  Set<Long> due(MaintenanceOptions options, boolean eager) {
    boolean ownAge = table.properties().containsKey(TableProperties.MAX_SNAPSHOT_AGE_MS);
    long keep =
        table.propertyAsLong(
            TableProperties.MAX_SNAPSHOT_AGE_MS, options.keepSnapshots().toMillis());
    int maxSnapshots = ownAge ? Integer.MAX_VALUE : options.maxSnapshots();
    if (eager) {
      return beyond(keep, maxSnapshots, 1);
    }
    if (beyond(keep, maxSnapshots, 1 + BATCH).isEmpty()) {
      return Set.of();
    }
    return beyond(keep, maxSnapshots - (int) (maxSnapshots * BATCH), 1);
  }

  /**
   * @param ageFactor a factor for the age limits
   */
  private Set<Long> beyond(long keepMillis, int maxSnapshots, double ageFactor) {
    Set<Long> onBranches = new HashSet<>();
    Set<Long> kept = new HashSet<>();
    for (SnapshotRef ref : table.refs().values()) {
      kept.add(ref.snapshotId());
      if (ref.isBranch()) {
        keepOnBranch(ref, keepMillis, maxSnapshots, ageFactor, kept);
        SnapshotUtil.ancestorIdsBetween(ref.snapshotId(), null, table::snapshot)
            .forEach(onBranches::add);
      }
    }
    long stagedLimit = Math.max(keepMillis, READER_GRACE.toMillis());
    Set<Long> expired = new HashSet<>();
    for (Snapshot snapshot : table.snapshots()) {
      long id = snapshot.snapshotId();
      boolean staged =
          !onBranches.contains(id) && now - SnapshotRange.time(snapshot) < stagedLimit * ageFactor;
      if (!kept.contains(id) && !staged && snapshot.sequenceNumber() < keepFromSequence) {
        expired.add(id);
      }
    }
    return expired;
  }

  private void keepOnBranch(
      SnapshotRef ref, long keepMillis, int maxSnapshots, double ageFactor, Set<Long> kept) {
    int minSnapshots =
        Objects.requireNonNullElse(
            ref.minSnapshotsToKeep(),
            table.propertyAsInt(TableProperties.MIN_SNAPSHOTS_TO_KEEP, 1));
    Long branchAge = ref.maxSnapshotAgeMs();
    long ageLimit = branchAge == null ? keepMillis : branchAge;
    int countLimit = branchAge == null ? maxSnapshots : Integer.MAX_VALUE;
    int count = 0;
    long replacedAt = Long.MAX_VALUE;
    for (Snapshot snapshot : SnapshotUtil.ancestorsOf(ref.snapshotId(), table::snapshot)) {
      double age = count == 0 ? 0 : (now - replacedAt) / ageFactor;
      boolean withinLimits = count < countLimit && age < ageLimit;
      if (count >= minSnapshots && !withinLimits && age >= READER_GRACE.toMillis()) {
        return;
      }
      kept.add(snapshot.snapshotId());
      replacedAt = SnapshotRange.time(snapshot);
      count++;
    }
  }
}
