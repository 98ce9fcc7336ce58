package io.icewake.mysql.slice;

import static java.util.stream.Collectors.joining;

import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import io.icewake.writer.Slice;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Writes a slice as a condition that is never null.
 *
 * <p>Where the server may order or equate values otherwise than Iceberg, the condition takes in
 * more rows than the slice. Under a negation it must then take in fewer, so each step is told which
 * way it may err.
 */
public final class MysqlSliceFilter {
  /** The condition of a slice that the server cannot narrow down. */
  public static final String ALL = "true";

  private static final String NONE = "false";

  private final TableDefinition definition;

  private MysqlSliceFilter(TableDefinition definition) {
    this.definition = definition;
  }

  /** A condition that every row of the slice meets. */
  public static String of(TableDefinition definition, Slice slice) {
    return new MysqlSliceFilter(definition).condition(slice, true);
  }

  /** Holds at least the slice if {@code wide}, and else at most. */
  private String condition(Slice slice, boolean wide) {
    if (slice instanceof Slice.Range range) {
      return range(range, wide);
    }
    if (slice instanceof Slice.Values values) {
      return values(values, wide);
    }
    if (slice instanceof Slice.AnyOf any) {
      return or(any.slices().stream().map(one -> condition(one, wide)));
    }
    if (slice instanceof Slice.AllOf all) {
      return and(all.slices().stream().map(one -> condition(one, wide)));
    }
    String others = condition(((Slice.Not) slice).slice(), !wide);
    return others.equals(ALL) ? NONE : others.equals(NONE) ? ALL : "NOT (" + others + ")";
  }

  private String range(Slice.Range range, boolean wide) {
    List<ColumnDefinition> columns = columns(range.columns());
    List<String> terms = new ArrayList<>();
    terms.add(bound(columns, range.from(), true, wide));
    terms.add(bound(columns, range.until(), false, wide));
    if (wide && terms.stream().allMatch(ALL::equals)) {
      return ALL;
    }
    for (ColumnDefinition column : columns) {
      terms.add(notNull(column));
      if (!wide && MysqlLiterals.hasDate(column.type())) {
        terms.add(MysqlLiterals.isCalendarDay(sql(column)));
      } else if (!wide && mayBeRejected(column.type())) {
        terms.add(NONE);
      }
    }
    return and(terms.stream());
  }

  /** Compares as many leading columns as it can. */
  private static String bound(
      List<ColumnDefinition> columns, List<Object> tuple, boolean lower, boolean wide) {
    List<IndexOrder.Part> parts = new ArrayList<>();
    List<String> literals = new ArrayList<>();
    for (Object value : tuple) {
      ColumnDefinition column = columns.get(parts.size());
      Optional<String> literal = MysqlLiterals.ofValue(column, value);
      if (literal.isEmpty() || !MysqlLiterals.ordersAsIceberg(column.type())) {
        break;
      }
      parts.add(new IndexOrder.Part(column, false, ""));
      literals.add(literal.get());
    }
    boolean whole = literals.size() == tuple.size();
    return literals.isEmpty()
        ? (whole || wide ? ALL : NONE)
        : IndexOrder.beyond(parts, literals, lower, whole ? lower : wide);
  }

  private String values(Slice.Values values, boolean wide) {
    List<ColumnDefinition> columns = columns(values.columns());
    List<String> listed = new ArrayList<>();
    List<String> terms = new ArrayList<>();
    for (List<@Nullable Object> tuple : values.tuples()) {
      Optional<String> single =
          columns.size() == 1 ? literal(columns.get(0), tuple.get(0), wide) : Optional.empty();
      if (single.isPresent()) {
        listed.add(single.get());
      } else {
        List<String> equalities = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
          equalities.add(equality(columns.get(i), tuple.get(i), wide));
        }
        terms.add(and(equalities.stream()));
      }
    }
    if (!listed.isEmpty()) {
      String in = sql(columns.get(0)) + " IN (" + String.join(", ", listed) + ")";
      terms.add(and(Stream.of(notNull(columns.get(0)), in)));
    }
    return or(terms.stream());
  }

  private String equality(ColumnDefinition column, @Nullable Object value, boolean wide) {
    if (value != null) {
      return literal(column, value, wide)
          .map(literal -> and(Stream.of(notNull(column), sql(column) + " = " + literal)))
          .orElse(wide ? ALL : NONE);
    }
    if (definition.key().contains(column.id())) {
      return NONE;
    }
    // The mirror has a null for a zero date, and for any value that it has rejected.
    if (MysqlLiterals.hasDate(column.type()) && wide) {
      return "NOT " + MysqlLiterals.isCalendarDay(sql(column));
    }
    if (mayBeRejected(column.type()) && wide) {
      return ALL;
    }
    return column.nullable() ? sql(column) + " IS NULL" : NONE;
  }

  /** A collation takes different texts as equal. */
  private static Optional<String> literal(
      ColumnDefinition column, @Nullable Object value, boolean wide) {
    return value == null || !(wide || MysqlLiterals.ordersAsIceberg(column.type()))
        ? Optional.empty()
        : MysqlLiterals.ofValue(column, value);
  }

  private static boolean mayBeRejected(MysqlType type) {
    return !type.charset().isEmpty() || !type.labels().isEmpty() || type.kind() == TypeKind.JSON;
  }

  private static String notNull(ColumnDefinition column) {
    return column.nullable() ? sql(column) + " IS NOT NULL" : ALL;
  }

  private static String sql(ColumnDefinition column) {
    return MysqlSql.identifier(column.name());
  }

  private List<ColumnDefinition> columns(List<Integer> ids) {
    return columns(definition, ids);
  }

  /** The mirrored columns with these ids. */
  static List<ColumnDefinition> columns(TableDefinition definition, List<Integer> ids) {
    List<ColumnDefinition> all = definition.mirroredFields();
    List<Integer> known = all.stream().map(ColumnDefinition::id).toList();
    if (!known.containsAll(ids)) {
      throw new IllegalArgumentException("The table lacks one of the columns " + ids);
    }
    return ids.stream().map(id -> all.get(known.indexOf(id))).toList();
  }

  private static String and(Stream<String> terms) {
    return join(terms, " AND ", ALL, NONE);
  }

  private static String or(Stream<String> terms) {
    return join(terms, " OR ", NONE, ALL);
  }

  private static String join(
      Stream<String> terms, String operator, String neutral, String deciding) {
    List<String> left = terms.filter(term -> !term.equals(neutral)).distinct().toList();
    if (left.isEmpty() || left.contains(deciding)) {
      return left.isEmpty() ? neutral : deciding;
    }
    return left.size() == 1 ? left.get(0) : left.stream().collect(joining(operator, "(", ")"));
  }
}
