package io.icewake.postgres.decode;

import static io.icewake.source.PartitionChange.Remaining.UNKNOWN;

import io.icewake.postgres.catalog.AheadOfWal;
import io.icewake.postgres.catalog.PartitionLayout;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.RelationDefinition;
import io.icewake.postgres.catalog.RelationDefinition.Partition;
import io.icewake.postgres.wal.RelationMessage;
import io.icewake.source.PartitionChange;
import io.icewake.source.RejectedValue;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the rows that come and go with a table's partitions, for which the WAL has no events.
 *
 * <p>Comparing two definitions finds most. What it misses is a partition that had rows logged under
 * bounds that no definition has. The WAL names a partition before its first row after each change,
 * but never says which partition a later row is in. So once it names one that has left, or whose
 * bounds may be newer than the row, each row is checked until the WAL has caught up. A row that is
 * neither in a partition that was there all along nor in a slice that is replaced anyway is a
 * stray, and all the rows that could be strays are then read.
 */
final class PartitionTracker {
  private static final String GONE = "rows were written to a partition that is gone";

  private final LiveCatalog live;
  private final Set<PartitionChange> changes = new LinkedHashSet<>();

  /** The rows that each partition had when it left, until the WAL has caught up with that. */
  private final Map<Long, Slice> departed = new HashMap<>();

  /** Those of them that the WAL has named since the partitions last changed. */
  private final Set<Slice> named = new LinkedHashSet<>();

  private PostgresDetails details;
  private PartitionLayout layout;
  private @Nullable Predicate<@Nullable Object[]> accountedFor;

  PartitionTracker(LiveCatalog live, PostgresDetails details) {
    this.live = live;
    this.details = details;
    this.layout = new PartitionLayout(details.catalog());
  }

  List<PartitionChange> take() {
    if (changes.isEmpty()) {
      return List.of();
    }
    List<PartitionChange> taken = List.copyOf(changes);
    changes.clear();
    return taken;
  }

  /**
   * Takes the decoder's table whenever that changes. Like the others, it returns the table to keep.
   */
  PostgresDetails follow(PostgresDetails next) {
    PostgresDetails before = details;
    details = next;
    accountedFor = null;
    Set<Integer> lasting =
        before.columns().attributes().stream()
            .filter(next.columns()::hasWithType)
            .map(PgAttribute::number)
            .collect(Collectors.toSet());
    departed.values().removeIf(rows -> !lasting.containsAll(rows.columnIds()));
    named.removeIf(rows -> !lasting.containsAll(rows.columnIds()));
    PartitionLayout earlier = layout;
    if (!before.catalog().equals(next.catalog())) {
      layout = new PartitionLayout(next.catalog());
    }
    return before.catalog().partitions().equals(next.catalog().partitions())
        ? next
        : report(new PartitionComparison(earlier, layout, next));
  }

  /**
   * Takes a schema poll that the WAL has passed, or the table as a read of slices saw it. Such a
   * read may have brought the rows of a partition that no other description has.
   *
   * @param invisible the transactions that the latest description may still have missed
   */
  PostgresDetails reconcile(RelationDefinition polled, List<Long> invisible) {
    AheadOfWal ahead = details.ahead().withInvisible(invisible);
    if (!polled.partitions().equals(details.catalog().partitions())) {
      PartitionLayout then = new PartitionLayout(polled);
      for (Partition partition : then.leftBy(layout)) {
        rereadDropped(then.rows(partition, details).rows(), PartitionComparison.LEFT);
      }
      return remember(ahead);
    }
    departed.clear();
    named.clear();
    return remember(ahead.settled());
  }

  /** Whether one cheap query shows a partition where it was when the table was last described. */
  boolean isInPlace(long partition) {
    List<Long> links = layout.ancestry(partition).stream().map(Partition::link).toList();
    return (!links.isEmpty() || departed.containsKey(partition))
        && live.links(partition).equals(links);
  }

  /**
   * The server describes a default partition anew when a sibling leaves, and with no other sign.
   */
  boolean isDefault(long partition) {
    return layout.find(partition).filter(layout::isDefault).isPresent();
  }

