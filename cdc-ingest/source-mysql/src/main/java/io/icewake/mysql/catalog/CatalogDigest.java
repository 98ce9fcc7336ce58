package io.icewake.mysql.catalog;

import io.icewake.mysql.connection.MysqlSql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Checksums of all that {@code information_schema} says of a database's tables, but for their
 * statistics. Neither server has a version of its catalog, and the binlog may lack a change.
 */
final class CatalogDigest {
  // MariaDB hides a foreign key's actions, but any ALTER TABLE gives a new create_time there.
  private static final List<String> PARTS =
      List.of(
          sum("tables", "table_schema", "table_type engine table_collation create_time"),
          sum(
              "columns",
              "table_schema",
              "ordinal_position column_name column_type collation_name is_nullable extra privileges"
                  + " generation_expression"),
          sum("statistics", "table_schema", "index_name non_unique seq_in_index column_name"),
          sum(
              "key_column_usage",
              "table_schema",
              "constraint_name ordinal_position column_name referenced_table_schema"
                  + " referenced_table_name referenced_column_name"),
          sum(
              "partitions",
              "table_schema",
              "partition_name partition_method partition_expression partition_description"),
          sum(
              "referential_constraints",
              "constraint_schema",
              "constraint_name update_rule delete_rule"));
  private static final String QUERY = String.join(" UNION ALL ", PARTS);

  private CatalogDigest() {}

  static List<List<String>> read(Connection connection, String database) throws SQLException {
    return MysqlSql.rows(connection, QUERY, Collections.nCopies(PARTS.size(), database).toArray());
  }

  /** The columns differ in collation, and CRC32 of similar rows could cancel out. */
  private static String sum(String view, String schemaColumn, String columns) {
    String row =
        Stream.of(("table_name " + columns).split(" "))
            .map("IFNULL(CAST(%s AS BINARY), '')"::formatted)
            .collect(Collectors.joining(", "));
    return ("SELECT SUM(CAST(CONV(LEFT(SHA2(CONCAT_WS(x'00', %s), 256), 15), 16, 10) AS UNSIGNED))"
            + " FROM information_schema.%s WHERE %s = ?")
        .formatted(row, view, schemaColumn);
  }
}
