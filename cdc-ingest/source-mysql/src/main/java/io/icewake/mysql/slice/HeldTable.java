package io.icewake.mysql.slice;

import static java.util.stream.Collectors.joining;

import io.icewake.jdbc.Queries;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.ddl.TypeParser;
import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TextProtocolValues;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * A table under the metadata lock of a read-only transaction, and found to be as it was described.
 *
 * @param key the index that keeps the key unique
 * @param blocksWriters whether a query holds off writes, as in an engine without transactions
 */
record HeldTable(TableName name, IndexOrder key, boolean blocksWriters, boolean mariadb) {
  private static final String COLUMNS =
      """
      SELECT column_name, column_type, character_set_name, is_nullable
      FROM information_schema.columns
      WHERE table_schema = ? AND table_name = ? ORDER BY ordinal_position
      """;
  private static final String ENGINE =
      "SELECT engine FROM information_schema.tables WHERE table_schema = ? AND table_name = ?";

  /** Begins the transaction, and gives nothing if the table has changed. */
  static Optional<HeldTable> begin(
      Connection connection,
      ServerInfo server,
      TableName name,
      TableDefinition definition,
      String isolation)
      throws SQLException {
    Queries.execute(connection, "SET TRANSACTION ISOLATION LEVEL " + isolation);
    Queries.execute(connection, "START TRANSACTION READ ONLY");
    MysqlSql.open(connection, name);
    List<List<String>> listed = MysqlSql.rows(connection, COLUMNS, name.schema(), name.table());
    List<ColumnDefinition> fields = definition.fields();
    boolean same = listed.size() == fields.size();
    for (int i = 0; same && i < fields.size(); i++) {
      same = matches(fields.get(i), listed.get(i));
    }
    if (!same) {
      return Optional.empty();
    }
    IndexOrder key = IndexOrder.read(connection, server, name, definition, definition.keyIndex());
    String engine = MysqlSql.value(connection, ENGINE, name.schema(), name.table()).orElse("");
    return Optional.of(
            new HeldTable(name, key, !engine.equalsIgnoreCase("InnoDB"), server.isMariadb()))
        .filter(any -> key.columns().stream().allMatch(one -> definition.key().contains(one.id())));
  }

  /** A query of some columns, as {@link TextProtocolValues} reads them. */
  String select(List<ColumnDefinition> columns, String condition) {
    return select(
        columns.stream()
            .map(column -> TextProtocolValues.expression(column.name(), column.type()))
            .collect(joining(", ")),
        condition);
  }

  /** Where writers wait for it, a query frees the table before it sends rows, or after a second. */
  String select(String list, String condition) {
    String start = "SELECT";
    if (blocksWriters) {
      start =
          mariadb
              ? "SET STATEMENT max_statement_time = 1 FOR SELECT SQL_BUFFER_RESULT"
              : "SELECT /*+ MAX_EXECUTION_TIME(1000) */ SQL_BUFFER_RESULT";
    }
    return "%s %s FROM %s WHERE %s".formatted(start, list, key.from(name), condition);
  }

  void release(Connection connection) throws SQLException {
    Queries.execute(connection, SliceSession.END);
  }

  /** A condition leaves out the test for null where the description has none. */
  private static boolean matches(ColumnDefinition field, List<String> listed) {
    return field.name().equals(listed.get(0))
        && TypeParser.ofCatalog(listed.get(1), listed.get(2))
            .map(HeldTable::masked)
            .equals(Optional.of(masked(field.type())))
        && (field.nullable() || listed.get(3).equals("NO"));
  }

  private static MysqlType masked(MysqlType type) {
    return type.withLabels(TableDefinition.masked(type.labels()));
  }
}
