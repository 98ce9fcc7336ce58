package io.icewake.writer.table;

import static java.util.Objects.requireNonNull;

import io.icewake.writer.RowSearch;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import io.icewake.writer.buffer.ColumnSearch;
import io.icewake.writer.buffer.DifferenceWriter;
import io.icewake.writer.lookup.HistoryStart;
import io.icewake.writer.lookup.IncomingRows;
import io.icewake.writer.lookup.Places;
import io.icewake.writer.lookup.PresentRows;
import io.icewake.writer.lookup.RowDifferences;
import io.icewake.writer.schema.RetiredValues;
import io.icewake.writer.schema.TableLayout;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a table's present rows. The files must be listed, and hold every change. */
final class StoredRows {
  private final WriterState state;
  private final AtomicLong nextSequence;
  private final HistoryStart historyStart = new HistoryStart();

  StoredRows(WriterState state, AtomicLong nextSequence) {
    this.state = state;
    this.nextSequence = nextSequence;
  }

  Optional<RowSearch> search(List<Integer> columns, boolean repeated) {
    TableLayout layout = requireNonNull(state.layout());
    if (layout.mode() == TableMode.HISTORY
        && (layout.columns().key().isEmpty() || !new RetiredValues(layout).isEmpty())) {
      return Optional.empty();
    }
    return start(layout, columns.stream())
        .map(start -> new ColumnSearch(state.openCommit(), columns, repeated, start));
  }

  boolean scan(Slice slice, Consumer<@Nullable Object[]> action) {
    TableLayout layout = requireNonNull(state.layout());
    Optional<Places> found = in(layout, slice);
    int[] columns = IntStream.range(0, layout.width()).toArray();
    found.ifPresent(
        rows ->
            rows.read(
                state.files(),
                layout,
                columns,
                (row, place) -> action.accept(Arrays.copyOf(row, columns.length))));
    return found.isPresent();
  }

  OptionalLong replace(Slice slice, Slice archived, IncomingRows rows, Instant time) {
    RowDifferences differences =
        present(requireNonNull(state.layout()), slice)
            .flatMap(present -> RowDifferences.find(present, slice, archived, rows, false))
            .orElse(null);
    if (differences == null) {
      return OptionalLong.empty();
    }
    writer(time).write(differences, rows);
    return OptionalLong.of(differences.count());
  }

  /** Marks a gap in a table that keeps its past. */
  void markGap(Instant time) {
    if (requireNonNull(state.layout()).mode() == TableMode.HISTORY) {
      writer(time).mark("gap");
    }
    state.ops().setOnNextCommit("icewake.last-gap", time.toString());
  }

  DifferenceWriter writer(Instant time) {
    return new DifferenceWriter(state.openCommit(), nextSequence::getAndIncrement, time);
  }

  /** The present rows in a slice, if they can be told and have the layout's types. */
  Optional<Places> in(TableLayout layout, Slice slice) {
    return present(layout, slice).flatMap(present -> present.currentIn(slice));
  }

  /** Prepares to find rows by the columns of a slice. */
  Optional<PresentRows> present(TableLayout layout, Slice slice) {
    return start(layout, slice.columnIds().stream().map(layout::positionOfColumn))
        .map(start -> new PresentRows(state.files(), layout, start));
  }

  /** Whether a history has present rows that may not serve for unchanged values. */
  boolean hasUnreliableRows(TableLayout layout) {
    return layout.mode() == TableMode.HISTORY
        && state.files().unreliableBelow()
            > Math.max(1, historyStart.unchecked(state.files(), layout));
  }

  private Optional<Long> start(TableLayout layout, Stream<Integer> searched) {
    state.keepBoundsOf(
        searched.filter(at -> at >= 0).map(at -> layout.field(at).fieldId()).toList());
    state.openCommit().seal();
    return layout.mode() == TableMode.HISTORY
        ? historyStart.of(state.files(), layout, nextSequence.get()).stream().boxed().findFirst()
        : Optional.of(0L);
  }
}
