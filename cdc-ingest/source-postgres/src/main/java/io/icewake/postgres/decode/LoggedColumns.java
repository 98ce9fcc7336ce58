package io.icewake.postgres.decode;

import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.RelationColumns;
import io.icewake.postgres.types.PgType;
import io.icewake.postgres.wal.RelationMessage;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Builds the columns that a layout stands for, once they have their numbers. */
final class LoggedColumns {
  private LoggedColumns() {}

  /** Takes what the layout does not say from the columns at an earlier and a later moment. */
  static RelationColumns of(
      RelationMessage relation,
      List<Integer> numbers,
      RelationColumns earlier,
      RelationColumns later) {
    List<PgAttribute> attributes = new ArrayList<>();
    List<Integer> flagged = new ArrayList<>();
    for (int i = 0; i < numbers.size(); i++) {
      RelationMessage.Column column = relation.columns().get(i);
      attributes.add(attribute(numbers.get(i), column, earlier, later));
      if (column.key() && relation.replicaIdentity() != RelationColumns.ReplicaIdentity.FULL) {
        flagged.add(numbers.get(i));
      }
    }
    RelationColumns.ReplicaIdentity identity =
        new RelationColumns.ReplicaIdentity(relation.replicaIdentity(), flagged);
    List<Integer> key =
        Stream.of(earlier, later)
            .filter(known -> known.identity().equals(identity) && numbers.containsAll(known.key()))
            .map(RelationColumns::key)
            .findFirst()
            .orElse(flagged);
    int highest = numbers.stream().reduce(earlier.highest(), Math::max);
    return new RelationColumns(attributes, highest, identity, key);
  }

  private static PgAttribute attribute(
      int number, RelationMessage.Column column, RelationColumns earlier, RelationColumns later) {
    long oid = column.typeOid();
    int modifier = column.typeModifier();
    List<PgAttribute> typed =
        Stream.concat(later.find(number).stream(), earlier.find(number).stream())
            .filter(known -> known.hasType(oid, modifier))
            .toList();
    for (PgAttribute known : typed) {
      if (known.name().equals(column.name())) {
        return known;
      }
    }
    if (!typed.isEmpty()) {
      return typed.get(0).renamed(column.name());
    }
    // The column has another type by now, or is gone. Text holds any value until then.
    PgType type = PgType.builtIn(oid, modifier).orElse(PgType.TEXT);
    return new PgAttribute(number, column.name(), oid, modifier, oid, type, 0);
  }
}
