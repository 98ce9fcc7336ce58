package io.icewake.simulation;

import io.icewake.source.PartitionChange;
import io.icewake.source.SourceTable;
import io.icewake.testing.SampleRow;
import io.icewake.writer.Column;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A source table's columns at one time. A row is a map from column id to text, without its nulls.
 *
 * @param version its place among all the definitions that the table's name has had
 * @param silentChanges how many of the changes up to here the log did not carry
 * @param partitionChange the change that led to it, if that was one of a partition
 * @param initialDefaults of the column that it has added, if that has one
 */
record Definition(
    SourceTable table,
    int version,
    int silentChanges,
    PartitionChange partitionChange,
    Map<Integer, Object> initialDefaults) {
  List<Column> columns() {
    return table.shape().columns();
  }

  /** The source's account of the columns. One instance, as a log must give. */
  SampleRow.Version schema() {
    return (SampleRow.Version) table.details();
  }

  boolean hasKey() {
    return !table.shape().key().isEmpty();
  }

  /** The key's columns, or the whole row if there is no key. */
  Map<Integer, String> identity(Map<Integer, String> row) {
    Map<Integer, String> identity = new HashMap<>();
    for (int i = 0; i < columns().size(); i++) {
      int id = columns().get(i).id();
      if ((!hasKey() || table.shape().key().contains(i)) && row.containsKey(id)) {
        identity.put(id, row.get(id));
      }
    }
    return identity;
  }

  Object[] tuple(Map<Integer, String> row) {
    Object[] tuple = new Object[columns().size()];
    for (int i = 0; i < tuple.length; i++) {
      tuple[i] = row.get(columns().get(i).id());
    }
    return tuple;
  }

  /** A tuple of texts as the values of these columns. */
  Object[] decode(Object[] tuple) {
    if (tuple == null) {
      return null;
    }
    Object[] values = tuple.clone();
    for (int i = 0; i < values.length; i++) {
      if (values[i] instanceof String text) {
        values[i] =
            switch (columns().get(i).type().typeId()) {
              case INTEGER -> (Object) Integer.valueOf(text);
              case LONG -> (Object) Long.valueOf(text);
              case DOUBLE -> (Object) Double.valueOf(text);
              default -> text;
            };
      }
    }
    return values;
  }
}
