package io.icewake.launch;

import io.icewake.config.Settings;
import io.icewake.failure.SetupException;
import io.icewake.pipeline.Runner;
import io.icewake.pipeline.Surroundings;
import io.icewake.pipeline.ThreadWorkers;
import io.icewake.postgres.PostgresSource;
import io.icewake.source.Source;
import java.time.Clock;
import org.apache.iceberg.catalog.Catalog;

/** The one place that knows which sources there are. */
public final class Launch {
  private Launch() {}

  /** The source that the settings name, not yet connected. */
  public static Source source(Settings settings) {
    return switch (settings.source().url().kind()) {
      case POSTGRESQL -> new PostgresSource(settings);
      case MYSQL, MARIADB ->
          throw new SetupException(
              "MySQL and MariaDB are not supported yet. Set source.url to a postgresql:// URL.");
    };
  }

  public static Runner runner(Settings settings, Catalog catalog) {
    return new Runner(
        new Surroundings(
            settings, catalog, () -> source(settings), ThreadWorkers::new, Clock.systemUTC()));
  }
}
