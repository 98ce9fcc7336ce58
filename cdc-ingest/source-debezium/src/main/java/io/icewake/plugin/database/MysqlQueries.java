package io.icewake.plugin.database;

import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import io.icewake.writer.TableShape;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** MySQL, whose connector reports DDL. */
final class MysqlQueries implements DatabaseQueries {
  /** A commit passes through three queues, each of which may hold a group that is in the binlog. */
  private static final int COMMIT_STAGES = 3;

  private static final int SYNTAX_ERROR = 1064;
  private static final int NO_SUCH_TABLE = 1146;

  private static final Pattern ACTION =
      Pattern.compile("(?m)^\\s*CONSTRAINT .* ON (DELETE|UPDATE) (CASCADE|SET NULL|SET DEFAULT)");

  private static final String TABLES =
      """
      SELECT table_name, table_rows,
        table_type = 'SYSTEM VERSIONED' OR upper(engine) IN ('MRG_MYISAM', 'FEDERATED', 'CONNECT', 'SPIDER', 'BLACKHOLE')
      FROM information_schema.tables WHERE table_schema = ?
      """;

  private static final String CHILDREN =
      """
      SELECT DISTINCT table_name FROM information_schema.key_column_usage
      WHERE table_schema = ? AND referenced_table_name IS NOT NULL
      """;

  /** The catalog may wait for DDL, and the log's thread must not wait for the catalog. */
  private final SharedConnection catalog;

  private final SharedConnection status;
  private String statusStatement = "SHOW BINARY LOG STATUS";

  private record BinlogEnd(String file, long position, List<String> only, List<String> ignored) {}

  MysqlQueries(PluginConnections connections) {
    catalog = connections.shared();
    status = connections.shared();
  }

  @Override
  public boolean knowsLogEnd() {
    return true;
  }

  @Override
  public Predicate<Map<String, ?>> mark() {
    BinlogEnd end = end();
    return offset -> {
      if (!(offset.get("file") instanceof String file && offset.get("pos") instanceof Number pos)) {
        return false;
      }
      int order = Long.compare(number(file), number(end.file));
      return order > 0 || (order == 0 && pos.longValue() >= end.position);
    };
  }

  /** A semi-synchronous commit is in the binlog before a replica has confirmed it. */
  @Override
  public void awaitVisible(Runnable pause) {
    String sql = "SHOW GLOBAL STATUS LIKE 'Rpl\\_semi\\_sync\\_%'";
    long before = -1;
    for (int moves = 0; moves <= COMMIT_STAGES; pause.run()) {
      Map<String, String> values = variables(sql);
      if (values.isEmpty()) {
        return;
      }
      long done = sum(values, ".*_(yes|no)_tx");
      moves += sum(values, ".*_wait_sessions") == 0 || (before >= 0 && done != before) ? 1 : 0;
      before = done;
    }
  }

  @Override
  public Map<TableName, TableReview> review(Map<TableName, TableShape> tables, boolean capture) {
    BinlogEnd end = end();
    boolean logsActions =
        variables("SHOW GLOBAL VARIABLES LIKE 'innodb_native_foreign_keys'").containsValue("OFF");
    Map<TableName, TableReview> reviews = new HashMap<>();
    tables.keySet().forEach(name -> reviews.put(name, TableReview.PASSED));
    for (String schema : tables.keySet().stream().map(TableName::schema).distinct().toList()) {
      boolean logged =
          end.only.isEmpty() ? !end.ignored.contains(schema) : end.only.contains(schema);
      catalog.call(
          "check the tables",
          with -> {
            Queries.list(with, TABLES, row -> review(schema, row, logged), schema)
                .forEach(review -> reviews.replace(review.getKey(), review.getValue()));
            for (String child : Queries.list(with, CHILDREN, row -> row.getString(1), schema)) {
              TableName name = new TableName(schema, child);
              if (!logsActions && tables.containsKey(name) && hasAction(with, name)) {
                reviews.put(
                    name, refused(name, "the binlog lacks what its cascading foreign key changes"));
              }
            }
            return reviews;
          });
    }
    return reviews;
  }

