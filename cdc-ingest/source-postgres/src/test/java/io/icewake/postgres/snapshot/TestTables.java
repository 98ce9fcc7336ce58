package io.icewake.postgres.snapshot;

import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.postgres.audit.PostgresSliceReader;
import io.icewake.postgres.audit.SliceTransactions;
import io.icewake.postgres.catalog.IncludedTables;
import io.icewake.postgres.catalog.PostgresCatalog;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.source.LogPosition;
import io.icewake.source.SliceReader;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.testing.Database;
import io.icewake.testing.Tools;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A database's catalog and views, with no log reader. Its publication is named {@code pub}. */
public final class TestTables implements AutoCloseable {
  public static final TableName T = new TableName("public", "t");
  static final int THREADS = 3;

  private final PostgresConnections connections;
  private final Connection connection;
  private final PostgresCatalog catalog;
  private final CopyContext copies;
  private final SliceTransactions slices;

  public TestTables(Database database) {
    this(database.url(), "");
  }

  /** Takes more YAML, which continues the {@code source} section if it is indented. */
  public TestTables(String url, String more) {
    String yaml =
        "target: {warehouse: w}\nsource:\n  url: '%s'\n  publication: pub\n  copy-threads: %s\n%s"
            .formatted(url, THREADS, more);
    Settings settings = SettingsFile.parse(yaml, Path.of("."), Map.of(), 1L << 32);
    connections = new PostgresConnections(settings.source().url(), Map.of());
    connection = connections.open();
    catalog = new PostgresCatalog(settings);
    copies = new CopyContext(settings, connections, catalog);
    slices = new SliceTransactions(copies);
  }

  /** Has the session settings of every connection that the product opens. */
  public Connection connection() {
    return connection;
  }

  public IncludedTables survey() {
    try {
      return catalog.describeIncluded(connection);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  public int highestColumn(long oid) {
    try {
      return PostgresCatalog.highestColumn(connection, oid);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  public boolean isCreatedSince(long partition, long xid) {
    try {
      return PostgresCatalog.isCreatedSince(connection, partition, xid);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  public Optional<SourceTable> describe(long oid) {
    try {
      return catalog.describe(connection, oid);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  PostgresSnapshot newView() {
    return new PostgresSnapshot(copies);
  }

  /** Reads {@link #T} as it is described now. */
  public SliceReader sliceReader() {
    return sliceReader(survey().described().get(T).table());
  }

  public SliceReader sliceReader(SourceTable table) {
    return new PostgresSliceReader(table, slices);
  }

  public SourceSnapshot openView() {
    PostgresSnapshot view = newView();
    view.open(TestTables::position);
    return view;
  }

  /** Not every build of the server has ICU's collations. */
  public static void requireIcu(Database database) {
    if (database.query("select from pg_collation where collname = 'und-x-icu'").isEmpty()) {
      throw Tools.missing("PostgreSQL with ICU");
    }
  }

  static LogPosition position(long lsn) {
    return new WalPosition(1, 1, 1, lsn, 0);
  }

  public static List<List<Object>> rows(SourceSnapshot.Scan scan) {
    return rows(scan.chunks());
  }

  public static List<List<Object>> rows(List<SourceSnapshot.Chunk> chunks) {
    List<List<Object>> rows = new ArrayList<>();
    chunks.forEach(chunk -> chunk.read(row -> rows.add(Arrays.asList(row))));
    return rows;
  }

  /** The rows of {@link #T} as they are now. */
  public List<List<Object>> copy() {
    return copy(null);
  }

  /** The same, in the types of a mirror. */
  public List<List<Object>> copy(SourceTable stored) {
    try (SourceSnapshot snapshot = openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      scan.chooseTypes(new SourceSnapshot.ScanTarget(stored, Set.of(), false, false));
      return rows(scan);
    }
  }

  @Override
  public void close() {
    connections.close();
  }
}
