package io.icewake.writer.load;

import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.inventory.KeyFile;
import io.icewake.writer.inventory.StoredFile;
import io.icewake.writer.inventory.TableFiles;
import io.icewake.writer.lookup.KeyJoin;
import io.icewake.writer.schema.Layout;
import io.icewake.writer.schema.Promotion;
import io.icewake.writer.schema.RowKeys;
import java.util.Collection;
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
public final class GoneRows {
  private static final long BUFFER_BYTES = 32 << 20;

  private final Layout layout;
  private final FileWriters writers;
  private final Schema wholeRow;

  /** Writes under the copy's layout. */
  public GoneRows(Layout layout, FileWriters writers) {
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
  public List<DataFile> write(TableFiles table, Layout old, List<DataFile> copy) {
    Collection<StoredFile> rows = table.all();
    Map<StoredFile, RoaringBitmap> skipped = KeyJoin.hidden(table, new RowKeys(old));
    TableFiles converted = new TableFiles(table.store());
    if (!old.columns().retired().keySet().containsAll(layout.columns().retired().keySet())) {
      // Old and new keys can be compared only once they have the same types.
      for (DataFile file : rewrite(rows, skipped, converter(old))) {
        converted.add(layout.spec()).written(file);
      }
      rows = converted.all();
      skipped = new HashMap<>();
    }
    List<KeyFile> present = copy.stream().map(file -> new KeyFile(file, KeyFile.NEWEST)).toList();
    for (Map.Entry<StoredFile, RoaringBitmap> kept :
        KeyJoin.match(table.store().io(), new RowKeys(layout), present, rows).entrySet()) {
      skipped.merge(kept.getKey(), kept.getValue(), (some, more) -> RoaringBitmap.or(some, more));
    }
    List<DataFile> gone = rewrite(rows, skipped, row -> row[layout.width()] = true);
    converted.replaceAll();
    return gone;
  }

  private Consumer<@Nullable Object[]> converter(Layout old) {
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
                      : Promotion.convert(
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
        RoaringBitmap live = RoaringBitmap.bitmapOfRange(0, file.file().recordCount());
        live.andNot(file.allDeletes());
        live.andNot(skipped.getOrDefault(file, new RoaringBitmap()));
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
