package io.icewake.cli;

import io.icewake.readers.QueryEngine;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code icewake reader-config}. */
@Command(
    name = "reader-config",
    description = "Prints the settings with which an engine reads these tables. Prints no secret.",
    footer = "%nExample:%n  icewake reader-config trino > etc/catalog/icewake.properties")
@SuppressWarnings("NullAway.Init") // Set by picocli.
final class ReaderConfigCommand extends SettingsCommand {

  @Parameters(paramLabel = "ENGINE", description = "spark, trino or pyiceberg.")
  private QueryEngine engine;

  @Option(
      names = "--url",
      paramLabel = "URL",
      description = "Read through icewake's HTTP port, which the engine reaches at this address.")
  private @Nullable String url;

  @Override
  public Integer call() {
    engine.lines(config.read(), Optional.ofNullable(url)).forEach(System.out::println);
    return ExitCode.DONE;
  }
}
