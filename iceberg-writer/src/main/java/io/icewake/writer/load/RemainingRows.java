package io.icewake.writer.load;

import io.icewake.index.KeyKind;
import io.icewake.index.Place;
import io.icewake.synopsis.KeyHash;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.livefiles.KeyFile;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.lookup.KeyJoin;
import io.icewake.writer.lookup.KeySlots;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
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

  /** Leaves out the rows whose keys are in these files. */
  void skipKeysOf(RowKeys keys, List<DataFile> others) {
    new KeyJoin(io, keys, files)
        .match(others.stream().map(file -> new KeyFile(file, KeyFile.NEWEST)).toList())
        .forEach(
            (file, kept) ->
                skipped.merge(file, kept, (some, more) -> RoaringBitmap.or(some, more)));
  }

  /**
   * Rows that were distinct under an old key may share a new one, and a key has one row at most.
   * The newest file's stays. Each pass takes as many of the keys as fit in memory.
   *
   * @return whether any row was left out
   */
  boolean skipRepeatedKeys(RowKeys keys) {
    if (keys.kind() == KeyKind.MULTISET) {
      return false;
    }
    List<StoredFile> newestFirst = new ArrayList<>(files);
    Collections.reverse(newestFirst);
    long count = size();
    long passes = 1 + count * KeySlots.BYTES_PER_KEY / BUFFER_BYTES;
    for (long pass = 0; pass < passes; pass++) {
      long share = pass;
      KeySlots seen = new KeySlots();
      for (StoredFile file : newestFirst) {
        RowReader.forEach(
            io,
            file.file(),
            keys.projection(),
            of(file),
            (key, position) -> {
              int known = seen.size();
              if (keys.readKey(PackedRow.of(key))
                  && Math.floorMod(KeyHash.of(keys.high(), keys.low()), passes) == share
                  && seen.add(keys.high(), keys.low()) < known) {
                skipped.computeIfAbsent(file, none -> new RoaringBitmap()).add(position);
              }
            });
      }
    }
    return size() < count;
  }

  long size() {
    return files.stream().mapToLong(file -> of(file).getLongCardinality()).sum();
  }

  /**
   * Writes the rows again.
   *
   * @param change may alter the row at a {@link Place}, and tells whether to write it
   */
  List<DataFile> rewrite(
      Schema projection,
      TableLayout layout,
      FileWriters writers,
      BiPredicate<@Nullable Object[], Long> change) {
    return BulkWriter.write(
        layout,
        writers,
        output -> {
          for (StoredFile file : files) {
            RowReader.forEach(
                io,
                file.file(),
                projection,
                of(file),
                (row, at) -> {
                  if (change.test(row, Place.of(file.id(), at))) {
                    output.accept(PackedRow.of(row));
                  }
                });
          }
        });
  }
}
