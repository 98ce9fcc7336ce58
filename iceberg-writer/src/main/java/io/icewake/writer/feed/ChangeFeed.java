package io.icewake.writer.feed;

import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.feed.ChangeReader.Step;
import io.icewake.writer.feed.FeedException.Reason;
import io.icewake.writer.retention.SnapshotRange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/**
 * What changed in one table, whatever kinds of delete it has. One thread uses it at a time. It sees
 * the table as it was loaded, or as of the last {@link #refresh}.
 *
 * @see FeedException
 * @see Consumers
 */
public final class ChangeFeed {
  /** A step may read a row group of about this many rows for one that changed. */
  private static final long ROWS_PER_STEP = 100_000;

  private static final int FEW_STEPS = 8;

  private final String name;
  private final TableOperations operations;
  private final long memoryBytes;
  private TableMetadata table;

  /**
   * Opens the feed of a table from a catalog.
   *
   * @param memoryBytes the heap for rows and keys; more are sorted in the JVM's temporary folder
   */
  public ChangeFeed(Table table, long memoryBytes) {
    if (memoryBytes < 1) {
      throw new IllegalArgumentException("Memory must be positive, not " + memoryBytes);
    }
    this.name = table.properties().getOrDefault(CommitRecord.SOURCE_TABLE, table.name());
    this.operations = ((HasTableOperations) table).operations();
    this.memoryBytes = memoryBytes;
    this.table = operations.current();
    if (this.table.formatVersion() < 2) {
      throw new FeedException(Reason.INVALID, name + " has table format 1.", "Upgrade it to 2.");
    }
  }

  /** Asks the catalog for the table's current metadata. */
  public void refresh() {
    TableMetadata current;
    try {
      current = operations.refresh();
    } catch (NoSuchTableException e) {
      current = null;
    } catch (IllegalStateException e) {
      // Catalogs report a changed UUID with no type of their own.
      if (!String.valueOf(e.getMessage()).contains("UUID")) {
        throw e;
      }
      current = null;
    }
    if (current == null || !current.uuid().equals(table.uuid())) {
      throw new FeedException(
          Reason.NO_SUCH_POINT, name + " was dropped or replaced, and its consumers with it.");
    }
    table = current;
  }

  /** The snapshot that a point stands for now, or empty for the table's start. */
  public Optional<Snapshot> find(Point point) {
    return Optional.ofNullable(resolver().find(point));
  }

  /** One set for each snapshot of a range, the oldest first. That of a compaction is empty. */
  public List<ChangeSet> commits(Point from, Point to) {
    SnapshotResolver resolver = resolver();
    ChangeReader reader = reader();
    Map<List<Integer>, ChangeColumns> known = new HashMap<>();
    List<ChangeSet> sets = new ArrayList<>();
    Snapshot parent = resolver.find(from);
    for (Snapshot snapshot : resolver.snapshots(parent, resolver.find(to))) {
      Schema newer = schema(snapshot);
      Schema older = parent == null ? newer : schema(parent);
      ChangeColumns columns =
          known.computeIfAbsent(
              List.of(older.schemaId(), newer.schemaId()),
              ids -> new ChangeColumns(table, older, newer));
      List<Step> steps = steps(parent, List.of(snapshot));
      sets.add(new ChangeSet(parent, snapshot, columns, out -> read(reader, steps, columns, out)));
      parent = snapshot;
    }
    return sets;
  }

