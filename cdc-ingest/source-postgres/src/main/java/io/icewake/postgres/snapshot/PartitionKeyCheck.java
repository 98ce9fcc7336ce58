package io.icewake.postgres.snapshot;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.DescribedTable;
import io.icewake.postgres.catalog.RelationColumns;
import io.icewake.postgres.catalog.RelationDefinition;
import io.icewake.postgres.connection.PgSql;
import io.icewake.source.ScanException;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;

/** Refuses to copy a table in which a key that only the partitions enforce occurs twice. */
final class PartitionKeyCheck {
  private PartitionKeyCheck() {}

  /** Looks at the rows that the connection's transaction sees. */
  static void requireNone(Connection connection, DescribedTable table) throws SQLException {
    if (table.definition().keyOrigin() != RelationDefinition.KeyOrigin.PARTITIONS) {
      return;
    }
    TableName name = table.table().name();
    RelationColumns columns = table.definition().columns();
    List<String> key =
        columns.key().stream().map(number -> columns.find(number).orElseThrow().name()).toList();
    String query =
        "SELECT EXISTS (SELECT FROM %s GROUP BY %s HAVING count(*) > 1)"
            .formatted(
                PgSql.identifier(name),
                key.stream().map(PgSql::identifier).collect(Collectors.joining(", ")));
    if (Queries.one(connection, query, row -> row.getBoolean(1))) {
      throw new ScanException(
          "Two rows of %s have the same %s. %s"
              .formatted(name, String.join(", ", key), RelationDefinition.KeyOrigin.REPEAT_FIX),
          false);
    }
  }
}
