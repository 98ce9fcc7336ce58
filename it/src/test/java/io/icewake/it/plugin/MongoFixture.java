package io.icewake.it.plugin;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.catalog.Catalogs;
import io.icewake.config.SettingsFile;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.io.CloseableIterable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A MongoDB server for one test class, and the ways to change it and compare it with a mirror. */
abstract class MongoFixture {
  static MongoServer server;

  @RegisterExtension final TestHarness harness = new TestHarness();

  @BeforeAll
  static void startServer(@TempDir Path folder) throws Exception {
    server = new MongoServer(folder);
  }

  @AfterAll
  static void stopServer() throws Exception {
    if (server != null) {
      server.close();
    }
  }

  /** Spoils a mirror behind icewake's back. */
  static void appendItsFileAgain(Product product, TableIdentifier name) throws IOException {
    Catalog catalog =
        Catalogs.open(SettingsFile.read(product.settingsFile(), Map.of(), 1L << 32).target());
    Table table = catalog.loadTable(name);
    try (CloseableIterable<FileScanTask> files = table.newScan().planFiles()) {
      table.newAppend().appendFile(files.iterator().next().file()).commit();
    } finally {
      Catalogs.close(catalog);
    }
  }

  Product product(String database, Map<String, String> more) {
    Map<String, String> settings = new HashMap<>(more);
    settings.put("mongodb.connection.string", server.reader(database));
    settings.put("capture.scope", "database");
    settings.put("capture.target", database);
    return Plugins.use(harness.product(), database, "mongodb", settings);
  }

  static void awaitEqual(Command daemon, Product product, String database, String... collections) {
    for (String collection : collections) {
      try {
        daemon.await(collection, () -> difference(product, database, collection).isEmpty());
      } catch (AssertionError e) {
        throw new AssertionError(difference(product, database, collection), e);
      }
    }
  }

  /** By the text of each document, so that types and the order of fields count. */
  static String difference(Product product, String database, String collection) {
    List<String> wanted =
        server.documents(database, collection).stream().map(JsonNode::toString).sorted().toList();
    List<String> found =
        product
            .mirror()
            .find(database + "." + collection)
            .map(
                table ->
                    WarehouseReader.rows(table).column("document").stream()
                        .map(json -> server.parse(json).toString())
                        .sorted()
                        .toList())
            .orElse(null);
    return wanted.equals(found) ? "" : "The source has " + wanted + "\nThe mirror has " + found;
  }

  static List<String> documents(Product product, String table) {
    return product.mirror().rows(table).column("document");
  }

  static void keepSnapshots(int seconds) {
    server.run("admin", "{setParameter: 1, minSnapshotHistoryWindowInSeconds: " + seconds + "}");
  }

  static IntStream numbers(Rows rows, String field) {
    return rows.column("document").stream()
        .mapToInt(json -> server.parse(json).path(field).path("$numberInt").asInt());
  }

  static long failPoint(String name, String mode, String data) {
    return server
        .run("admin", "{configureFailPoint: '%s', mode: %s, data: %s}".formatted(name, mode, data))
        .path("count")
        .elements()
        .next()
        .asLong();
  }

  static void insert(String database, String collection, Stream<String> documents) {
    server.run(
        database,
        "{insert: '%s', documents: [%s]}".formatted(collection, documents.collect(joining(","))));
  }

  static void update(String database, String collection, String id, String change) {
    assertThat(server.run(database, updating(collection, id, change)).at("/n/$numberInt").asInt())
        .isOne();
  }

  static String updating(String collection, String id, String change) {
    return "{update: '%s', updates: [{q: {_id: %s}, u: %s}]}".formatted(collection, id, change);
  }

  static void delete(String database, String collection, String id) {
    server.run(
        database, "{delete: '%s', deletes: [{q: {_id: %s}, limit: 1}]}".formatted(collection, id));
  }
}
