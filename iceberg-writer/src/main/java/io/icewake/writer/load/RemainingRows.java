package io.icewake.writer.load;

import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.lookup.KeyJoin;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.io.FileIO;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * The rows of some files that no position delete covers.
 *
 * @param skipped further rows to leave out
 */
record RemainingRows(
    FileIO io, Collection<StoredFile> files, Map<StoredFile, RoaringBitmap> skipped) {
  static final long BUFFER_BYTES = 32 << 20;

  /** The rows that no equality delete hides either. */
  static RemainingRows live(TableFiles table, TableLayout layout) {
    return new RemainingRows(
        table.store().io(), table.all(), KeyJoin.equalityDeleted(table, new RowKeys(layout)));
  }

  RoaringBitmap of(StoredFile file) {
    RoaringBitmap rows = RoaringBitmap.bitmapOfRange(0, file.file().recordCount());
    rows.andNot(file.allDeletes());
    rows.andNot(skipped.getOrDefault(file, new RoaringBitmap()));
    return rows;
  }

  void forEach(Schema projection, Consumer<@Nullable Object[]> action) {
    for (StoredFile file : files) {
      RowReader.forEach(io, file.file(), projection, of(file), (row, at) -> action.accept(row));
    }
  }

  /**
   * Writes the rows again.
   *
   * @param change may alter a row, and tells whether to write it
   */
  List<DataFile> rewrite(
      Schema projection,
      TableLayout layout,
      FileWriters writers,
      Predicate<@Nullable Object[]> change) {
    BulkWriter output = new BulkWriter(layout, writers, BUFFER_BYTES);
    try {
      forEach(
          projection,
          row -> {
            if (change.test(row)) {
              output.add(PackedRow.of(row));
            }
          });
      return output.finish();
    } catch (RuntimeException e) {
      output.close();
      throw e;
    }
  }
}
