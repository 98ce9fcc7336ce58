package io.icewake.plugin.database;

import static java.util.Objects.requireNonNull;

import io.icewake.failure.Problem;
import io.icewake.failure.StandardErrorCode;
import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.source.Finding;
import io.icewake.source.ScanException;
import io.icewake.source.TableName;
import io.icewake.writer.TableShape;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * SQL Server, whose capture job fills change tables from the log, some time after each commit. A
 * mark is reached in two steps: the job must have read past the mark's time, and the connector must
 * then have sent the last change that those tables had.
 */
final class SqlServerQueries implements DatabaseQueries {
  private static final Duration JOB_POLL = Duration.ofSeconds(1);

  /** A mark older than these waits for a later LSN than it needs. */
  private static final int KEPT_POLLS = 10_000;

  /** The server's errors for a missing permission. */
  private static final Set<Integer> DENIED = Set.of(229, 262, 297, 300);

  /** While no table changes, the job still adds a row here every five minutes. */
  private static final String LAST_COMMIT =
      "SELECT TOP 1 tran_end_time FROM cdc.lsn_time_mapping"
          + " WHERE tran_end_time <= GETDATE() ORDER BY start_lsn DESC";

  private static final String LAST_CHANGE =
      "SELECT COALESCE(CONVERT(varchar(20), MAX(__$start_lsn), 2), '') FROM cdc.";

  private static final String LAST_EMPTY_SCAN =
      """
      SELECT TOP 1 end_time FROM sys.dm_cdc_log_scan_sessions
      WHERE session_id > 0 AND empty_scan_count > 0 AND error_count = 0 AND end_time <= GETDATE()
      ORDER BY session_id DESC
      """;

  /** Each column of each table, with the table's newest capture instance. */
  private static final String COLUMNS =
      """
      SELECT SCHEMA_NAME(t.schema_id), t.name, t.object_id, c.name,
        CONCAT(c.column_id, ' ', c.user_type_id, ' ', c.scale), i.capture_instance,
        CASE WHEN c.is_computed = 0 AND k.column_id IS NOT NULL THEN 1 ELSE 0 END,
        CONCAT(i.object_id, ' ', (SELECT MAX(object_id) FROM sys.key_constraints
          WHERE parent_object_id = t.object_id))
      FROM sys.tables t JOIN sys.columns c ON c.object_id = t.object_id
        OUTER APPLY (SELECT TOP 1 object_id, capture_instance FROM cdc.change_tables
          WHERE source_object_id = t.object_id ORDER BY create_date DESC) i
        LEFT JOIN cdc.captured_columns k ON k.object_id = i.object_id AND k.column_id = c.column_id
      WHERE t.is_ms_shipped = 0 ORDER BY t.object_id, c.column_id
      """;

  /** A switch gives a partition another's rows, which the job does not record. */
  private static final String PARTS =
      """
      SELECT source_object_id, CONCAT('capture instance ', capture_instance), CONCAT(object_id, '')
      FROM cdc.change_tables
      UNION ALL
      SELECT p.object_id, CONCAT('partition ', p.partition_number), CONCAT(p.hobt_id, '')
      FROM sys.partitions p JOIN sys.indexes x ON x.object_id = p.object_id AND x.index_id = p.index_id
        JOIN sys.partition_schemes s ON s.data_space_id = x.data_space_id
      WHERE p.index_id <= 1
      """;

  private static final String ISOLATION_MODE = "snapshot.isolation.mode";
  private static final String ROW_VERSIONS =
      """
      SELECT CASE WHEN snapshot_isolation_state = 1 THEN 'snapshot'
        WHEN is_read_committed_snapshot_on = 1 THEN 'read_committed' ELSE '' END
      FROM sys.databases WHERE name = DB_NAME()
      """;
  private static final Problem NO_ROW_VERSIONS =
      new Problem(
          StandardErrorCode.SOURCE_MISCONFIGURED,
          "No table is copied, since the database keeps no row versions: writes would wait until the copy ends.",
          "Set ALLOW_SNAPSHOT_ISOLATION ON for the database. To let writes wait, set source.debezium.snapshot.isolation.mode to repeatable_read.");

  private final boolean userChoseIsolation;
  private final SharedConnection catalog;
  private final SharedConnection job;

