package io.icewake.writer.buffer;

import static java.util.Objects.requireNonNull;

import io.icewake.index.Place;
import io.icewake.writer.TableMode;
import io.icewake.writer.Unchanged;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.schema.TableLayout;
import io.icewake.writer.schema.TypePromotion;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.ExceptionUtil;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Completes one flush's rows with unchanged values from the table's own files. */
final class UnchangedValueResolver {
  /**
   * Values can be far larger than the buffer that lacked them, so they are written in batches. One
   * is read while the one before is written.
   */
  private static final long BATCH_BYTES = 16 << 20;

  /** A batch with a larger row than this has the heap to itself. */
  private static final long LARGE_ROW_BYTES = 1 << 20;

  /** An entry, and the place of the row that has its unchanged values. */
  private record Incomplete(BufferEntry entry, long place, DataFile file) {}

  private final OpenCommit commit;
  private final TableLayout layout;
  private final FileIO io;
  private final List<BufferEntry> entries;
  private final List<Incomplete> incomplete = new ArrayList<>();

  /** Finds the old rows of entries that are in order. */
  UnchangedValueResolver(OpenCommit commit, List<BufferEntry> entries) {
    this.commit = commit;
    this.layout = commit.layout();
    this.io = commit.files().store().io();
    this.entries = entries;
    List<BufferEntry> lacking = entries.stream().filter(entry -> entry.source != null).toList();
    long[] places =
        LiveRowLookup.locate(
            commit, lacking.stream().map(entry -> requireNonNull(entry.source)).toList());
    for (int at = 0; at < places.length; at++) {
      BufferEntry entry = lacking.get(at);
      if (places[at] >= 0) {
        incomplete.add(
            new Incomplete(entry, places[at], commit.files().byId(Place.file(places[at])).file()));
      } else if (layout.mode() == TableMode.SOFT_DELETE
          && entry.row().number(layout.width()) != 0) {
        // A soft delete of a row that another engine has removed leaves nothing to mark.
        entry.count = 0;
      } else {
        throw UnchangedValues.missingRow();
      }
    }
    incomplete.sort(Comparator.comparingLong(Incomplete::place));
  }

  /**
   * Writes all the entries.
   *
   * @param order puts some of them in their order again
   */
  void fillAndWrite(Consumer<List<BufferEntry>> order) {
    if (incomplete.isEmpty()) {
      commit.appender().write(entries);
      return;
    }
    int[] wanted = wantedPositions();
    Deque<Incomplete> waiting = new ArrayDeque<>(incomplete);
    List<BufferEntry> batch = fill(waiting, wanted);
    batch.addAll(0, entries.stream().filter(entry -> entry.source == null).toList());
    while (!waiting.isEmpty()) {
      FutureTask<List<BufferEntry>> next = new FutureTask<>(() -> fill(waiting, wanted));
      try {
        if (batch.stream().allMatch(entry -> entry.bytes() <= LARGE_ROW_BYTES)) {
          Thread reader = new Thread(next, "icewake-unchanged-values");
          reader.setDaemon(true);
          reader.start();
        }
        write(batch, order);
        // It does nothing if the other thread has begun.
        next.run();
        batch = next.get();
      } catch (ExecutionException e) {
        ExceptionUtil.castAndThrow(e.getCause(), RuntimeException.class);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new UncheckedIOException(new InterruptedIOException("Reading unchanged values"));
      } finally {
        next.cancel(true);
      }
    }
    write(batch, order);
  }

  /** Touches nothing that writing does. */
  private List<BufferEntry> fill(Deque<Incomplete> waiting, int[] wanted) {
    List<BufferEntry> ready = new ArrayList<>();
    long bytes = 0;
    while (bytes < BATCH_BYTES && !waiting.isEmpty()) {
      bytes += fillFromOneFile(waiting, ready, wanted, BATCH_BYTES - bytes);
    }
    return ready;
  }

  /**
   * Fills the first waiting entries, and returns by how much they grew. The reader is closed before
   * any is written, since it holds its own copies of their values.
   */
  private long fillFromOneFile(
      Deque<Incomplete> waiting, List<BufferEntry> ready, int[] wanted, long room) {
    int fileId = Place.file(waiting.element().place());
    DataFile file = waiting.element().file();
    int[] fieldOf = new int[layout.schema().columns().size()];
    for (int field = 0; field < wanted.length; field++) {
      fieldOf[wanted[field]] = field;
    }
    RoaringBitmap rows = new RoaringBitmap();
    for (Incomplete each : waiting) {
      if (Place.file(each.place()) != fileId) {
        break;
      }
      rows.add((int) Place.row(each.place()));
    }
    long grown = 0;
    try (RowReader reader = RowReader.open(io, file, layout.projection(wanted))) {
      reader.narrowTo(rows);
      while (grown < room
          && !waiting.isEmpty()
          && Place.file(waiting.element().place()) == fileId) {
        Incomplete next = waiting.remove();
        reader.seek(Place.row(next.place()));
        PackedRow row = next.entry().row();
        boolean retyped = !layout.columns().retired().isEmpty();
        PackedRow whole =
            reader.fill(retyped ? fromPredecessors(row, reader, fieldOf) : row, fieldOf);
        next.entry().setRow(whole);
        grown += whole.heapBytes() - row.heapBytes();
        ready.add(next.entry());
      }
    }
    return grown;
  }

  /** Fills in those unchanged values that the old row lacks under their present type. */
  private PackedRow fromPredecessors(PackedRow row, RowReader old, int[] fieldOf) {
    @Nullable Object[] values = new Object[layout.width()];
    for (int position = 0; position < values.length; position++) {
      boolean lacking = row.isUnchanged(position) && old.get(fieldOf[position]) == null;
      values[position] = lacking ? fromPredecessor(position, old, fieldOf) : Unchanged.VALUE;
    }
    return row.filledFrom(PackedRow.of(values));
  }

  private @Nullable Object fromPredecessor(int position, RowReader old, int[] fieldOf) {
    for (int earlier : predecessors(position)) {
      Object value = old.get(fieldOf[earlier]);
      if (value != null) {
        Object converted =
            TypePromotion.convert(
                value, layout.field(earlier).type(), layout.field(position).type());
        if (converted == null) {
          throw UnchangedValues.missingRow();
        }
        return converted;
      }
    }
    return null;
  }

  /** Only a history has rows from before a change of type that no copy has followed yet. */
  private int[] predecessors(int position) {
    return layout.mode() == TableMode.HISTORY ? layout.predecessors(position) : new int[0];
  }

  private int[] wantedPositions() {
    BitSet wanted = new BitSet();
    for (Incomplete each : incomplete) {
      PackedRow row = each.entry().row();
      for (int position = 0; position < layout.width(); position++) {
        if (row.isUnchanged(position) && !wanted.get(position)) {
          wanted.set(position);
          Arrays.stream(predecessors(position)).forEach(wanted::set);
        }
      }
    }
    return wanted.stream().toArray();
  }

  private void write(List<BufferEntry> ready, Consumer<List<BufferEntry>> order) {
    order.accept(ready);
    commit.appender().write(ready);
  }
}