  /**
   * Takes a partition that the WAL has named, once the table's definition is up to date.
   *
   * @param visible whether the catalog showed the row's transaction by then
   */
  PostgresDetails written(RelationMessage.Partition written, boolean visible) {
    if (!visible) {
      remember(
          details.ahead().withInvisible(both(details.ahead().invisible(), List.of(written.xid()))));
    }
    List<Partition> ancestry = layout.ancestry(written.oid());
    if (ancestry.isEmpty()) {
      return writtenAndGone(written.oid());
    }
    Partition partition = ancestry.get(0);
    // The WAL carries no TRUNCATE of a partition. In the transaction that created the partition, it
    // empties the file in place, and so leaves no trace in the catalog either. Transaction ids wrap
    // around, so only the server can confirm this.
    if ((int) (partition.link() - written.xid()) >= 0
        && live.isCreatedSince(written.oid(), written.xid())) {
      // A default partition may have had wider bounds then.
      Slice rows =
          ancestry.stream().anyMatch(layout::isDefault)
              ? PartitionLayout.complement(boundedRows())
              : layout.rows(partition, details).rows();
      reread(rows, false, "a partition was filled as it was created, and may have been truncated");
    }
    AheadOfWal ahead = details.ahead();
    return ancestry.stream().anyMatch(one -> ahead.attached().contains(one.oid()))
        ? remember(ahead.withStrays())
        : details;
  }

  /** Takes a converted row while {@link AheadOfWal#strays} are possible. */
  PostgresDetails inspect(@Nullable Object[] row) {
    if (accountedFor == null) {
      List<Slice> slices = new ArrayList<>(named);
      slices.add(boundedRows());
      accountedFor = bind(Slice.anyOf(slices));
    }
    return accountedFor.test(row) ? details : reportStrays();
  }

  private PostgresDetails report(PartitionComparison found) {
    AheadOfWal ahead = details.ahead();
    named.clear();
    departed.putAll(found.departed());
    remember(
        ahead.withPartitions(
            both(ahead.created(), found.created()), both(ahead.attached(), found.attached())));
    if (ahead.invisible().isEmpty() || found.departed().isEmpty()) {
      changes.addAll(found.changes());
      return details;
    }
    // One of those transactions may have moved the bounds, and then written the rows.
    for (PartitionChange change : found.changes()) {
      changes.add(new PartitionChange(change.rows(), change.dropped(), UNKNOWN, change.reason()));
    }
    return reportStrays();
  }

  private Predicate<@Nullable Object[]> bind(Slice slice) {
    TableShape shape = details.shape();
    Predicate<@Nullable Object[]> test = slice.bind(shape);
    Set<Integer> ids = slice.columnIds();
    int[] positions =
        IntStream.range(0, shape.columns().size())
            .filter(at -> ids.contains(shape.columns().get(at).id()))
            .toArray();
    return row ->
        Arrays.stream(positions)
                .noneMatch(at -> row[at] == Unchanged.VALUE || row[at] instanceof RejectedValue)
            && test.test(row);
  }

  private PostgresDetails writtenAndGone(long oid) {
    Slice rows = departed.get(oid);
    if (rows == null) {
      return reportStrays();
    }
    // The slice may have been replaced before these rows were written, if the partition came back.
    rereadDropped(rows, GONE);
    named.add(rows);
    return remember(details.ahead().withStrays());
  }

  /** The read comes after every change that is known, so it settles them all. */
  private PostgresDetails reportStrays() {
    reread(PartitionLayout.complement(boundedRows()), true, GONE);
    return remember(details.ahead().settled());
  }

  /** The bounds of a partition that was created empty may have been another's before. */
  private Slice boundedRows() {
    return layout.boundedRows(Set.copyOf(details.ahead().created()), details);
  }

  private void rereadDropped(Slice rows, String reason) {
    if (changes.stream().noneMatch(one -> one.dropped() && one.rows().equals(rows))) {
      reread(rows, true, reason);
    }
  }

  private void reread(Slice rows, boolean dropped, String reason) {
    changes.add(new PartitionChange(rows, dropped, UNKNOWN, reason));
  }

  private PostgresDetails remember(AheadOfWal ahead) {
    details = details.with(ahead);
    accountedFor = null;
    return details;
  }

  private static List<Long> both(List<Long> one, List<Long> other) {
    return Stream.concat(one.stream(), other.stream()).distinct().toList();
  }
}
