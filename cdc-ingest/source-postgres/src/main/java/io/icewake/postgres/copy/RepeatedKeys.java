package io.icewake.postgres.copy;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.Columns;
import io.icewake.postgres.catalog.Definition;
import io.icewake.postgres.catalog.Description;
import io.icewake.postgres.connect.Sql;
import io.icewake.source.ScanException;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;

/** Refuses to copy a table in which a key that only the partitions enforce occurs twice. */
final class RepeatedKeys {
  private RepeatedKeys() {}

  /** Looks at the rows that the connection's transaction sees. */
  static void requireNone(Connection connection, Description table) throws SQLException {
    if (table.definition().keyOrigin() != Definition.KeyOrigin.PARTITIONS) {
      return;
    }
    TableName name = table.table().name();
    Columns columns = table.definition().columns();
    List<String> key =
        columns.key().stream().map(number -> columns.find(number).orElseThrow().name()).toList();
    String query =
        "SELECT EXISTS (SELECT FROM %s GROUP BY %s HAVING count(*) > 1)"
            .formatted(
                Sql.identifier(name),
                key.stream().map(Sql::identifier).collect(Collectors.joining(", ")));
    if (Queries.one(connection, query, row -> row.getBoolean(1))) {
      throw new ScanException(
          "Two rows of %s have the same %s. %s"
              .formatted(name, String.join(", ", key), Definition.KeyOrigin.REPEAT_FIX),
          false);
    }
  }
}