  @Override
  public List<Finding> findings() {
    Map<String, String> spoiling =
        Map.of("binlog_row_value_options", "PARTIAL_JSON", "log_bin_compress", "ON");
    return variables("SHOW GLOBAL VARIABLES LIKE '%bin%'").entrySet().stream()
        .filter(variable -> variable.getValue().equals(spoiling.get(variable.getKey())))
        .map(
            variable ->
                Finding.error(
                    StandardErrorCode.SOURCE_MISCONFIGURED,
                    "The connector passes over the changes that the server logs with %s."
                        .formatted(variable),
                    "Turn that off, or use a mysql:// URL."))
        .toList();
  }

  /** The server ends a replica's connection when another comes with its id. */
  @Override
  public SecondReader holdLog() {
    int id = ThreadLocalRandom.current().nextInt(1 << 30, Integer.MAX_VALUE);
    return new SecondReader(Map.of("database.server.id", Integer.toString(id)), () -> {});
  }

  private BinlogEnd end() {
    return status
        .call(
            "read the binlog's position",
            with -> {
              try {
                return Queries.first(with, statusStatement, MysqlQueries::end);
              } catch (SQLException e) {
                if (e.getErrorCode() != SYNTAX_ERROR) {
                  throw e;
                }
                statusStatement = "SHOW MASTER STATUS";
                return Queries.first(with, statusStatement, MysqlQueries::end);
              }
            })
        .orElseThrow(
            () ->
                new SetupException(
                    StandardErrorCode.SOURCE_MISCONFIGURED,
                    "The server's binary log is off.",
                    "Turn it on."));
  }

  private static BinlogEnd end(ResultSet row) throws SQLException {
    return new BinlogEnd(
        row.getString(1), row.getLong(2), names(row.getString(3)), names(row.getString(4)));
  }

  private Map<String, String> variables(String sql) {
    Queries.RowReader<Map.Entry<String, String>> reader =
        row -> Map.entry(row.getString(1), String.valueOf(row.getString(2)));
    return status.call("read the server's state", with -> Queries.list(with, sql, reader)).stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  private static Map.Entry<TableName, TableReview> review(
      String schema, ResultSet row, boolean logged) throws SQLException {
    TableName name = new TableName(schema, row.getString(1));
    if (!logged) {
      return Map.entry(
          name, refused(name, "the server's filters keep its database out of the binlog"));
    }
    return Map.entry(
        name,
        row.getBoolean(3)
            ? refused(name, "its engine or its system versioning logs other rows than it shows")
            : new TableReview(null, null, row.getLong(2)));
  }

  /** The catalog may hide the actions from a user who may only read. */
  private static boolean hasAction(Connection connection, TableName table) throws SQLException {
    String sql =
        "SHOW CREATE TABLE `%s`.`%s`"
            .formatted(table.schema().replace("`", "``"), table.table().replace("`", "``"));
    try {
      return ACTION.matcher(Queries.one(connection, sql, row -> row.getString(2))).find();
    } catch (SQLException e) {
      if (e.getErrorCode() == NO_SUCH_TABLE) {
        return false;
      }
      throw e;
    }
  }

  private static TableReview refused(TableName table, String reason) {
    return TableReview.refused(
        StandardErrorCode.TABLE_UNSUPPORTED, table, reason, "Exclude it, or use a mysql:// URL.");
  }

  private static List<String> names(@Nullable String list) {
    return list == null || list.isEmpty() ? List.of() : List.of(list.split(",", -1));
  }

  private static long sum(Map<String, String> values, String names) {
    return values.entrySet().stream()
        .filter(value -> value.getKey().matches(names))
        .mapToLong(value -> Long.parseLong(value.getValue()))
        .sum();
  }

  private static long number(String file) {
    return Long.parseLong(file.substring(file.lastIndexOf('.') + 1));
  }
}
