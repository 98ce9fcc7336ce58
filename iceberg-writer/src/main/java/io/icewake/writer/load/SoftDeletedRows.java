package io.icewake.writer.load;

import io.icewake.index.KeyKind;
import io.icewake.synopsis.KeyHash;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.livefiles.KeyFile;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.lookup.KeyJoin;
import io.icewake.writer.lookup.KeySlots;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import io.icewake.writer.schema.TypePromotion;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.IntIterator;
import org.roaringbitmap.RoaringBitmap;

/** Writes a soft-delete table's rows that a new copy lacks, marked as deleted. */
public final class SoftDeletedRows {
  private static final long BUFFER_BYTES = 32 << 20;

  private final TableLayout layout;
  private final FileWriters writers;
  private final Schema wholeRow;

  /** Writes under the copy's layout. */
  public SoftDeletedRows(TableLayout layout, FileWriters writers) {
    this.layout = layout;
    this.writers = writers;
    this.wholeRow =
        layout.projection(IntStream.range(0, layout.schema().columns().size()).toArray());
  }

  /**
   * Reads all of a table's rows, and returns the files that hold the gone ones.
   *
   * @param old the layout that the table's files have
   */
  public List<DataFile> write(TableFiles table, TableLayout old, List<DataFile> copy) {
    Collection<StoredFile> rows = table.all();
    Map<StoredFile, RoaringBitmap> skipped = KeyJoin.equalityDeleted(table, new RowKeys(old));
    TableFiles converted = new TableFiles(table.store());
    if (!old.columns().retired().keySet().containsAll(layout.columns().retired().keySet())) {
      // Old and new keys can be compared only once they have the same types.
      for (DataFile file : rewrite(rows, skipped, converter(old))) {
        converted.add(layout.spec()).written(file);
      }
      rows = converted.all();
      skipped = new HashMap<>();
    }
    boolean rekeyed = !old.columns().key().equals(layout.columns().key());
    List<DataFile> gone = writeAbsent(rows, skipped, copy, rekeyed);
    converted.replaceAll();
    return gone;
  }

  /**
   * Writes the rows whose keys are not in the live files, marked as deleted.
   *
   * @param mayRepeat whether several of those rows may have one key
   */
  List<DataFile> writeAbsent(
      Collection<StoredFile> rows,
      Map<StoredFile, RoaringBitmap> skipped,
      List<DataFile> live,
      boolean mayRepeat) {
    RowKeys keys = new RowKeys(layout);
    List<KeyFile> present = live.stream().map(file -> new KeyFile(file, KeyFile.NEWEST)).toList();
    for (Map.Entry<StoredFile, RoaringBitmap> kept :
        KeyJoin.match(writers.store().io(), keys, present, rows).entrySet()) {
      skipped.merge(kept.getKey(), kept.getValue(), (some, more) -> RoaringBitmap.or(some, more));
    }
    if (mayRepeat && keys.kind() != KeyKind.MULTISET) {
      skipRepeatedKeys(keys, rows, skipped);
    }
    return rewrite(rows, skipped, row -> row[layout.width()] = true);
  }

  /**
   * Rows that were distinct under the old key may share a new one, and a key has one row at most.
   * The newest file's stays. Each pass takes as many of the keys as fit in memory.
   */
  private void skipRepeatedKeys(
      RowKeys keys, Collection<StoredFile> files, Map<StoredFile, RoaringBitmap> skipped) {
    List<StoredFile> newestFirst = new ArrayList<>(files);
    Collections.reverse(newestFirst);
    long rows =
        files.stream().mapToLong(file -> remaining(file, skipped).getLongCardinality()).sum();
    long passes = 1 + rows * KeySlots.BYTES_PER_KEY / BUFFER_BYTES;
    for (long pass = 0; pass < passes; pass++) {
      KeySlots seen = new KeySlots();
      for (StoredFile file : newestFirst) {
        try (RowReader reader =
            RowReader.open(writers.store().io(), file.file(), keys.projection())) {
          for (int position : remaining(file, skipped)) {
            reader.seek(position);
            int known = seen.size();
            if (keys.readKey(reader.row())
                && Math.floorMod(KeyHash.of(keys.high(), keys.low()), passes) == pass
                && seen.add(keys.high(), keys.low()) < known) {
              skipped.computeIfAbsent(file, none -> new RoaringBitmap()).add(position);
            }
          }
        }
      }
    }
  }

  static RoaringBitmap remaining(StoredFile file, Map<StoredFile, RoaringBitmap> skipped) {
    RoaringBitmap rows = RoaringBitmap.bitmapOfRange(0, file.file().recordCount());
    rows.andNot(file.allDeletes());
    rows.andNot(skipped.getOrDefault(file, new RoaringBitmap()));
    return rows;
  }

  private Consumer<@Nullable Object[]> converter(TableLayout old) {
    Map<Integer, Integer> sources = new HashMap<>();
    for (int position = 0; position < layout.width(); position++) {
      int[] predecessors = layout.predecessors(position);
      if (predecessors.length > 0 && old.position(layout.field(position).fieldId()) < 0) {
        sources.put(position, predecessors[0]);
      }
    }
    return row ->
        sources.forEach(
            (to, from) -> {
              Object value = row[from];
              row[to] =
                  value == null
                      ? null
                      : TypePromotion.convert(
                          value, layout.field(from).type(), layout.field(to).type());
            });
  }

  private List<DataFile> rewrite(
      Collection<StoredFile> files,
      Map<StoredFile, RoaringBitmap> skipped,
      Consumer<@Nullable Object[]> change) {
    BulkWriter output = new BulkWriter(layout, writers, BUFFER_BYTES);
    try {
      for (StoredFile file : files) {
        RoaringBitmap live = remaining(file, skipped);
        if (!live.isEmpty()) {
          rewrite(file.file(), live, change, output);
        }
      }
      return output.finish();
    } catch (RuntimeException e) {
      output.close();
      throw e;
    }
  }

  private void rewrite(
      DataFile file, RoaringBitmap live, Consumer<@Nullable Object[]> change, BulkWriter output) {
    try (RowReader reader = RowReader.open(writers.store().io(), file, wholeRow)) {
      for (IntIterator each = live.getIntIterator(); each.hasNext(); ) {
        reader.seek(each.next());
        @Nullable Object[] row = reader.row();
        change.accept(row);
        output.add(row);
      }
    }
  }
}
