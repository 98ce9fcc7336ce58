package io.icewake.writer.load;

import io.icewake.writer.files.FileWriters;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import io.icewake.writer.schema.TypePromotion;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.jspecify.annotations.Nullable;

/** Writes a soft-delete table's rows that a new copy lacks, marked as deleted. */
public final class SoftDeletedRows {
  private final TableLayout layout;
  private final FileWriters writers;

  /** Writes under the copy's layout. */
  public SoftDeletedRows(TableLayout layout, FileWriters writers) {
    this.layout = layout;
    this.writers = writers;
  }

  /**
   * Reads all of a table's rows, and returns the files that hold those which the copy lacks.
   *
   * @param old the layout that the table's files have
   */
  public List<DataFile> write(TableFiles table, TableLayout old, List<DataFile> copy) {
    RemainingRows rows = RemainingRows.live(table, old);
    boolean rekeyed = !old.columns().key().equals(layout.columns().key());
    if (old.columns().retired().keySet().containsAll(layout.columns().retired().keySet())) {
      return writeAbsent(rows, copy, rekeyed);
    }
    // Old and new keys can be compared only once they have the same types.
    return writeAbsentAndDiscard(rewrite(rows, converter(old)), copy, rekeyed);
  }

  /** As {@link #writeAbsent}, for the rows of scratch files, which it then deletes. */
  List<DataFile> writeAbsentAndDiscard(
      List<DataFile> scratch, List<DataFile> live, boolean mayRepeat) {
    TableFiles files = new TableFiles(writers.store());
    scratch.forEach(file -> files.add(layout.spec()).written(file));
    List<DataFile> absent =
        writeAbsent(
            new RemainingRows(writers.store().io(), files.all(), new HashMap<>()), live, mayRepeat);
    files.replaceAll();
    return absent;
  }

  /**
   * Writes the rows whose keys are not in the live files, marked as deleted.
   *
   * @param mayRepeat whether several of those rows may have one key
   */
  private List<DataFile> writeAbsent(RemainingRows rows, List<DataFile> live, boolean mayRepeat) {
    RowKeys keys = new RowKeys(layout);
    rows.skipKeysOf(keys, live);
    if (mayRepeat) {
      rows.skipRepeatedKeys(keys);
    }
    return rewrite(rows, row -> row[layout.width()] = true);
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

  private List<DataFile> rewrite(RemainingRows rows, Consumer<@Nullable Object[]> change) {
    return rows.rewrite(
        layout.wholeRow(),
        layout,
        writers,
        (row, place) -> {
          change.accept(row);
          return true;
        });
  }
}
