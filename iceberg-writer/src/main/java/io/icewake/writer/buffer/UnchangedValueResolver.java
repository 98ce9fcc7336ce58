package io.icewake.writer.buffer;

import io.icewake.index.Place;
import io.icewake.index.TableIndex;
import io.icewake.writer.TableMode;
import io.icewake.writer.Unchanged;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.lookup.KeyLookup;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import io.icewake.writer.schema.TypePromotion;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.jspecify.annotations.Nullable;

/** Completes one flush's rows with unchanged values from the table's own files. */
final class UnchangedValueResolver {
  /** Values can be far larger than the buffer that lacked them, so they are written in batches. */
  private static final long BATCH_BYTES = 32 << 20;

  private final OpenCommit commit;
  private final TableLayout layout;
  private final List<BufferEntry> incomplete = new ArrayList<>();

  UnchangedValueResolver(OpenCommit commit) {
    this.commit = commit;
    this.layout = commit.layout();
  }

  /** Finds the old rows, by the index where it knows them and by one look-up for the rest. */
  void locate(List<BufferEntry> entries) {
    RowKeys keys = commit.keys();
    KeyLookup lookup = new KeyLookup(commit.files(), keys);
    List<BufferEntry> unknown = new ArrayList<>();
    boolean history = layout.mode() == TableMode.HISTORY;
    for (BufferEntry entry : entries) {
      if (entry.source != null) {
        incomplete.add(entry);
        entry.sourcePlace = history ? TableIndex.LOOK_UP : peek(entry.source);
        if (entry.sourcePlace < 0 && entry.sourcePlace != TableIndex.ABSENT) {
          entry.sourcePlace = lookup.add(entry.source);
          unknown.add(entry);
        }
      }
    }
    if (incomplete.isEmpty()) {
      return;
    }
    commit.seal();
    if (!unknown.isEmpty()) {
      long[] places = history ? lookup.latestEvents(layout) : lookup.liveRows();
      unknown.forEach(entry -> entry.sourcePlace = places[(int) entry.sourcePlace]);
    }
    incomplete.removeIf(this::isLost);
    incomplete.sort(Comparator.comparingLong(entry -> entry.sourcePlace));
  }

  private long peek(@Nullable Object[] row) {
    TableIndex index = commit.loadedIndex();
    commit.readKey(row);
    return index.peek(commit.keys().high(), commit.keys().low());
  }

  /** A soft delete of a row that another engine has removed leaves nothing to mark. */
  private boolean isLost(BufferEntry entry) {
    if (entry.sourcePlace >= 0) {
      return false;
    }
    if (layout.mode() != TableMode.SOFT_DELETE
        || !Boolean.TRUE.equals(entry.row()[layout.width()])) {
      throw UnchangedValues.missingRow();
    }
    entry.count = 0;
    return true;
  }

  /**
   * Writes all the entries.
   *
   * @param entries in order
   * @param order puts some of them in that order again
   */
  void fillAndWrite(List<BufferEntry> entries, Consumer<List<BufferEntry>> order) {
    if (incomplete.isEmpty()) {
      commit.appender().write(entries);
      return;
    }
    int[] wanted = wantedPositions();
    List<BufferEntry> ready = new ArrayList<>(entries);
    ready.removeIf(entry -> entry.source != null);
    Deque<BufferEntry> waiting = new ArrayDeque<>(incomplete);
    long filledBytes = 0;
    while (!waiting.isEmpty()) {
      filledBytes += fillFromOneFile(waiting, ready, wanted, BATCH_BYTES - filledBytes);
      if (filledBytes >= BATCH_BYTES) {
        write(ready, order);
        filledBytes = 0;
      }
    }
    write(ready, order);
  }

  /**
   * Fills the first waiting entries, and returns by how much they grew. The reader is closed before
   * any is written, since it holds its own copies of their values.
   */
  private long fillFromOneFile(
      Deque<BufferEntry> waiting, List<BufferEntry> ready, int[] wanted, long room) {
    int fileId = Place.file(waiting.element().sourcePlace);
    DataFile file = commit.files().byId(fileId).file();
    @Nullable Object[] old = new Object[layout.schema().columns().size()];
    long grown = 0;
    try (RowReader reader =
        RowReader.open(commit.files().store().io(), file, layout.projection(wanted))) {
      while (grown < room
          && !waiting.isEmpty()
          && Place.file(waiting.element().sourcePlace) == fileId) {
        BufferEntry entry = waiting.remove();
        reader.seek(Place.row(entry.sourcePlace));
        @Nullable Object[] read = reader.row();
        for (int i = 0; i < wanted.length; i++) {
          old[wanted[i]] = read[i];
        }
        grown += fill(entry, old);
        ready.add(entry);
      }
    }
    return grown;
  }

  private long fill(BufferEntry entry, @Nullable Object[] old) {
    @Nullable Object[] row = entry.row();
    for (int position = 0; position < layout.width(); position++) {
      if (row[position] instanceof Unchanged) {
        boolean retyped = old[position] == null && !layout.columns().retired().isEmpty();
        row[position] = retyped ? fromPredecessor(position, old) : old[position];
      }
    }
    return entry.hold(row, null);
  }

  private @Nullable Object fromPredecessor(int position, @Nullable Object[] old) {
    for (int earlier : predecessors(position)) {
      Object value = old[earlier];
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
    for (BufferEntry entry : incomplete) {
      @Nullable Object[] row = entry.row();
      for (int position = 0; position < layout.width(); position++) {
        if (row[position] instanceof Unchanged && !wanted.get(position)) {
          wanted.set(position);
          Arrays.stream(predecessors(position)).forEach(wanted::set);
        }
      }
    }
    // Parquet cannot read no column at all, as a soft delete of a bare key would ask it to.
    return wanted.isEmpty() ? new int[] {0} : wanted.stream().toArray();
  }

  private void write(List<BufferEntry> ready, Consumer<List<BufferEntry>> order) {
    order.accept(ready);
    commit.appender().write(ready);
    ready.clear();
  }
}
