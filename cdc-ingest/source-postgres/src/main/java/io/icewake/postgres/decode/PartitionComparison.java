package io.icewake.postgres.decode;

import static io.icewake.source.PartitionChange.Remaining.LOGGED;
import static io.icewake.source.PartitionChange.Remaining.UNKNOWN;

import io.icewake.postgres.catalog.BoundSlice;
import io.icewake.postgres.catalog.PartitionLayout;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.RelationDefinition.Partition;
import io.icewake.source.PartitionChange;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The differences between a table's partitions at two moments. */
final class PartitionComparison {
  static final String LEFT = "a partition was detached or dropped";

  private final PartitionLayout earlier;
  private final PartitionLayout later;
  private final PostgresDetails mirror;
  private final TableShape shape;

  private final Map<Long, Slice> departed = new HashMap<>();
  private final List<Long> created = new ArrayList<>();
  private final List<Long> attached = new ArrayList<>();
  private final List<PartitionChange> departures = new ArrayList<>();

  /** The slices that may have gained or lost rows while their partitions are in the table. */
  private final List<PartitionChange> unlogged = new ArrayList<>();

  PartitionComparison(PartitionLayout earlier, PartitionLayout later, PostgresDetails mirror) {
    this.earlier = earlier;
    this.later = later;
    this.mirror = mirror;
    this.shape = mirror.shape();
    later.children(PartitionLayout.ROOT).forEach(this::compare);
    long leaves = mirror.catalog().partitions().stream().filter(Partition::isLeaf).count();
    if (attached.isEmpty() && leaves > 1 && unlogged.size() == leaves) {
      unlogged.clear();
      reread(Slice.all(), "every partition was truncated or rewritten");
    }
    earlier.leftBy(later).forEach(this::depart);
  }

  /** Departures come first, since another partition may have taken the place of one. */
  List<PartitionChange> changes() {
    return Stream.concat(departures.stream(), unlogged.stream()).toList();
  }

  /** For each partition that has left, its rows, or those of an ancestor with which it left. */
  Map<Long, Slice> departed() {
    return departed;
  }

  List<Long> created() {
    return created;
  }

  List<Long> attached() {
    return attached;
  }

  private void compare(Partition partition) {
    Partition old = earlier.find(partition.oid()).orElse(null);
    if (old != null && earlier.shares(partition.oid(), later)) {
      if (old.file() != partition.file()) {
        reread(rowsSince(old, partition), "a partition was truncated or rewritten");
      }
      if (old.bound() == null) {
        // Nothing was stored of when it came.
        created.add(partition.oid());
      }
    } else if (old == null && partition.bornEmpty()) {
      created.add(partition.oid());
    } else {
      attached.add(partition.oid());
      reread(
          later.rows(partition, mirror).rows(),
          "a partition was attached, or a new one was rewritten");
      return;
    }
    later.children(partition.oid()).forEach(this::compare);
  }

  /** A default partition's bounds change with its siblings. */
  private Slice rowsSince(Partition old, Partition partition) {
    Slice now = later.rows(partition, mirror).rows();
    return later.ancestry(partition.oid()).stream().anyMatch(later::isDefault)
        ? Slice.anyOf(List.of(earlier.rows(old, mirror).rows(), now))
        : now;
  }

  private void depart(Partition partition) {
    BoundSlice slice = earlier.rows(partition, mirror);
    // The server does not describe the partitions of a default partition anew when a sibling of
    // that leaves, so their rows may have been decoded in its bounds by now.
    boolean logged =
        slice.exact()
            && later.children(earlier.parent(partition)).stream()
                .noneMatch(sibling -> later.isDefault(sibling) && !sibling.isLeaf())
            && unlogged.stream()
                .allMatch(change -> SliceOverlap.areDisjoint(slice.rows(), change.rows(), shape));
    departures.add(new PartitionChange(slice.rows(), true, logged ? LOGGED : UNKNOWN, LEFT));
    earlier.subtree(partition.oid()).forEach(oid -> departed.put(oid, slice.rows()));
  }

  private void reread(Slice rows, String reason) {
    unlogged.add(new PartitionChange(rows, false, UNKNOWN, reason));
  }
}
