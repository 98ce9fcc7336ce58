package io.icewake.writer.table;

import io.icewake.writer.Conversion;
import io.icewake.writer.TableMode;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.load.ConvertedRows;
import io.icewake.writer.load.SoftDeletedRows;
import io.icewake.writer.schema.FieldReplacement;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.DataFile;

/** Puts other files in the place of a table's, in the open commit. No change may be buffered. */
final class FileReplacement {
  private FileReplacement() {}

  /** Puts a copy in the place of the table's rows, as far as the mode lets go of those. */
  static void byCopy(
      WriterState state, TableLayout layout, List<DataFile> copy, boolean keepsOldRows) {
    TableFiles files = state.files();
    List<DataFile> added = new ArrayList<>(copy);
    if (keepsOldRows && layout.mode() == TableMode.SOFT_DELETE) {
      state.sync(true);
      state.openCommit().seal();
      added.addAll(
          new SoftDeletedRows(layout, state.writers(layout))
              .write(files, state.openCommit().layout(), copy));
    }
    put(state, layout, added, !keepsOldRows || layout.mode() != TableMode.HISTORY);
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

  private static void put(
      WriterState state, TableLayout layout, List<DataFile> added, boolean alone) {
    state.useLayout(layout);
    if (alone) {
      state.files().replaceAll();
    }
    added.forEach(file -> state.files().add(layout.spec()).written(file));
    // The counts of changes go too, since they name keys that the table may no longer have.
    state.index().close();
  }
}
