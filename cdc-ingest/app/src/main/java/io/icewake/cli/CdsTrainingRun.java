package io.icewake.cli;

import io.icewake.apply.Inbox;
import io.icewake.apply.WriterSettings;
import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.index.TableIndex;
import io.icewake.launch.PipelineFactory;
import io.icewake.pipeline.PipelineRunner;
import io.icewake.rows.TableRules;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import io.icewake.state.StateTable;
import io.icewake.writer.Column;
import io.icewake.writer.Load;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableWriter;
import io.icewake.writer.table.TableWriters;
import java.io.IOException;
import java.math.BigDecimal;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.sql.Driver;
import java.sql.DriverManager;
import java.time.Clock;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Loads the classes that a start needs, with no database, so that the launcher can have the JVM
 * save them in a class-data archive. Its one argument is an empty folder to write to.
 */
public final class CdsTrainingRun {
  private static final String SETTINGS =
      "{source: {url: 'postgresql://user@localhost/db'}, target: {warehouse: .}}";
  private static final TableShape SHAPE =
      new TableShape(
          List.of(
              new Column(1, "id", Types.LongType.get()),
              new Column(2, "name", Types.StringType.get()),
              new Column(3, "price", Types.DecimalType.of(9, 2))),
          List.of(0));

  private CdsTrainingRun() {}

  public static void main(String[] arguments) throws IOException, URISyntaxException {
    Main.commands().parseArgs("run", "--once");
    Settings settings = SettingsFile.parse(SETTINGS, Path.of(arguments[0]), Map.of(), 1L << 30);
    Source source = PipelineFactory.source(settings);
    source.close();
    Catalog catalog = Catalogs.open(settings.target());
    new StateTable(catalog, settings.name()).update(state -> state);
    new StateTable(catalog, settings.name()).read();
    write(settings, catalog);
    List<Class<?>> modules =
        List.of(
            Main.class,
            PipelineRunner.class,
            Inbox.class,
            Source.class,
            source.getClass(),
            TableWriter.class,
            TableIndex.class);
    for (Class<?> member : modules) {
      loadJarOf(member);
    }
    for (Driver driver : Collections.list(DriverManager.getDrivers())) {
      loadJarOf(driver.getClass());
    }
  }

  private static void write(Settings settings, Catalog catalog) {
    TableWriters writers = WriterSettings.writers(settings, catalog, 1, Clock.systemUTC());
    TableRules rules = new TableRules(settings, new TableName("public", "items"));
    try (TableWriter writer = writers.open(rules.identifier(), rules.options())) {
      Load load = writer.load(SHAPE, Instant.now());
      try (Load.Part part = load.part(1 << 20)) {
        part.add(row(1));
        part.add(row(2));
        part.finish();
      }
      load.finish();
      writer.commit("0", Map.of());
    }
    for (long id = 1; id <= 2; id++) {
      try (TableWriter writer = writers.open(rules.identifier(), rules.options())) {
        writer.reshape(SHAPE);
        writer.apply(new RowChange.Update(null, row(id)), 0);
        writer.commit(Long.toString(id), Map.of());
      }
    }
  }

  private static @Nullable Object[] row(long id) {
    return new Object[] {id, "item", BigDecimal.valueOf(id, 2)};
  }

  private static void loadJarOf(Class<?> member) throws IOException, URISyntaxException {
    Path file = Path.of(member.getProtectionDomain().getCodeSource().getLocation().toURI());
    try (JarFile jar = new JarFile(file.toFile())) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        if (entry.getName().endsWith(".class")) {
          load(entry.getName().replaceFirst("\\.class$", "").replace('/', '.'));
        }
      }
    }
  }

  private static void load(String name) {
    try {
      Class.forName(name, false, CdsTrainingRun.class.getClassLoader());
    } catch (ClassNotFoundException | LinkageError ignored) {
      // It is for another platform, or needs an optional library.
    }
  }
}
