package io.icewake.replication;

import static java.util.Objects.requireNonNullElse;

import io.icewake.rows.TableRules;
import io.icewake.source.PartitionChange;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableWriter;
import io.icewake.writer.Unchanged;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Comparators;
import org.jspecify.annotations.Nullable;

/**
 * The slices of a table that the source's partitions have left outdated, or archived.
 *
 * <p>Under {@code on-partition-drop: keep}, archived rows stay although the source lacks them. In
 * doubt the archive grows, since a row that is kept by mistake can still be deleted.
 */
final class UnloggedSlices {
  private final TableRules rules;
  private Slice archived;

  /**
   * Archived too, but reaching into ranges that later partitions may take, as a default one does.
   */
  private Slice unbounded = Slice.none();

  private Slice outdated = Slice.none();

  /** The part of {@link #outdated} in which the source may have rows. */
  private Slice unknown = Slice.none();

  private @Nullable String reason;
  private @Nullable TableShape boundTo;
  private Predicate<@Nullable Object[]> isOutdated = row -> false;

  UnloggedSlices(TableRules rules, Slice archived) {
    this.rules = rules;
    this.archived = archived;
  }

  Slice archived() {
    return Slices.union(archived, unbounded);
  }

  /** What a copy must replace. */
  Slice outdated() {
    return outdated;
  }

  /** What that copy must read from the source. */
  Slice toRead() {
    return unknown;
  }

  /** Why anything is outdated. */
  @Nullable String reason() {
    return reason;
  }

  /**
   * Takes a change to a table that is stored in some shape.
   *
   * @param remover deletes a slice's rows at once, if it can
   */
  void take(PartitionChange change, TableShape stored, Predicate<Slice> remover) {
    boolean usable = canFind(change.rows(), stored);
    Slice rows = usable ? change.rows() : Slice.all();
    PartitionChange.Remaining remaining =
        usable && change.remaining() != PartitionChange.Remaining.FEWER
            ? change.remaining()
            : PartitionChange.Remaining.UNKNOWN;
    boolean settled;
    if (!change.dropped() || !rules.keepsDroppedPartitions()) {
      settled = remaining == PartitionChange.Remaining.NONE && remover.test(rows);
    } else if (isBounded(rows)) {
      archived = Slices.union(archived, rows);
      settled = remaining != PartitionChange.Remaining.UNKNOWN;
    } else {
      unbounded = Slices.union(unbounded, rows);
      settled = false;
    }
    if (!settled) {
      reason = requireNonNullElse(reason, change.reason());
      outdate(rows, remaining == PartitionChange.Remaining.UNKNOWN);
    }
  }

  /** Cuts the archive down to the rows that it has, once the log has brought all of them. */
  void narrow(TableWriter writer, TableShape stored) {
    List<Integer> candidates =
        unbounded.columnIds().isEmpty()
            ? stored.key()
            : IntStream.range(0, stored.columns().size())
                .filter(at -> unbounded.columnIds().contains(stored.columns().get(at).id()))
                .boxed()
                .toList();
    if (unbounded.equals(Slice.none()) || candidates.isEmpty()) {
      return;
    }
    int at = candidates.get(0);
    Column column = stored.columns().get(at);
    if (column.id() < 0 || !column.type().isPrimitiveType()) {
      return;
    }
    NavigableSet<Object> ends = new TreeSet<>(Comparators.forType(column.type().asPrimitiveType()));
    Set<List<@Nullable Object>> points = new LinkedHashSet<>();
    boolean complete =
        writer.scan(
            unbounded.without(archived),
            row -> {
              Object value = row[at];
              if (value == null) {
                points.add(Collections.singletonList(null));
              } else if (ends.add(value) && ends.size() > 2) {
                ends.remove(ends.higher(ends.first()));
              }
            });
    if (complete) {
      List<Integer> id = List.of(column.id());
      Slice span =
          ends.isEmpty()
              ? Slice.none()
              : new Slice.Range(id, List.of(ends.first()), List.of(ends.last()));
      ends.forEach(end -> points.add(List.of(end)));
      Slice found = Slice.anyOf(List.of(span, new Slice.Values(id, points)));
      archived =
          points.isEmpty()
              ? archived
              : Slices.union(archived, new Slice.AllOf(List.of(unbounded, found)));
      unbounded = Slice.none();
    }
  }

