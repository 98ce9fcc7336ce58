package io.icewake.plugin.database;

import io.icewake.failure.StandardErrorCode;
import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.source.TableName;
import io.icewake.writer.TableShape;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Oracle, whose connector reports DDL. */
final class OracleQueries implements DatabaseQueries {
  private static final String TABLES =
      """
      SELECT t.table_name, o.object_id, NVL(t.num_rows, 0),
        CASE WHEN d.supplemental_log_data_all = 'YES'
          OR EXISTS (SELECT 1 FROM dba_supplemental_logging WHERE all_column = 'YES')
          OR EXISTS (SELECT 1 FROM all_log_groups g WHERE g.owner = t.owner
            AND g.table_name = t.table_name AND g.log_group_type = 'ALL COLUMN LOGGING')
          THEN 1 ELSE 0 END,
        CASE WHEN t.temporary = 'Y' OR (t.logging = 'NO' AND d.force_logging = 'NO'
          AND NOT EXISTS (SELECT 1 FROM dba_tablespaces s
            WHERE s.tablespace_name = t.tablespace_name AND s.force_logging = 'YES'))
          THEN 0 ELSE 1 END
      FROM all_tables t CROSS JOIN v$database d JOIN all_objects o
        ON o.owner = t.owner AND o.object_name = t.table_name AND o.object_type = 'TABLE'
      WHERE t.owner = ?
      """;

  private final SharedConnection session;
  private final boolean logMiner;

  OracleQueries(Map<String, String> settings, PluginConnections connections) {
    String adapter = settings.getOrDefault("database.connection.adapter", "logminer");
    logMiner = adapter.strip().toLowerCase(Locale.ROOT).startsWith("logminer");
    String pdb = settings.getOrDefault("database.pdb.name", "").strip();
    String container = pdb.matches("[\\w$#]+") ? pdb : '"' + pdb.replace("\"", "") + '"';
    session =
        pdb.isEmpty()
            ? connections.shared()
            : connections.shared("ALTER SESSION SET CONTAINER = " + container);
  }

  /** The other adapters' offsets stand still while the tables are quiet. */
  @Override
  public boolean knowsLogEnd() {
    return logMiner;
  }

  /**
   * The offset's {@code scn} waits for the oldest open transaction, but {@code commit_scn} has each
   * redo thread's last commit. The connector's own writes to its flush table keep that moving.
   */
  @Override
  public Predicate<Map<String, ?>> mark() {
    String sql = "SELECT current_scn FROM v$database";
    BigDecimal end =
        session.call("read the SCN", with -> Queries.one(with, sql, row -> row.getBigDecimal(1)));
    return offset ->
        Stream.of((offset.get("scn") + "," + offset.get("commit_scn")).split(",", -1))
            .map(thread -> thread.replaceFirst(":.*", ""))
            .anyMatch(scn -> scn.matches("\\d+") && new BigDecimal(scn).compareTo(end) > 0);
  }

  @Override
  public Map<TableName, TableReview> review(Map<TableName, TableShape> tables, boolean capture) {
    Map<TableName, TableReview> reviews = new HashMap<>();
    for (String owner : tables.keySet().stream().map(TableName::schema).distinct().toList()) {
      Queries.RowReader<Boolean> reader =
          row -> {
            TableName name = new TableName(owner, row.getString(1));
            return reviews.put(name, review(name, row)) == null;
          };
      session.call("check the tables", with -> Queries.list(with, TABLES, reader, owner));
    }
    reviews.keySet().retainAll(tables.keySet());
    return reviews;
  }

  /** A buffer on disk is the pipeline's own. An outbound server takes one client. */
  @Override
  public SecondReader holdLog() {
    if (!logMiner) {
      throw DatabaseQueries.noSecondReader();
    }
    return new SecondReader(Map.of("log.mining.buffer.type", "memory"), () -> {});
  }

  @Override
  public List<String> teardown() {
    return List.of(
        "icewake made nothing at this source.",
        "Left the table LOG_MINING_FLUSH, which the connector makes in its user's schema and others may share.");
  }

  private static TableReview review(TableName name, ResultSet row) throws SQLException {
    if (row.getInt(4) == 0) {
      return TableReview.refused(
          StandardErrorCode.TABLE_UNSUPPORTED,
          name,
          "the redo log lacks the columns that an update leaves alone",
          "Run ALTER TABLE %s ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS.".formatted(name));
    }
    if (row.getInt(5) == 0) {
      return TableReview.refused(
          StandardErrorCode.TABLE_UNSUPPORTED,
          name,
          "it is temporary or NOLOGGING, so rows can reach it with no redo",
          "Make it LOGGING, turn on FORCE LOGGING, or exclude it.");
    }
    CatalogEntry entry = new CatalogEntry(Map.of("its object id", row.getString(2)), Map.of());
    return new TableReview(entry, null, row.getLong(3));
  }
}
