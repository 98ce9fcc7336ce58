package io.icewake.launch;

import io.icewake.concurrent.ThreadWorkers;
import io.icewake.config.PluginFolder;
import io.icewake.config.Settings;
import io.icewake.mysql.MysqlSource;
import io.icewake.pipeline.PipelineContext;
import io.icewake.pipeline.PipelineRunner;
import io.icewake.plugin.PluginSource;
import io.icewake.postgres.PostgresSource;
import io.icewake.source.Source;
import java.time.Clock;
import java.util.function.Function;
import org.apache.iceberg.catalog.Catalog;

/** The one place that knows which sources there are. */
public final class PipelineFactory {
  private PipelineFactory() {}

  /** The source that the settings name, not yet connected. */
  public static Source source(Settings settings) {
    return sources(settings).apply(settings);
  }

  private static Function<Settings, Source> sources(Settings settings) {
    return settings.source().location() instanceof PluginFolder folder
        ? PluginSource.sources(settings, folder)
        : PipelineFactory::database;
  }

  private static Source database(Settings settings) {
    return switch (settings.source().url().kind()) {
      case POSTGRESQL -> new PostgresSource(settings);
      case MYSQL, MARIADB -> new MysqlSource(settings);
    };
  }

  public static PipelineRunner runner(Settings settings, Catalog catalog) {
    return new PipelineRunner(
        new PipelineContext(
            settings, catalog, sources(settings), ThreadWorkers::new, Clock.systemUTC()));
  }
}
