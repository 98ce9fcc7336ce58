package io.icewake.writer.lookup;

import io.icewake.index.KeyKind;
import io.icewake.index.Place;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.livefiles.KeyFile;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RetiredValues;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.ObjLongConsumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.iceberg.ContentFile;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Finds the rows of a table that the source has now: those that are not deleted, marked as deleted
 * or followed by a later event. The files must all be written, and must not change meanwhile.
 */
public final class PresentRows {
  private final TableFiles files;
  private final TableLayout layout;
  private final RowKeys keys;
  private final int width;
  private final long start;
  private final boolean keyed;

  /**
   * Reads the files under any layout that they can be read with.
   *
   * @param start for a history, what {@link HistoryStart} has found
   */
  public PresentRows(TableFiles files, TableLayout layout, long start) {
    this.files = files;
    this.layout = layout;
    this.keys = new RowKeys(layout);
    this.width = layout.width();
    this.start = start;
    this.keyed = keys.kind() != KeyKind.MULTISET;
  }

  public TableLayout layout() {
    return layout;
  }

  /**
   * The rows in a slice, and those that are too {@linkplain RetiredValues outdated} to tell.
   *
   * @return empty for a history that cannot tell its present rows
   */
  public Optional<Places> in(Slice slice) {
    Predicate<@Nullable Object[]> test = slice.bind(layout.shape());
    int[] tested = slice.columnIds().stream().mapToInt(layout::positionOfColumn).toArray();
    RetiredValues retired = new RetiredValues(layout, Arrays.stream(tested));
    boolean marks = layout.mode() == TableMode.SOFT_DELETE;
    return select(
        retired.isEmpty() ? SliceBounds.of(slice, layout) : SliceBounds.UNBOUNDED,
        IntStream.concat(Arrays.stream(tested), retired.positions()),
        row ->
            !(marks && Boolean.TRUE.equals(row[width]))
                && (retired.isOutdated(row) || test.test(row)));
  }

  /** The rows in a slice, or empty also if one of them is outdated. */
  public Optional<Places> currentIn(Slice slice) {
    RetiredValues retired = new RetiredValues(layout);
    Optional<Places> found = in(slice);
    if (found.isEmpty() || retired.isEmpty()) {
      return found;
    }
    boolean[] outdated = {false};
    read(found.get(), retired.positions(), (row, at) -> outdated[0] |= retired.isOutdated(row));
    return outdated[0] ? Optional.empty() : found;
  }

  /** The rows that may have one of some keys, also those that are marked as deleted. */
  Optional<Places> near(KeyBounds sought) {
    return select(sought.bounds(), IntStream.empty(), row -> true);
  }

  /** Reads rows as new stored rows that have only these columns. */
  public void read(Places rows, IntStream columns, ObjLongConsumer<@Nullable Object[]> action) {
    rows.read(files, layout, columns.distinct().toArray(), action);
  }

  private Optional<Places> select(
      SliceBounds bounds, IntStream columns, Predicate<@Nullable Object[]> test) {
    boolean history = layout.mode() == TableMode.HISTORY;
    int[] key = keyed && history ? keys.positions() : new int[0];
    IntStream marks = IntStream.range(width, width + ModeColumns.count(layout.mode()));
    Places found = new Places();
    boolean[] lacksKey = {false};
    scan(
        bounds,
        IntStream.concat(IntStream.concat(columns, marks), Arrays.stream(key)),
        (row, place) -> {
          if (history && (sequence(row) < start || ModeColumns.isMarker(row[width]))) {
            return;
          }
          // Such an event was written under another key.
          for (int position : key) {
            lacksKey[0] |= row[position] == null;
          }
          if (test.test(row)) {
            found.add(place);
          }
        });
    if (lacksKey[0] || (history && !keepLatestEvents(found))) {
      return Optional.empty();
    }
    if (!files.equalityDeletes().isEmpty() && !found.isEmpty()) {
      dropEqualityDeleted(found);
    }
    return Optional.of(found);
  }

  /** A key's later events may lie outside the slice. Equal rows never do. */
  private boolean keepLatestEvents(Places events) {
    if (events.isEmpty()) {
      return true;
    }
    int[] columns = KeyLookup.eventPositions(keys, layout);
    KeyBounds sought = new KeyBounds(layout);
    Places deletes = new Places();
    try (SupersededRows superseded = new SupersededRows(keys)) {
      byte kind = keyed ? SupersededRows.EVENT : SupersededRows.ROW;
      read(
          events,
          Arrays.stream(columns),
          (row, place) -> {
            boolean isDelete = "delete".equals(row[width]);
            keys.read(PackedRow.of(row));
            superseded.add(isDelete ? SupersededRows.REMOVAL : kind, sequence(row), place);
            sought.add(row);
            if (isDelete) {
              deletes.add(place);
            }
          });
      if (keyed) {
        scan(
            sought.bounds(),
            Arrays.stream(columns),
            (row, place) -> {
              if (!events.contains(place)
                  && sequence(row) > start
                  && keys.read(PackedRow.of(row))) {
                superseded.add(SupersededRows.REMOVAL, sequence(row), place);
              }
            });
      }
      events.removeAll(deletes);
      return superseded.removeFrom(events);
    }
  }

  private void dropEqualityDeleted(Places rows) {
    KeyJoin.checkEqualityDeletes(files, keys);
    KeyBounds sought = new KeyBounds(layout);
    int[] key = keys.positions();
    try (SupersededRows superseded = new SupersededRows(keys)) {
      read(
          rows,
          Arrays.stream(key),
          (row, place) -> {
            if (keys.read(PackedRow.of(row))) {
              superseded.add(SupersededRows.ROW, files.byId(Place.file(place)).sequence(), place);
              sought.add(row);
            }
          });
      SliceBounds bounds = sought.bounds();
      for (KeyFile deletes : files.equalityDeletes()) {
        scan(
            deletes.file(),
            RoaringBitmap::new,
            bounds,
            key,
            (row, position) -> {
              if (keys.read(PackedRow.of(row))) {
                superseded.add(SupersededRows.REMOVAL, deletes.sequence(), 0);
              }
            });
      }
      superseded.removeFrom(rows);
    }
  }

  /** Reads the rows that the bounds allow and that no position delete covers. */
  private void scan(
      SliceBounds bounds, IntStream columns, ObjLongConsumer<@Nullable Object[]> action) {
    int[] positions = columns.distinct().toArray();
    for (StoredFile file : files.all()) {
      scan(
          file.file(),
          file::allDeletes,
          bounds,
          positions,
          (row, position) -> action.accept(row, Place.of(file.id(), position)));
    }
  }

  private void scan(
      ContentFile<?> file,
      Supplier<RoaringBitmap> skipped,
      SliceBounds bounds,
      int[] columns,
      ObjLongConsumer<@Nullable Object[]> action) {
    if (!bounds.mayMatch(file)) {
      return;
    }
    try (RowReader reader = RowReader.open(files.store().io(), file, layout.projection(columns))) {
      RoaringBitmap rows = RoaringBitmap.bitmapOfRange(0, file.recordCount());
      rows.andNot(skipped.get());
      reader.narrowTo(bounds.mayMatch(reader, rows));
      while (reader.next()) {
        action.accept(layout.spread(reader.row(), columns), reader.position());
      }
    }
  }

  private long sequence(@Nullable Object[] event) {
    return event[width + 2] instanceof Long sequence ? sequence : -1;
  }
}
