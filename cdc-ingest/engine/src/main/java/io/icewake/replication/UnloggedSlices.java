package io.icewake.replication;

import static java.util.Objects.requireNonNullElse;

import io.icewake.rows.TableRules;
import io.icewake.source.PartitionChange;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import java.util.function.Predicate;
import java.util.stream.IntStream;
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
    return archived;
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
    if (change.dropped() && rules.keepsDroppedPartitions()) {
      archived = Slices.union(archived, rows);
    } else if (!usable
        || change.remaining() != PartitionChange.Remaining.NONE
        || !remover.test(rows)) {
      reason = requireNonNullElse(reason, change.reason());
      outdate(rows, !usable || change.remaining() != PartitionChange.Remaining.LOGGED);
    }
  }

  /** The table has changed in a way that only a copy of all of it makes up for. */
  void outdateAll() {
    outdate(Slice.all(), true);
  }

  void reshaped(TableShape before, TableShape stored) {
    archived = Slices.carried(archived, before, stored, false);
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
    unknown = outdated;
    return !open
        && !rules.keepsPast()
        && (change instanceof RowChange.Insert
            || (isByKey(stored) && (before == null || isOutdated.test(before))));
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

  private boolean canFind(Slice rows, TableShape stored) {
    return stored.columns().stream().map(Column::id).toList().containsAll(rows.columnIds())
        && (rules.mode() != TableMode.HISTORY || !stored.key().isEmpty());
  }
}
