package io.icewake.postgres.snapshot;

import static io.icewake.failure.StandardErrorCode.TABLE_KEY_UNUSABLE;

import io.icewake.failure.Problem;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.DescribedTable;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.RelationColumns;
import io.icewake.postgres.catalog.RelationDefinition.KeyOrigin;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.slice.SliceConditions;
import io.icewake.postgres.snapshot.TableHeaps.Heap;
import io.icewake.postgres.types.ClampedKeys;
import io.icewake.postgres.types.NumericDigits;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** Asks the server about all of a table's values at once. Each question reads the table once. */
final class ValueQueries {
  private static final List<String> MEASURES =
      List.of("abs(%1$s)", "min_scale(%1$s)", "scale(%1$s) - min_scale(%1$s)");

  private ValueQueries() {}

  /** The digits of some unconstrained {@code numeric} columns, by column number. */
  static Map<Integer, NumericDigits> digits(
      Connection connection, List<Heap> heaps, List<PgAttribute> columns) throws SQLException {
    StringJoiner measures = new StringJoiner(", ", "SELECT ARRAY[", "]::text[] FROM ");
    for (PgAttribute column : columns) {
      String name = PgSql.identifier(column.name());
      for (String measure : MEASURES) {
        measures.add(
            "coalesce(max(%s), 0)"
                .formatted(
                    column.type().dimensions() == 0
                        ? measure.formatted(name)
                        : "(SELECT max(%s) FROM unnest(t.%s) e(value))"
                            .formatted(measure.formatted("e.value"), name)));
      }
    }
    Map<Integer, NumericDigits> digits = new HashMap<>();
    columns.forEach(column -> digits.put(column.number(), NumericDigits.NONE));
    for (Heap heap : heaps) {
      String[] found =
          Queries.one(
              connection,
              measures + "(" + TableHeaps.select(columns) + heap.rows() + ") t",
              row -> (String[]) row.getArray(1).getArray());
      for (int i = 0; i < columns.size(); i++) {
        int at = i * MEASURES.size();
        digits.merge(
            columns.get(i).number(),
            new NumericDigits(
                NumericDigits.of(found[at]).integer(),
                Integer.parseInt(found[at + 1]),
                !found[at + 2].equals("0")),
            NumericDigits::and);
      }
    }
    return digits;
  }

  /** Whether two rows have the same key once its infinite dates and times are clamped. */
  static boolean keysCollide(Connection connection, Heap table, PostgresDetails details)
      throws SQLException {
    List<PgAttribute> key = new ArrayList<>();
    StringJoiner stored = new StringJoiner(", ");
    StringJoiner atLimit = new StringJoiner(" OR ");
    for (int number : details.columns().key()) {
      PgAttribute column = details.columns().find(number).orElseThrow();
      key.add(column);
      String name = PgSql.identifier(column.name());
      if (details.clampsKey(column)) {
        stored.add(ClampedKeys.clampedSql(name, column.type()));
        atLimit.add(ClampedKeys.atLimitSql(name, column.type()));
      } else {
        stored.add(name);
      }
    }
    return Queries.isTrue(
        connection,
        "SELECT EXISTS (SELECT FROM (%s) t WHERE %s GROUP BY %s HAVING count(*) > 1)"
            .formatted(TableHeaps.select(key) + table.rows(), atLimit, stored));
  }

  /** What is wrong, if a row that meets a condition has the key of another row. */
  static Optional<Problem> repeatedKey(
      Connection connection, DescribedTable table, Heap whole, String condition)
      throws SQLException {
    RelationColumns columns = table.definition().columns();
    List<String> key =
        columns.key().stream().map(number -> columns.find(number).orElseThrow().name()).toList();
    String quoted = key.stream().map(PgSql::identifier).collect(Collectors.joining(", "));
    Heap suspects =
        condition.equals(SliceConditions.EVERY_ROW)
            ? whole
            : whole.where(
                "(%1$s) IN (SELECT %1$s FROM %2$s)"
                    .formatted(quoted, whole.where(condition).rows()));
    String query =
        "SELECT EXISTS (SELECT FROM %s GROUP BY %s HAVING count(*) > 1)"
            .formatted(suspects.rows(), quoted);
    if (!Queries.isTrue(connection, query)) {
      return Optional.empty();
    }
    String cause =
        "Two rows of %s have the same %s.".formatted(table.table().name(), String.join(", ", key));
    return Optional.of(new Problem(TABLE_KEY_UNUSABLE, cause, KeyOrigin.REPEAT_FIX));
  }
}
