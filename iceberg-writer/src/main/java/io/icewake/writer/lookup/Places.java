package io.icewake.writer.lookup;

import io.icewake.index.Place;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.schema.TableLayout;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.LongConsumer;
import java.util.function.ObjLongConsumer;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** A set of {@link Place}s, at about a bit for each row where they are dense. */
public final class Places {
  private final NavigableMap<Integer, RoaringBitmap> byFile = new TreeMap<>();

  public void add(long place) {
    of(Place.file(place)).add((int) Place.row(place));
  }

  void remove(long place) {
    of(Place.file(place)).remove((int) Place.row(place));
  }

  void removeAll(Places others) {
    others.byFile.forEach((file, rows) -> of(file).andNot(rows));
  }

  public boolean contains(long place) {
    RoaringBitmap rows = byFile.get(Place.file(place));
    return rows != null && rows.contains((int) Place.row(place));
  }

  /** The positions in one file. A change to the bitmap changes this set. */
  public RoaringBitmap of(int file) {
    return byFile.computeIfAbsent(file, none -> new RoaringBitmap());
  }

  public long size() {
    return byFile.values().stream().mapToLong(RoaringBitmap::getLongCardinality).sum();
  }

  public boolean isEmpty() {
    return byFile.values().stream().allMatch(RoaringBitmap::isEmpty);
  }

  void forEach(LongConsumer action) {
    byFile.forEach((file, rows) -> rows.forEach((int row) -> action.accept(Place.of(file, row))));
  }

  /** Reads these rows in order, each as a new stored row that has only some of its columns. */
  public void read(
      TableFiles files,
      TableLayout layout,
      int[] columns,
      ObjLongConsumer<@Nullable Object[]> action) {
    Schema projection = layout.projection(columns);
    byFile.forEach(
        (file, rows) ->
            RowReader.forEach(
                files.store().io(),
                files.byId(file).file(),
                projection,
                rows,
                (values, at) -> action.accept(layout.spread(values, columns), Place.of(file, at))));
  }
}
