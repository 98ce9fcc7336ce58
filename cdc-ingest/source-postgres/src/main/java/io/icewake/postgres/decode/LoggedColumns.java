package io.icewake.postgres.decode;

import io.icewake.postgres.catalog.Attribute;
import io.icewake.postgres.catalog.Columns;
import io.icewake.postgres.connect.Layout;
import io.icewake.postgres.types.ColumnType;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Builds the columns that a layout stands for, once they have their numbers. */
final class LoggedColumns {
  private LoggedColumns() {}

  /** Takes what the layout does not say from the columns at an earlier and a later moment. */
  static Columns of(Layout layout, List<Integer> numbers, Columns earlier, Columns later) {
    List<Attribute> attributes = new ArrayList<>();
    List<Integer> flagged = new ArrayList<>();
    for (int i = 0; i < numbers.size(); i++) {
      Layout.Column column = layout.columns().get(i);
      attributes.add(attribute(numbers.get(i), column, earlier, later));
      if (column.key() && layout.replicaIdentity() != Columns.Identity.FULL) {
        flagged.add(numbers.get(i));
      }
    }
    Columns.Identity identity = new Columns.Identity(layout.replicaIdentity(), flagged);
    List<Integer> key =
        Stream.of(earlier, later)
            .filter(known -> known.identity().equals(identity) && numbers.containsAll(known.key()))
            .map(Columns::key)
            .findFirst()
            .orElse(flagged);
    int highest = numbers.stream().reduce(earlier.highest(), Math::max);
    return new Columns(attributes, highest, identity, key);
  }

  private static Attribute attribute(
      int number, Layout.Column column, Columns earlier, Columns later) {
    long oid = column.typeOid();
    int modifier = column.typeModifier();
    List<Attribute> typed =
        Stream.concat(later.find(number).stream(), earlier.find(number).stream())
            .filter(known -> known.hasType(oid, modifier))
            .toList();
    for (Attribute known : typed) {
      if (known.name().equals(column.name())) {
        return known;
      }
    }
    if (!typed.isEmpty()) {
      return typed.get(0).renamed(column.name());
    }
    // The column has another type by now, or is gone. Text holds any value until then.
    ColumnType type = ColumnType.builtIn(oid, modifier).orElse(ColumnType.TEXT);
    return new Attribute(number, column.name(), oid, modifier, oid, type, 0);
  }
}
