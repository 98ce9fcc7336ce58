package io.icewake.cli;

import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import java.nio.file.Path;
import picocli.CommandLine.Option;

/** The {@code --config} option, and the settings behind it. */
final class ConfigOption {
  @Option(
      names = {"-c", "--config"},
      paramLabel = "FILE",
      description = "The settings file (default: icewake.yaml).")
  private Path file = Path.of("icewake.yaml");

  Path file() {
    return file;
  }

  Settings read() {
    return SettingsFile.read(file, System.getenv(), Runtime.getRuntime().maxMemory());
  }
}
