package io.icewake.plugin.database;

import io.icewake.config.Settings;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.failure.ErrorCode;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.loader.PluginErrorCode;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Asks a database what its connector does not report. It connects when first used, and any thread
 * may call it. The defaults ask nothing.
 */
public interface DatabaseQueries {
  /** For a source that has no JDBC driver. */
  DatabaseQueries NONE = new DatabaseQueries() {};

  /**
   * What the catalog says of a table.
   *
   * @param entry null if there is nothing to compare with a later one
   * @param refusal why the log cannot keep a mirror of it true
   */
  record TableReview(@Nullable CatalogEntry entry, @Nullable Finding refusal, long estimatedRows) {
    static final TableReview PASSED = new TableReview(null, null, 0);

    static TableReview refused(ErrorCode code, TableName table, String reason, String fix) {
      return new TableReview(null, Finding.leftOut(code, table, reason, fix), 0);
    }
  }

  /**
   * Log that is kept for a connector beside the pipeline's own.
   *
   * @param settings what that connector's must have, so that the two do not meet
   */
  record SecondReader(Map<String, String> settings, Runnable release) {}

  /** Those for a connector's database. */
  static DatabaseQueries of(String connector, Settings settings, PluginConnections connections) {
    Map<String, String> given = settings.source().debezium();
    return switch (connector.substring(connector.lastIndexOf('.') + 1)) {
      case "PostgresConnector" -> new PostgresQueries(settings, connections);
      case "MySqlConnector" -> new MysqlQueries(connections);
      case "MariaDbConnector" ->
          throw new SetupException(
              StandardErrorCode.SOURCE_UNSUPPORTED,
              "MariaDB's connector cannot be a plug-in: it sends the rows of an XA transaction that is then rolled back, and repeats a TRUNCATE at each start.",
              "Use a mariadb:// URL. With `reader: debezium`, the same connector reads it.");
      case "SqlServerConnector" -> new SqlServerQueries(given, connections);
      case "OracleConnector" -> new OracleQueries(given, connections);
      default ->
          new DatabaseQueries() {
            @Override
            public SecondReader holdLog() {
              throw noSecondReader();
            }
          };
    };
  }

  /** The failure of {@link #holdLog} where the log can have only one reader. */
  static OutageException noSecondReader() {
    return new OutageException(
        PluginErrorCode.VERIFY_UNSUPPORTED,
        "Could not compare: icewake cannot read this connector's log beside the pipeline, so a difference could not be told from a change in flight.",
        "`icewake resync` makes a table equal to its source.");
  }

  /** Whether it can {@link #mark} the log. */
  default boolean knowsLogEnd() {
    return false;
  }

  /**
   * Marks the end of the log.
   *
   * @return a test of an offset up to which the connector has sent all: whether that covers every
   *     transaction that was committed before this call. Offsets come in order, from one thread.
   */
  default Predicate<Map<String, ?>> mark() {
    throw new UnsupportedOperationException();
  }

  /**
   * Waits until a new snapshot would see every transaction that the log has given, and none that
   * the log will lack is still open.
   *
   * @param pause waits a moment, or throws if the wait is to end
   */
  default void awaitVisible(Runnable pause) {}

  /**
   * For a connector that reports no DDL: each table of the database, with a text that changes with
   * its columns and keys.
   */
  default Optional<Map<TableName, String>> definitions() {
    return Optional.empty();
  }

  /**
   * Reviews the connector's tables. The result lacks those that are gone, or part of another.
   *
   * @param capture whether to have the log carry those that pass, where that is icewake's to do; if
   *     not, nothing is changed, and the result is what it would then be
   */
  default Map<TableName, TableReview> review(Map<TableName, TableShape> tables, boolean capture) {
    return tables.keySet().stream()
        .collect(Collectors.toMap(name -> name, name -> TableReview.PASSED));
  }

  /** Checks the server. */
  default List<Finding> findings() {
    return List.of();
  }

  /** The connector's settings where the user has none. */
  default Map<String, String> defaults() {
    return Map.of();
  }

  /**
   * Comes before a table is read.
   *
   * @throws io.icewake.source.ScanException if that would make the application wait
   */
  default void requireCopyable() {}

  /** Comes before a connector starts with no offset. */
  default void prepareLog() {}

  /**
   * The offset from which a connector sends exactly the transactions after a stored one.
   *
   * @throws io.icewake.failure.LogGapException if it would leave some out
   */
  default ConnectorOffset resumeAt(ConnectorOffset stored, Map<String, String> connector) {
    return stored;
  }

  /** Keeps the log that is not yet acknowledged. */
  default SecondReader holdLog() {
    return new SecondReader(Map.of(), () -> {});
  }

  /** Drops what the pipeline made, and says so. */
  default List<String> teardown() {
    return List.of("icewake made nothing at this source.");
  }
}
