package io.icewake.it.harness;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.testing.Database;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.catalog.Catalog;

/** One pipeline of the packaged product: a settings file and a warehouse in a folder of its own. */
public final class Product {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final TestHarness harness;
  private final Database source;
  private final Path folder;
  private final WarehouseReader mirror;
  private final ObjectNode settings = JSON.createObjectNode();
  private final Map<String, String> environment = new HashMap<>();
  private Path launcher = TestHarness.launcher();

  Product(TestHarness harness, Database source, Path folder) {
    this.harness = harness;
    this.source = source;
    this.folder = folder;
    this.mirror = new WarehouseReader(warehouse());
    if (source != null) {
      set("source.url", source.url());
    }
    set("target.warehouse", warehouse().toString());
    set("commit.interval", "1s");
    set("http.listen", "off");
    // Every daemon is audited, and the harness fails a test in which that repairs a row.
    set("audit.every", "5s");
    set("audit.duty", "5%");
  }

  /** Changes a setting, such as {@code index.deletes}, for the commands that start from now on. */
  public Product set(String path, Object value) {
    return set(List.of(path.split("\\.")), value);
  }

  /** Changes a setting under {@code tables}. */
  public Product setForTable(String table, String key, Object value) {
    return set(List.of("tables", table, key), value);
  }

  private Product set(List<String> path, Object value) {
    ObjectNode parent = settings;
    for (String key : path.subList(0, path.size() - 1)) {
      parent = parent.withObjectProperty(key);
    }
    parent.set(path.get(path.size() - 1), JSON.valueToTree(value));
    return this;
  }

  public Product environment(String name, String value) {
    environment.put(name, value);
    return this;
  }

  /** Runs another copy of the product from now on. */
  public Product launcher(Path other) {
    launcher = other;
    return this;
  }

  /** Starts any command with these settings, and does not wait for it. */
  public Command command(String... arguments) {
    List<String> words = new ArrayList<>(List.of(launcher.toString()));
    words.addAll(List.of(arguments));
    words.addAll(List.of("--config", settingsFile().toString()));
    ProcessBuilder builder = new ProcessBuilder(words).directory(folder.toFile());
    builder.environment().putAll(environment);
    return harness.start(builder);
  }

  /** Starts the daemon. */
  public Command start() {
    return command("run");
  }

  /** Runs {@code run --once}, which must exit 0. */
  public Command runOnce() {
    return command("run", "--once").assertExit(0);
  }

  /** Waits until the daemon has made each of these tables equal to the source. */
  public void awaitMirrored(Command daemon, String... tables) {
    for (String table : tables) {
      daemon.awaitNothingLeft(
          mirror.watch(
              table, found -> Comparison.difference(source, table, WarehouseReader.rows(found))));
    }
  }

  public void assertMirrored(String... tables) {
    for (String table : tables) {
      Comparison.assertSameRows(source, table, mirror.rows(table));
    }
  }

  /**
   * Writes the settings as they are now. The file is replaced whole, for a command that reads it.
   */
  public Path settingsFile() {
    try {
      Path draft = Files.writeString(folder.resolve("draft.yaml"), settings.toPrettyString());
      return Files.move(draft, folder.resolve("icewake.yaml"), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public WarehouseReader mirror() {
    return mirror;
  }

  /** Real Spark on the embedded catalog, which is its default one and is named {@code icewake}. */
  public QueryEngine.Session spark() {
    return QueryEngine.spark().onEmbeddedCatalog(warehouse());
  }

  /** Real Trino, with the embedded catalog as its default one. */
  public QueryEngine.Session trino() {
    return QueryEngine.trino().onEmbeddedCatalog(warehouse());
  }

  public Path warehouse() {
    return folder.resolve("warehouse");
  }

  /** The pipeline's state, as its last checkpoint stored it. */
  public PipelineState storedState() {
    Settings read = SettingsFile.read(settingsFile(), environment, 1L << 32);
    Catalog catalog = Catalogs.open(read.target());
    try {
      return new StateTable(catalog, read.name()).read();
    } finally {
      Catalogs.close(catalog);
    }
  }
}
