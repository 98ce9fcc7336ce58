package io.icewake.postgres.catalog;

import static java.util.Objects.requireNonNull;

import io.icewake.postgres.types.ClampedKeys;
import io.icewake.postgres.types.PgType;
import io.icewake.postgres.types.PgType.Kind;
import io.icewake.postgres.types.TextConverter;
import io.icewake.source.RejectedValue;
import io.icewake.writer.Slice;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;

/**
 * A partition's bound as a predicate on a mirror's rows.
 *
 * <p>Two kinds of value are not stored as they are. An infinite date or time is clamped, so only
 * the values between those limits can serve in a bound. And outside the key, a {@code NaN} or a
 * time too late for Iceberg is stored as null, although the server sorts it behind all such values.
 *
 * @param rows holds every row within the bound, by its values at the source and in the mirror
 * @param exact whether it holds no others
 */
public record BoundSlice(Slice rows, boolean exact) {
  static final BoundSlice UNKNOWN = new BoundSlice(Slice.all(), false);

  private static final Set<Kind> MAY_BE_REJECTED =
      Set.of(Kind.DECIMAL, Kind.TIMESTAMP, Kind.TIMESTAMPTZ);

  private record KeyColumn(int number, PgType type, boolean mayBeRejected) {
    /** Null if the stored values do not compare with it as the source's do. */
    @Nullable Object value(String text) {
      Object value = new TextConverter(type, true).convert(text);
      boolean unusable =
          value instanceof RejectedValue
              || (ClampedKeys.isClamped(type) && !ClampedKeys.isBetweenLimits(value));
      return unusable ? null : value;
    }
  }

  /**
   * Takes a bound that is not a default partition's.
   *
   * @param then the table's columns when it had that bound
   */
  static BoundSlice of(PartitionBound bound, RelationColumns then, PostgresDetails mirror) {
    List<KeyColumn> key = new ArrayList<>();
    for (int number : bound.columns()) {
      KeyColumn column =
          then.find(number)
              .filter(mirror.columns()::hasWithType)
              .map(attribute -> keyColumn(attribute, mirror))
              .orElse(null);
      if (column == null || (column.mayBeRejected && !key.isEmpty())) {
        break;
      }
      key.add(column);
    }
    if (key.isEmpty()) {
      return UNKNOWN;
    }
    return bound.kind() == PartitionBound.LIST ? list(bound, key.get(0)) : range(bound, key);
  }

  /** The rows that are also within the bound of an ancestor. */
  BoundSlice within(BoundSlice outer) {
    return new BoundSlice(both(outer.rows, rows), exact && outer.exact);
  }

  static Slice both(Slice one, Slice other) {
    if (one.equals(Slice.all()) || other.equals(Slice.all())) {
      return one.equals(Slice.all()) ? other : one;
    }
    return new Slice.AllOf(List.of(one, other));
  }

  /** An unconstrained {@code numeric} is text, or may become text at any time. */
  private static @Nullable KeyColumn keyColumn(PgAttribute column, PostgresDetails mirror) {
    PgType type = mirror.stored().type(column);
    boolean comparable =
        (column.baseOid() != Oid.NUMERIC || type.kind() == Kind.DECIMAL)
            && (column.baseOid() != Oid.BPCHAR || type.kind() == Kind.CHAR);
    boolean inKey = mirror.columns().key().contains(column.number());
    return comparable && !mirror.stored().pinned().contains(column.number())
        ? new KeyColumn(column.number(), type, !inKey && MAY_BE_REJECTED.contains(type.kind()))
        : null;
  }

  private static BoundSlice list(PartitionBound bound, KeyColumn column) {
    Set<List<@Nullable Object>> tuples = new LinkedHashSet<>();
    for (String text : bound.values()) {
      Object value = text == null ? null : column.value(text);
      if (value == null && (text != null || column.mayBeRejected)) {
        return UNKNOWN;
      }
      tuples.add(Collections.singletonList(value));
    }
    return new BoundSlice(new Slice.Values(List.of(column.number), tuples), true);
  }

  private static BoundSlice range(PartitionBound bound, List<KeyColumn> key) {
    List<@Nullable String> lower = requireNonNull(bound.lower());
    int last = bound.columns().size() - 1;
    if (lower.size() > last
        && key.size() > last
        && ClampedKeys.isClamped(key.get(last).type)
        && "-infinity".equals(lower.get(last))) {
      lower = lower.subList(0, last);
    }
    End from = End.of(lower, key, false);
    End until = End.of(bound.values(), key, true);
    List<Integer> columns = key.stream().map(KeyColumn::number).toList();

    Slice rows = new Slice.Range(columns, from.prefix, until.prefix);
    if (until.behind && !until.prefix.isEmpty()) {
      Slice onward = new Slice.Range(columns, from.prefix, List.of());
      rows = Slice.anyOf(List.of(rows, both(onward, until.equal(columns))));
    }
    if (from.behind) {
      rows = rows.without(from.equal(columns));
    }
    if (key.get(0).mayBeRejected && until.prefix.isEmpty()) {
      Slice nulls =
          new Slice.Values(columns.subList(0, 1), Set.of(Collections.singletonList(null)));
      return new BoundSlice(Slice.anyOf(List.of(rows, nulls)), false);
    }
    return new BoundSlice(rows, key.size() > last && from.exact && until.exact);
  }

  /**
   * One end of a range.
   *
   * @param behind whether it stands behind the tuples that begin with its prefix
   */
  private record End(List<Object> prefix, boolean behind, boolean exact) {
    static End of(List<@Nullable String> texts, List<KeyColumn> key, boolean upper) {
      List<Object> prefix = new ArrayList<>();
      for (String text : texts) {
        if (text == null) {
          return new End(prefix, true, true);
        }
        Object value = prefix.size() < key.size() ? key.get(prefix.size()).value(text) : null;
        if (value == null) {
          return new End(prefix, upper, false);
        }
        prefix.add(value);
      }
      return new End(prefix, false, true);
    }

    Slice equal(List<Integer> columns) {
      return new Slice.Values(
          columns.subList(0, prefix.size()), Set.of(new ArrayList<@Nullable Object>(prefix)));
    }
  }
}
