package io.icewake.writer.table;

import io.icewake.writer.Conversion;
import io.icewake.writer.load.ConvertedRows;
import io.icewake.writer.load.FilledRows;
import io.icewake.writer.load.SoftDeletedRows;
import io.icewake.writer.schema.FieldReplacement;
import io.icewake.writer.schema.TableLayout;
import java.util.List;
import java.util.function.Function;
import org.apache.iceberg.DataFile;

/** Puts other files in the place of a table's, in the open commit. No change may be buffered. */
final class FileReplacement {
  private FileReplacement() {}

  /** Removes the rows of a mirror, or marks those of a soft-delete table. */
  static void byTruncate(WriterState state, boolean marks) {
    TableLayout layout = state.openCommit().layout();
    put(state, layout, marks ? markedRows(state, layout, List.of()) : List.of(), true);
  }

  /** Writes the rows of a soft-delete table that a copy lacks, marked as deleted. */
  static List<DataFile> markedRows(WriterState state, TableLayout layout, List<DataFile> copy) {
    state.sync(true);
    state.openCommit().seal();
    return new SoftDeletedRows(layout, state.writers(layout))
        .write(state.files(), state.openCommit().layout(), copy);
  }

  static void byFilling(WriterState state, Function<FilledRows, List<DataFile>> write) {
    state.openCommit().seal();
    TableLayout layout = state.openCommit().layout();
    if (!state.files().all().isEmpty()) {
      FilledRows rows = new FilledRows(state.files(), layout, state.writers(layout));
      put(state, layout, write.apply(rows), true);
    }
  }

  /** Returns whether any value or type has changed. */
  static boolean byConversion(
      WriterState state, List<Conversion> conversions, List<String> partitionBy) {
    state.openCommit().seal();
    TableLayout old = state.openCommit().layout();
    ConvertedRows rows = new ConvertedRows(state.files(), old, conversions);
    if (rows.isUnchanged()) {
      return false;
    }
    TableLayout layout = FieldReplacement.apply(old, rows.types(), partitionBy);
    put(state, layout, rows.write(layout, state.writers(layout)), true);
    return true;
  }

  /** Takes a layout and adds files, which are all that the table has if they come alone. */
  static void put(WriterState state, TableLayout layout, List<DataFile> added, boolean alone) {
    state.useLayout(layout);
    if (alone) {
      state.files().replaceAll();
    }
    added.forEach(file -> state.files().add(layout.spec()).written(file));
    // The counts of changes go too, since they name keys that the table may no longer have.
    state.index().close();
  }
}
