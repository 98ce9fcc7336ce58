package io.icewake.it.plugin;

import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.it.harness.Product;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.testing.Tools;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.iceberg.catalog.Catalog;

/** The plug-ins that bin/test unpacks. */
final class Plugins {
  private Plugins() {}

  static Path folder(String connector) {
    Path folder = Tools.folder("plugin-" + connector).resolve("debezium-connector-" + connector);
    if (!Files.isDirectory(folder)) {
      throw Tools.missing("Debezium's plug-in " + connector);
    }
    return folder;
  }

  static PipelineState state(Product product) {
    return changeState(product, UnaryOperator.identity());
  }

  /** Leaves the tables ahead of the checkpoint, as a kill between their commits and its does. */
  static void rewind(Product product, PipelineState earlier) {
    changeState(product, present -> earlier.withOwner(present.epoch(), null));
  }

  private static PipelineState changeState(Product product, UnaryOperator<PipelineState> change) {
    Settings settings = SettingsFile.read(product.settingsFile(), Map.of(), 1L << 32);
    Catalog catalog = Catalogs.open(settings.target());
    try {
      return new StateTable(catalog, settings.name()).update(change);
    } finally {
      Catalogs.close(catalog);
    }
  }

  /** Replaces the pipeline's whole {@code source} section. */
  static Product use(Product product, String name, String connector, Map<String, String> settings) {
    return product
        .set("name", name)
        .set("source", Map.of("plugin", folder(connector).toString(), "debezium", settings));
  }
}