  /** Only a read of the source can tell these rows. */
  void outdate(Slice rows, String why) {
    reason = requireNonNullElse(reason, why);
    outdate(rows, true);
  }

  /** The table has changed in a way that only a copy of all of it makes up for. */
  void outdateAll() {
    outdate(Slice.all(), true);
  }

  void reshaped(TableShape before, TableShape stored) {
    archived = Slices.carried(archived, before, stored, false);
    unbounded = Slices.carried(unbounded, before, stored, false);
    if (!Slices.carried(outdated, before, stored, false).equals(outdated)) {
      outdateAll();
    }
  }

  /**
   * Takes a mapped change from the log, and tells whether the copy makes it needless. A mirror may
   * lack the row that such a change builds on.
   */
  boolean absorbs(RowChange change, TableShape stored) {
    if (reason == null) {
      return false;
    }
    if (!stored.equals(boundTo)) {
      boundTo = stored;
      isOutdated = outdated.bind(stored);
    }
    @Nullable Object[] before = change instanceof RowChange.Update update ? update.before() : null;
    @Nullable Object[] row =
        change instanceof RowChange.Insert insert
            ? insert.row()
            : change instanceof RowChange.Update update ? update.row() : null;
    // A large value that the log left out may be the one that decides.
    boolean open =
        row != null
            && IntStream.range(0, row.length)
                .anyMatch(
                    at ->
                        row[at] instanceof Unchanged
                            && outdated.columnIds().contains(stored.columns().get(at).id()));
    if (row == null || !(open || isOutdated.test(row))) {
      return false;
    }
    if (open
        || !(change instanceof RowChange.Update)
        || !isByKey(stored)
        || (before != null && moves(before, row, stored))) {
      // The row may have entered the slice after the drop.
      unknown = outdated;
    }
    return !open
        && !rules.keepsPast()
        && (change instanceof RowChange.Insert
            || (isByKey(stored) && (before == null || isOutdated.test(before))));
  }

  private boolean moves(@Nullable Object[] before, @Nullable Object[] row, TableShape stored) {
    Set<Integer> ids = outdated.columnIds();
    return IntStream.range(0, row.length)
        .anyMatch(
            at ->
                ids.contains(stored.columns().get(at).id())
                    && !Objects.equals(before[at], row[at]));
  }

  private void outdate(Slice rows, boolean mayHaveRows) {
    outdated = Slices.union(outdated, rows);
    unknown = mayHaveRows ? Slices.union(unknown, rows) : unknown;
    boundTo = null;
  }

  /** Whether the log's old row tells which partition it was in. */
  private boolean isByKey(TableShape stored) {
    return stored.key().isEmpty()
        || stored.key().stream()
            .map(at -> stored.columns().get(at).id())
            .toList()
            .containsAll(outdated.columnIds());
  }

  /** Whether no later partition's rows can be in a slice, unless that has the same bounds. */
  private static boolean isBounded(Slice rows) {
    if (rows instanceof Slice.Range range) {
      return !range.until().isEmpty();
    } else if (rows instanceof Slice.AnyOf any) {
      return any.slices().stream().allMatch(UnloggedSlices::isBounded);
    } else if (rows instanceof Slice.AllOf all) {
      return all.slices().stream().anyMatch(UnloggedSlices::isBounded);
    }
    return rows instanceof Slice.Values;
  }

  boolean canFind(Slice rows, TableShape stored) {
    return stored.columns().stream().map(Column::id).toList().containsAll(rows.columnIds())
        && (rules.mode() != TableMode.HISTORY || !stored.key().isEmpty());
  }
}
