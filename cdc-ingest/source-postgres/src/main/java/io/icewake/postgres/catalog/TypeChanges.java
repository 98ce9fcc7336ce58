package io.icewake.postgres.catalog;

import io.icewake.postgres.types.NumericDigits;
import io.icewake.postgres.types.PgType;
import io.icewake.postgres.types.PgType.Kind;
import io.icewake.postgres.types.StoredValueConversions;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.writer.Conversion;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The way from the {@link StoredTypes} of a mirror to those of a later description or a copy. */
public final class TypeChanges {
  private final PostgresDetails earlier;
  private final PostgresDetails later;

  /** By the number of a later column, the one that holds its values in the mirror. */
  private final Map<Integer, PgAttribute> predecessors = new HashMap<>();

  /** A table that has taken another's name is matched to it by name. */
  public TypeChanges(SourceTable stored, SourceTable next) {
    earlier = PostgresDetails.of(stored);
    later = PostgresDetails.of(next);
    Map<Object, PgAttribute> known = new HashMap<>();
    boolean same = stored.id().equals(next.id());
    earlier.columns().attributes().forEach(one -> known.put(same ? one.number() : one.name(), one));
    for (PgAttribute column : later.columns().attributes()) {
      PgAttribute old = known.get(same ? column.number() : column.name());
      if (old != null && earlier.stored().holds(old, column)) {
        predecessors.put(column.number(), old);
      }
    }
  }

  /** The columns whose digits {@link #forCopy} needs. */
  public static List<PgAttribute> toMeasure(SourceTable scanned, SourceSnapshot.ScanTarget target) {
    PostgresDetails details = PostgresDetails.of(scanned).pin(target.pinned());
    SourceTable stored = target.stored();
    TypeChanges changes =
        stored == null || target.resync() ? null : new TypeChanges(stored, scanned);
    return details.columns().attributes().stream()
        .filter(column -> details.stored().type(column).kind() == Kind.NUMERIC)
        .filter(column -> changes == null || !changes.isText(column))
        .toList();
  }

  /** A scan's details with the types that its rows get in a mirror. */
  public static PostgresDetails forCopy(
      SourceTable scanned, SourceSnapshot.ScanTarget target, Map<Integer, NumericDigits> measured) {
    PostgresDetails details = PostgresDetails.of(scanned);
    SourceTable stored = target.stored();
    if (stored == null) {
      return details.with(StoredTypes.NONE.forCopy(details.catalog(), Map.of(), measured, target));
    }
    TypeChanges changes = new TypeChanges(stored, scanned);
    return details.with(
        changes
            .earlier
            .stored()
            .forCopy(details.catalog(), changes.predecessors, measured, target));
  }

  public List<Conversion> conversions() {
    List<Conversion> conversions = new ArrayList<>();
    for (PgAttribute column : later.columns().attributes()) {
      PgAttribute old = predecessors.get(column.number());
      if (old != null && !later.stored().pinned().contains(column.number())) {
        PgType from = earlier.stored().type(old);
        PgType to = later.stored().type(column);
        if (!from.equals(to)) {
          conversions.add(
              new Conversion(
                  old.number(),
                  from.iceberg(),
                  to.iceberg(),
                  StoredValueConversions.between(from, to)));
        }
      }
    }
    return conversions;
  }

  private boolean isText(PgAttribute column) {
    PgAttribute old = predecessors.get(column.number());
    return old != null && earlier.stored().type(old).kind() != Kind.NUMERIC;
  }
}
