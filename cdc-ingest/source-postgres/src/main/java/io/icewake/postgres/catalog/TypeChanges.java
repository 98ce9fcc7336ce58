package io.icewake.postgres.catalog;

import io.icewake.postgres.types.ColumnType;
import io.icewake.postgres.types.ColumnType.Kind;
import io.icewake.postgres.types.Conversions;
import io.icewake.postgres.types.Digits;
import io.icewake.source.SourceTable;
import io.icewake.source.View;
import io.icewake.writer.Conversion;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The way from the {@link StoredTypes} of a mirror to those of a later description or a copy. */
public final class TypeChanges {
  private final Details earlier;
  private final Details later;

  /** By the number of a later column, the one that holds its values in the mirror. */
  private final Map<Integer, Attribute> predecessors = new HashMap<>();

  /** A table that has taken another's place is matched to it by name. */
  public TypeChanges(SourceTable stored, SourceTable next) {
    earlier = Details.of(stored);
    later = Details.of(next);
    Map<Object, Attribute> known = new HashMap<>();
    boolean same = stored.id().equals(next.id());
    earlier.columns().attributes().forEach(one -> known.put(same ? one.number() : one.name(), one));
    for (Attribute column : later.columns().attributes()) {
      Attribute old = known.get(same ? column.number() : column.name());
      if (old != null && earlier.stored().holds(old, column)) {
        predecessors.put(column.number(), old);
      }
    }
  }

  /** The columns whose digits {@link #forCopy} needs. */
  public static List<Attribute> toMeasure(SourceTable scanned, View.Target target) {
    Details details = Details.of(scanned).hide(target.hidden());
    SourceTable stored = target.stored();
    TypeChanges changes =
        stored == null || target.resync() ? null : new TypeChanges(stored, scanned);
    return details.columns().attributes().stream()
        .filter(column -> details.stored().type(column).kind() == Kind.NUMERIC)
        .filter(column -> changes == null || !changes.isText(column))
        .toList();
  }

  /** A scan's details with the types that its rows get in a mirror. */
  public static Details forCopy(
      SourceTable scanned, View.Target target, Map<Integer, Digits> measured) {
    Details details = Details.of(scanned);
    SourceTable stored = target.stored();
    TypeChanges changes = stored == null ? null : new TypeChanges(stored, scanned);
    StoredTypes before = changes == null ? StoredTypes.NONE : changes.earlier.stored();
    return details.with(
        before.forCopy(
            details.catalog(),
            changes == null ? Map.of() : changes.predecessors,
            measured,
            target));
  }

  public List<Conversion> conversions() {
    List<Conversion> conversions = new ArrayList<>();
    for (Attribute column : later.columns().attributes()) {
      Attribute old = predecessors.get(column.number());
      if (old != null && !later.stored().hidden().contains(column.number())) {
        ColumnType from = earlier.stored().type(old);
        ColumnType to = later.stored().type(column);
        if (!from.equals(to)) {
          conversions.add(
              new Conversion(
                  old.number(), from.iceberg(), to.iceberg(), Conversions.between(from, to)));
        }
      }
    }
    return conversions;
  }

  private boolean isText(Attribute column) {
    Attribute old = predecessors.get(column.number());
    return old != null && earlier.stored().type(old).kind() != Kind.NUMERIC;
  }
}
