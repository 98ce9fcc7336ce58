package io.icewake.mysql.snapshot;

import io.icewake.failure.SetupException;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.slice.IndexOrder;
import io.icewake.mysql.types.MysqlType;
import io.icewake.text.Json;
import io.icewake.writer.Slice;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * What a scan has left unread: a range of an index, and what that index's order rests on.
 *
 * @param width how many columns the table has
 * @param slice from {@link KeySliceCodec}, with each column as its place in the index
 */
record MysqlBookmark(
    int format, int width, List<KeyColumn> key, PrimaryKeyRange range, String slice) {
  private static final int FORMAT = 1;

  /**
   * One column of the index.
   *
   * @param type without its labels, of which it has the number and a hash
   */
  record KeyColumn(
      String name,
      int ordinal,
      MysqlType type,
      int labels,
      int labelHash,
      boolean descending,
      String collation) {
    static KeyColumn of(IndexOrder.Part part, TableDefinition table) {
      ColumnDefinition column = part.column();
      List<String> labels = column.type().labels();
      return new KeyColumn(
          column.name(),
          table.fields().indexOf(column),
          column.type().withLabels(List.of()),
          labels.size(),
          labels.hashCode(),
          part.descending(),
          part.collation());
    }

    /** Whether a column has the same values in the same order. */
    boolean isOrderedAs(IndexOrder.Part part) {
      MysqlType now = part.column().type();
      return type.widensTo(now.withLabels(List.of()))
          && labels <= now.labels().size()
          && labelHash == now.labels().subList(0, labels).hashCode()
          && descending == part.descending()
          && collation.equals(part.collation());
    }
  }

  /** A slice that names other columns than the index's, or is long, is left out. */
  static MysqlBookmark of(
      TableDefinition table, IndexOrder index, PrimaryKeyRange range, Slice slice) {
    List<KeyColumn> key = index.parts().stream().map(part -> KeyColumn.of(part, table)).toList();
    return new MysqlBookmark(
        FORMAT, table.fields().size(), key, range, KeySliceCodec.write(slice, ids(index)));
  }

  /** Reads {@link #text}, if the table's index still has the order that it had. */
  static Optional<MysqlBookmark> read(String text, TableDefinition table, IndexOrder index) {
    try {
      return Optional.of(Json.read(text, MysqlBookmark.class, "a bookmark"))
          .filter(bookmark -> bookmark.format == FORMAT && bookmark.fits(table, index));
    } catch (SetupException ofAnotherKind) {
      return Optional.empty();
    }
  }

  String text() {
    return Json.write(this);
  }

  /** At least the rows that the scan was asked for. */
  Slice rows(IndexOrder index) {
    return KeySliceCodec.read(slice, ids(index));
  }

  private boolean fits(TableDefinition table, IndexOrder index) {
    List<IndexOrder.Part> parts = index.parts();
    return index.unique()
        && key.size() == parts.size()
        && IntStream.range(0, key.size())
            .allMatch(
                i ->
                    key.get(i).isOrderedAs(parts.get(i))
                        && isSame(key.get(i), parts.get(i).column(), table, index))
        && range.condition(index).isPresent();
  }

  /**
   * The server keeps no trace of a rename. One is assumed only in the mirror's own key, since the
   * log's reader has the table copied again if another column takes a place in that.
   */
  private boolean isSame(
      KeyColumn old, ColumnDefinition column, TableDefinition table, IndexOrder index) {
    return old.name.equalsIgnoreCase(column.name())
        || (index.name().equals(table.keyIndex())
            && table.find(old.name).isEmpty()
            && width == table.fields().size()
            && old.ordinal == table.fields().indexOf(column));
  }

  private static List<Integer> ids(IndexOrder index) {
    return index.columns().stream().map(ColumnDefinition::id).toList();
  }
}