  /**
   * One difference over a range, or empty if it ends where it begins. It needs only the two ends,
   * so it also leads across expired commits and a rollback.
   */
  public Optional<ChangeSet> net(Point from, Point to) {
    SnapshotResolver resolver = resolver();
    Snapshot first = resolver.find(from);
    Snapshot last = resolver.find(to);
    SnapshotRange range = resolver.range(first, last);
    if (last == null || last.equals(first)) {
      return Optional.empty();
    }
    // A rollback leaves the columns as they are.
    boolean backwards = SnapshotResolver.sequence(first) > last.sequenceNumber();
    Schema newer = backwards ? table.schema() : schemaAt(to, last);
    ChangeColumns columns = new ChangeColumns(table, first == null ? newer : schema(first), newer);
    List<Step> around = steps(first, range.snapshots());
    // A rewrite drops the former fields, so its rows would not cancel with those of earlier steps.
    boolean direct =
        first == null
            || range.ancestry() != SnapshotRange.Ancestry.CONTIGUOUS
            || columns.hasFormerFields()
            || (around.size() > FEW_STEPS
                && rewrittenRows(range, last) < around.size() * ROWS_PER_STEP);
    List<Step> steps = direct ? List.of(new Step(first, last)) : around;
    ChangeReader reader = reader();
    return Optional.of(
        new ChangeSet(first, last, columns, out -> read(reader, steps, columns, out)));
  }

  /** The whole table at a point, as {@link Change.Op#READ}; empty before its first commit. */
  public Optional<ChangeSet> all(Point at) {
    return net(Point.Edge.START, at)
        .map(
            inserts ->
                new ChangeSet(
                    null,
                    inserts.to(),
                    new ChangeColumns(table, inserts.schema(), inserts.schema()),
                    out ->
                        inserts.forEach(
                            row -> out.accept(new Change(Change.Op.READ, null, row.after())))));
  }

  /** The table's named consumers. */
  public Consumers consumers() {
    return new Consumers(this, operations);
  }

  SnapshotResolver resolver() {
    return new SnapshotResolver(name, table);
  }

  private ChangeReader reader() {
    return new ChangeReader(operations.io(), table, memoryBytes);
  }

  /** The ranges between the snapshots that change no row. The files of those need not be read. */
  private static List<Step> steps(@Nullable Snapshot from, List<Snapshot> snapshots) {
    List<Step> steps = new ArrayList<>();
    Snapshot start = from;
    for (int i = 0; i < snapshots.size(); i++) {
      Snapshot snapshot = snapshots.get(i);
      if (SnapshotRange.keepsRows(snapshot)) {
        start = snapshot;
      } else if (i + 1 == snapshots.size() || SnapshotRange.keepsRows(snapshots.get(i + 1))) {
        steps.add(new Step(start, snapshot));
      }
    }
    return steps;
  }

  /** At most so many rows have only moved, which a direct comparison must read to find out. */
  private static long rewrittenRows(SnapshotRange range, Snapshot last) {
    long written =
        range.snapshots().stream()
            .filter(SnapshotRange::keepsRows)
            .mapToLong(snapshot -> summaryValue(snapshot, SnapshotSummary.ADDED_RECORDS_PROP))
            .sum();
    return Math.min(written, summaryValue(last, SnapshotSummary.TOTAL_RECORDS_PROP));
  }

  private static long summaryValue(Snapshot snapshot, String key) {
    return PropertyUtil.propertyAsLong(snapshot.summary(), key, 0);
  }

  /**
   * As in a query: the current schema, which may be newer than the last snapshot, or a snapshot's
   * own.
   */
  private Schema schemaAt(Point point, Snapshot snapshot) {
    return point == Point.Edge.LATEST ? table.schema() : schema(snapshot);
  }

  private Schema schema(Snapshot snapshot) {
    Integer id = snapshot.schemaId();
    return id == null ? table.schema() : table.schemasById().getOrDefault(id, table.schema());
  }

  private void read(
      ChangeReader reader, List<Step> steps, ChangeColumns columns, Consumer<Change> out) {
    try {
      reader.read(steps, columns, out);
    } catch (NotFoundException e) {
      refresh();
      for (Step step : steps) {
        for (Snapshot end : new Snapshot[] {step.from(), step.to()}) {
          if (end != null && table.snapshot(end.snapshotId()) == null) {
            throw resolver().missing(end.snapshotId());
          }
        }
      }
      throw e;
    }
  }
}
