package io.icewake.mysql;

import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.catalog.MysqlCatalog;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.position.DeletedDomains;
import io.icewake.mysql.snapshot.MysqlSnapshot;
import io.icewake.mysql.types.MysqlCharsets;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.TableName;
import io.icewake.testing.MysqlDatabase;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Scans the table {@code t} of a database, each time in a new snapshot. */
final class SnapshotFixture implements AutoCloseable {
  private final MysqlConnections connections;
  private final MysqlSnapshot.Context context;
  private final TableName table;

  /** Takes more settings of the source, and the table's rule, as YAML. */
  SnapshotFixture(MysqlDatabase database, String source, String rule) {
    table = new TableName(database.name(), "t");
    String yaml =
        "{source: {url: '%s', copy-threads: 2, %s}, target: {warehouse: .}, hash-secret: a-long-text-that-only-this-test-uses, tables: {'*.t': {%s}}}"
            .formatted(database.url(), source, rule);
    Settings settings = SettingsFile.parse(yaml, Path.of("."), Map.of(), 1L << 30);
    connections = new MysqlConnections(settings.source().url());
    SharedConnection shared = new SharedConnection(connections::open, connections::failure);
    CapturedTables tables = new CapturedTables(connections::server, database.name(), any -> true);
    BinlogClient log =
        BinlogClient.of(
            connections, shared, new MysqlCharsets(shared), tables, new DeletedDomains());
    context =
        new MysqlSnapshot.Context(
            log, new MysqlCatalog(settings, tables), settings, ConcurrentHashMap.newKeySet());
  }

  <T> T scan(Function<SourceSnapshot.Scan, T> work) {
    try (SourceSnapshot snapshot = MysqlSnapshot.open(context);
        SourceSnapshot.Scan scan = snapshot.scan(table)) {
      return work.apply(scan);
    }
  }

  @Override
  public void close() {
    connections.close();
  }
}