  /** By a time up to which the job had read, the last LSN that the change tables then had. */
  private final NavigableMap<LocalDateTime, String> captured = new TreeMap<>();

  /** The mode that reads row versions; empty if there is none, or it is not yet known. */
  private volatile String isolation = "";

  private volatile Set<String> instances = Set.of();
  private Instant polled = Instant.EPOCH;
  private LocalDateTime lastEmptyScan = LocalDateTime.MIN;
  private LocalDateTime beforeEmptyScan = LocalDateTime.MIN;

  private record SourceColumn(
      TableName table,
      String tableId,
      String name,
      String id,
      @Nullable String instance,
      boolean captured,
      String version) {}

  SqlServerQueries(Map<String, String> settings, PluginConnections connections) {
    String use = "USE " + quoted(settings.getOrDefault("database.names", "").strip());
    // The connector reads row versions on a read-only replica.
    userChoseIsolation =
        settings.containsKey(ISOLATION_MODE)
            || settings.entrySet().stream()
                .anyMatch(one -> one.toString().matches("(?i).*applicationIntent=ReadOnly"));
    catalog = connections.shared(use);
    job = connections.shared(use);
  }

  @Override
  public boolean knowsLogEnd() {
    return true;
  }

  /** An offset's LSN has a fixed width, so its text sorts as it does. */
  @Override
  public Predicate<Map<String, ?>> mark() {
    LocalDateTime now = job.call("read the time", with -> time(with, "SELECT GETDATE()"));
    forgetAfter(now);
    lastLsnAfter(now);
    return offset -> {
      String lsn = lastLsnAfter(now);
      String sent = offset.get("commit_lsn") instanceof String text ? text.replace(":", "") : "";
      return lsn != null
          && (sent.matches("\\p{XDigit}+") ? sent : "").compareToIgnoreCase(lsn) >= 0;
    };
  }

  @Override
  public Optional<Map<TableName, String>> definitions() {
    Map<TableName, String> definitions = new HashMap<>();
    columns().forEach((table, columns) -> definitions.put(table, columns.toString()));
    return Optional.of(definitions);
  }

  @Override
  public Map<TableName, TableReview> review(Map<TableName, TableShape> tables, boolean capture) {
    Map<String, Map<String, String>> parts = new HashMap<>();
    Queries.RowReader<Boolean> reader =
        row ->
            parts
                    .computeIfAbsent(row.getString(1), id -> new HashMap<>())
                    .put(row.getString(2), row.getString(3))
                == null;
    Map<TableName, List<SourceColumn>> found = columns();
    catalog.call("list the capture instances", with -> Queries.list(with, PARTS, reader));
    Map<TableName, TableReview> reviews = new HashMap<>();
    Set<String> used = new HashSet<>();
    tables.forEach(
        (name, shape) -> {
          List<SourceColumn> columns = found.get(name);
          if (columns != null) {
            SourceColumn first = columns.get(0);
            TableReview review =
                review(shape, columns, parts.getOrDefault(first.tableId, new HashMap<>()));
            reviews.put(name, review);
            if (review.refusal() == null) {
              used.add(requireNonNull(first.instance));
            }
          }
        });
    instances = used;
    return reviews;
  }

  /** The connector's own default locks each row that it reads, until its snapshot ends. */
  @Override
  public Map<String, String> defaults() {
    return Map.of(ISOLATION_MODE, isolation.isEmpty() ? "read_committed" : isolation);
  }

  @Override
  public void requireCopyable() {
    if (!isCopyable()) {
      throw new ScanException(NO_ROW_VERSIONS, false);
    }
  }

  @Override
  public List<Finding> findings() {
    List<Finding> findings = new ArrayList<>();
    if (!isCopyable()) {
      findings.add(Finding.of(Finding.Severity.WARNING, NO_ROW_VERSIONS));
    }
    if (job.call("look at the capture job", SqlServerQueries::emptyScan).isEmpty()) {
      findings.add(
          Finding.warning(
              StandardErrorCode.SOURCE_PRIVILEGE_MISSING,
              "The user may not see the capture job's scans, so on a quiet database commits, copies and `run --once` wait for the next transaction.",
              "Grant it VIEW DATABASE STATE."));
    }
    return findings;
  }

