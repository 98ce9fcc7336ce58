package io.icewake.it.harness;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.SnapshotUtil;

/**
 * Reads a local warehouse, under the embedded or the Hadoop catalog, with Iceberg's generic reader.
 * Tables go by the source's name, {@code schema.table}. Every call sees the latest commit.
 */
public final class WarehouseReader {
  private final Path warehouse;
  private final HadoopTables loader = new HadoopTables(new Configuration(false));

  private Map<String, Table> loaded = Map.of();

  public WarehouseReader(Path warehouse) {
    this.warehouse = warehouse;
  }

  public Optional<Table> find(String sourceTable) {
    return tables().stream()
        .filter(table -> sourceTable.equals(table.properties().get("icewake.source-table")))
        .findFirst();
  }

  public Table table(String sourceTable) {
    return find(sourceTable)
        .orElseThrow(() -> new AssertionError(warehouse + " has no table for " + sourceTable));
  }

  /**
   * For polling: describes a table, and does so afresh only after a commit, or now and then for the
   * sake of a source that has changed. Reading all rows at every poll would starve the daemon.
   */
  public Supplier<String> watch(String sourceTable, Function<Table, String> description) {
    return new Supplier<>() {
      private Table seen;
      private String text;
      private int polls;

      @Override
      public String get() {
        Table table = find(sourceTable).orElse(null);
        if (table == null) {
          return "the table " + sourceTable;
        }
        if (table != seen || ++polls % 10 == 0) {
          seen = table;
          text = description.apply(table);
        }
        return text;
      }
    };
  }

  /** Every table, the product's own too. */
  public List<Table> tables() {
    try {
      return Files.exists(warehouse.resolve("catalog.db")) ? embeddedTables() : hadoopTables();
    } catch (IOException | SQLException e) {
      throw new IllegalStateException("Cannot list the tables of " + warehouse, e);
    }
  }

  public Rows rows(String sourceTable) {
    return rows(table(sourceTable));
  }

  public static Rows rows(Table table) {
    return read(IcebergGenerics.read(table), table.schema());
  }

  /** The rows of one snapshot, with the columns that it had. */
  public static Rows rows(Table table, Snapshot snapshot) {
    return read(
        IcebergGenerics.read(table).useSnapshot(snapshot.snapshotId()),
        SnapshotUtil.schemaFor(table, snapshot.snapshotId()));
  }

  /** The snapshots of the main branch, oldest first. */
  public static List<Snapshot> history(Table table) {
    List<Snapshot> snapshots = new ArrayList<>();
    SnapshotUtil.currentAncestors(table).forEach(snapshots::add);
    Collections.reverse(snapshots);
    return snapshots;
  }

  /** Adds up a figure of the snapshot summaries, such as {@code added-position-deletes}. */
  public static long total(Table table, String figure) {
    return history(table).stream()
        .mapToLong(snapshot -> Long.parseLong(snapshot.summary().getOrDefault(figure, "0")))
        .sum();
  }

  private static Rows read(IcebergGenerics.ScanBuilder scan, Schema schema) {
    List<String> columns = schema.columns().stream().map(Types.NestedField::name).toList();
    List<List<Object>> rows = new ArrayList<>();
    try (CloseableIterable<Record> records = scan.build()) {
      records.forEach(record -> rows.add(columns.stream().map(record::getField).toList()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Rows.of(columns, rows);
  }

  /** Asks SQLite itself, since Iceberg's JDBC catalog would create what it finds missing. */
  private synchronized List<Table> embeddedTables() throws SQLException {
    String url = "jdbc:sqlite:" + warehouse.resolve("catalog.db") + "?busy_timeout=30000";
    List<String> locations = new ArrayList<>();
    try (Connection catalog = DriverManager.getConnection(url);
        Statement statement = catalog.createStatement()) {
      if (statement.executeQuery("pragma table_info(iceberg_tables)").next()) {
        ResultSet result = statement.executeQuery("select metadata_location from iceberg_tables");
        while (result.next()) {
          locations.add(result.getString(1));
        }
      }
    }
    Map<String, Table> current = new LinkedHashMap<>();
    for (String location : locations) {
      current.put(
          location, loaded.containsKey(location) ? loaded.get(location) : loader.load(location));
    }
    loaded = current;
    return List.copyOf(current.values());
  }

  private List<Table> hadoopTables() throws IOException {
    List<Table> tables = new ArrayList<>();
    for (Path namespace : folders(warehouse)) {
      for (Path table : folders(namespace)) {
        if (Files.exists(table.resolve("metadata/version-hint.text"))) {
          tables.add(loader.load("file:" + table));
        }
      }
    }
    return tables;
  }

  private static List<Path> folders(Path parent) throws IOException {
    if (!Files.isDirectory(parent)) {
      return List.of();
    }
    try (Stream<Path> children = Files.list(parent)) {
      return children.filter(Files::isDirectory).toList();
    }
  }
}
