package io.icewake.writer.load;

import io.icewake.writer.Slice;
import io.icewake.writer.TableStateException;
import io.icewake.writer.WriterErrorCode;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.lookup.Places;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * Adds a table's archived rows to a copy that is about to replace all its rows.
 *
 * @param layout the copy's
 * @param archived names the columns of that layout
 */
public record ArchivedRows(TableLayout layout, FileWriters writers, Slice archived) {
  public static TableStateException cannotBeKept(String cause) {
    return new TableStateException(
        WriterErrorCode.INCOMPATIBLE_TABLE_CHANGE,
        "The rows of dropped partitions cannot be kept through this copy, since %s."
            .formatted(cause),
        "Save them elsewhere, set on-partition-drop to delete, and run resync.");
  }

  /** The part of a table with another layout in which archived rows may lie. */
  public Slice boundsIn(TableLayout old) {
    for (int column : archived.columnIds()) {
      int before = old.positionOfColumn(column);
      Type type = layout.field(layout.positionOfColumn(column)).type();
      if (before < 0 || !old.field(before).type().equals(type)) {
        return Slice.all();
      }
    }
    return archived;
  }

  /**
   * Adds the archived ones among some of the table's rows, unless the copy has their keys.
   *
   * @param old the table's layout, with the copy's column ids
   */
  public void addTo(StagedRows copy, TableFiles table, TableLayout old, Places rows) {
    StoredRowProjection projection =
        new StoredRowProjection(old.schema(), old.columns().fields(), layout, Map.of());
    List<DataFile> written =
        BulkWriter.write(
            layout,
            writers,
            output -> {
              BiConsumer<@Nullable Object[], BitSet> keep = keeper(output);
              for (StoredFile file : table.all()) {
                projection.read(table.store().io(), file.file(), rows.of(file.id()), keep);
              }
            });
    if (copy.addAbsent(written) && !old.columns().key().equals(layout.columns().key())) {
      throw cannotBeKept("several of them have the same new key");
    }
  }

  private BiConsumer<@Nullable Object[], BitSet> keeper(Consumer<PackedRow> output) {
    Predicate<@Nullable Object[]> isArchived = archived.bind(layout.shape());
    BitSet tested = new BitSet();
    archived.columnIds().forEach(column -> tested.set(layout.positionOfColumn(column)));
    RowKeys keys = new RowKeys(layout);
    return (row, lost) -> {
      if (!lost.intersects(tested) && !isArchived.test(row)) {
        return;
      }
      if (!lost.isEmpty()) {
        String column = layout.field(lost.nextSetBit(0)).name();
        throw cannotBeKept("their values of \"%s\" have another type".formatted(column));
      }
      PackedRow packed = ModeColumns.copied(layout, row, 0, 0);
      if (!keys.read(packed)) {
        throw cannotBeKept("they have a null in the key");
      }
      output.accept(packed);
    };
  }
}
