package io.icewake.cli;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.config.FeedSettings;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.config.TargetSettings;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --config} option, and the settings behind it. */
final class ConfigOption {
  @Option(
      names = {"-c", "--config"},
      paramLabel = "FILE",
      description = "The settings file (default: icewake.yaml).")
  private Path file = Path.of("icewake.yaml");

  private @Nullable TargetSettings target;

  Path file() {
    return file;
  }

  Settings read() {
    Settings settings = SettingsFile.read(file, System.getenv(), Runtime.getRuntime().maxMemory());
    target = settings.target();
    if (!settings.source().debezium().isEmpty()) {
      LogConfigurator.hideSecrets(settings.source());
    }
    return settings;
  }

  FeedSettings readForFeed() {
    FeedSettings settings = SettingsFile.readForFeed(file, System.getenv());
    target = settings.target();
    return settings;
  }

  /** A message without the catalog's credentials, if the settings have been read. */
  String mask(String message) {
    return target == null ? message : CatalogSecrets.mask(message, target);
  }
}