  /** With neither row versions nor locks, a copy could meet a row twice. */
  private boolean isCopyable() {
    isolation = catalog.call("check the database", with -> Queries.text(with, ROW_VERSIONS));
    return userChoseIsolation || !isolation.isEmpty();
  }

  private static TableReview review(
      TableShape shape, List<SourceColumn> columns, Map<String, String> parts) {
    SourceColumn first = columns.get(0);
    if (first.instance == null) {
      return TableReview.refused(
          StandardErrorCode.TABLE_UNSUPPORTED,
          first.table,
          "it has no capture instance that the user may see",
          "Run sys.sp_cdc_enable_table for it, or exclude it.");
    }
    Map<String, String> ids = new HashMap<>();
    for (SourceColumn column : columns) {
      if (shape.columns().stream().anyMatch(sent -> sent.name().equals(column.name))) {
        if (!column.captured) {
          return TableReview.refused(
              StandardErrorCode.COLUMN_UNSUPPORTED,
              first.table,
              "its capture instance does not record column " + column.name,
              "Make a new capture instance. If the column is computed, put it in source.debezium.column.exclude.list.");
        }
        ids.put(column.name, column.id);
      }
    }
    parts.put("its object id", first.tableId);
    return new TableReview(new CatalogEntry(parts, ids), null, 0);
  }

  private Map<TableName, List<SourceColumn>> columns() {
    Queries.RowReader<SourceColumn> reader =
        row ->
            new SourceColumn(
                new TableName(row.getString(1), row.getString(2)),
                row.getString(3),
                row.getString(4),
                row.getString(5),
                row.getString(6),
                row.getInt(7) == 1,
                row.getString(8));
    return catalog.call("list the tables", with -> Queries.list(with, COLUMNS, reader)).stream()
        .collect(Collectors.groupingBy(SourceColumn::table));
  }

  /** The server's times are local, so they go back when summer time ends. */
  private synchronized void forgetAfter(LocalDateTime now) {
    captured.tailMap(now, false).clear();
    if (lastEmptyScan.isAfter(now)) {
      lastEmptyScan = LocalDateTime.MIN;
      beforeEmptyScan = LocalDateTime.MIN;
    }
  }

  /** Null until the job has read all that was committed by then. */
  private synchronized @Nullable String lastLsnAfter(LocalDateTime time) {
    if (captured.higherKey(time) == null && !Instant.now().isBefore(polled.plus(JOB_POLL))) {
      job.call("look at the capture job", this::pollJob);
      polled = Instant.now();
    }
    Map.Entry<LocalDateTime, String> first = captured.higherEntry(time);
    return first == null ? null : first.getValue();
  }

  /** A scan that found nothing began after the one before it had ended. */
  private boolean pollJob(Connection connection) throws SQLException {
    LocalDateTime scan = emptyScan(connection).orElse(LocalDateTime.MIN);
    if (scan.isAfter(lastEmptyScan)) {
      beforeEmptyScan = lastEmptyScan;
      lastEmptyScan = scan;
    }
    LocalDateTime through =
        Collections.max(List.of(beforeEmptyScan, time(connection, LAST_COMMIT)));
    if (captured.containsKey(through)) {
      return false;
    }
    // The connector's offset does not pass a transaction that changed none of its tables.
    String last = "";
    for (String instance : instances) {
      String sql = LAST_CHANGE + quoted(instance + "_CT");
      last = Collections.max(List.of(last, Queries.text(connection, sql)));
    }
    captured.put(through, last);
    if (captured.size() > KEPT_POLLS) {
      captured.pollFirstEntry();
    }
    return true;
  }

  /** Empty if the user may not ask. */
  private static Optional<LocalDateTime> emptyScan(Connection connection) throws SQLException {
    try {
      return Optional.of(time(connection, LAST_EMPTY_SCAN));
    } catch (SQLException e) {
      if (DENIED.contains(e.getErrorCode())) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private static LocalDateTime time(Connection connection, String sql) throws SQLException {
    Queries.RowReader<LocalDateTime> reader =
        row -> Objects.requireNonNullElse(row.getObject(1, LocalDateTime.class), LocalDateTime.MIN);
    return Queries.first(connection, sql, reader).orElse(LocalDateTime.MIN);
  }

  private static String quoted(String identifier) {
    return "[" + identifier.replace("]", "]]") + "]";
  }
}
