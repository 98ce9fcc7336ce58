package io.icewake.cli;

import static io.icewake.app.AppErrorCode.INVALID_ARGUMENT;
import static io.icewake.app.AppErrorCode.NOT_CONFIRMED;
import static io.icewake.app.AppErrorCode.OUTPUT_FAILED;
import static io.icewake.app.AppErrorCode.invalidArgument;

import io.icewake.check.TableChecks;
import io.icewake.config.ConnectorUrl;
import io.icewake.config.DatabaseUrl;
import io.icewake.config.InvalidValueException;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.config.SourceReader;
import io.icewake.failure.SetupException;
import io.icewake.launch.PipelineFactory;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.Source;
import io.icewake.text.ShellQuoting;
import io.icewake.writer.files.LocalFileIO;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code icewake init}. */
@Command(
    name = "init",
    description = "Looks at a database, and writes a settings file for it.",
    footer = {
      "%nExamples:",
      "  export DB_PASSWORD=...",
      "  icewake init postgresql://cdc@db:5432/shop",
      "  icewake init mysql://cdc@db:3306/shop --reader debezium",
      "  icewake init 'mongodb://cdc@db1,db2,db3/shop?replicaSet=rs0'",
      "  icewake init 'sqlserver://db:1433;databaseName=shop;user=cdc'",
      "  icewake init 'oracle://c##cdc@db:1521/ORCLCDB?pdb=SHOP'",
      "%nThe last three need Debezium's connector. If it is missing, init says what to get and where to put it."
    })
@SuppressWarnings("NullAway.Init") // Set by picocli.
final class InitCommand extends SettingsCommand {

  @Parameters(
      paramLabel = "URL",
      description = "The database. The password may be in it, or in DB_PASSWORD; it is not stored.")
  private String url;

  @Option(
      names = "--warehouse",
      paramLabel = "FOLDER",
      description = "Where the tables go, relative to the file (default: ./warehouse).")
  private String warehouse = "./warehouse";

  @Option(
      names = "--reader",
      paramLabel = "READER",
      description =
          "What reads the log of PostgreSQL, MySQL or MariaDB: native (default) or debezium.")
  private @Nullable SourceReader reader;

  @Option(names = "--force", description = "Replace the file if it exists.")
  private boolean force;

  @Override
  public Integer call() {
    Path file = config.file();
    if (!force && Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
      throw exists(file);
    }
    if (!LocalFileIO.isLocal(warehouse)) {
      throw invalidArgument(
          "--warehouse takes a folder.",
          "For an object store, leave it out, and then set target.warehouse and target.catalog in the file.");
    }
    DatabaseUrl database = parse(url);
    if (reader == SourceReader.NATIVE && database instanceof ConnectorUrl other) {
      throw invalidArgument(
          "--reader cannot be native, since only Debezium's connector reads %s."
              .formatted(other.connector().product()),
          "Leave it out.");
    }
    StarterFile starter =
        new StarterFile(
            database, reader == null ? SourceReader.NATIVE : reader, warehouse, System.getenv());
    Settings settings =
        SettingsFile.parse(
            starter.draft(),
            file.toAbsolutePath().resolveSibling("."),
            starter.environment(),
            Runtime.getRuntime().maxMemory());
    LogConfigurator.hideSecrets(settings.source());
    DiscoveredTables discovered;
    try (Source source = PipelineFactory.source(settings)) {
      discovered = TableChecks.review(settings, source.inspect(), Set.of());
    }
    write(file, starter.text(settings.name(), discovered));
    Terminal.println(
        "Wrote %s for %s: %s to mirror, %d left out."
            .formatted(
                file,
                settings.source().location(),
                starter.count(discovered),
                discovered.leftOut().size()));
    discovered.findings().stream()
        .filter(finding -> finding.severity() == Finding.Severity.ERROR)
        .forEach(finding -> Terminal.println("The source is not ready: " + finding.advice()));
    Terminal.println("Next:");
    for (String variable : starter.variablesToSet()) {
      Terminal.println("  export " + variable + "=...  # the file holds no secret");
    }
    String option =
        file.equals(Path.of("icewake.yaml")) ? "" : " --config " + ShellQuoting.word(file);
    Terminal.println("  icewake check" + option);
    Terminal.println("  icewake run" + option);
    return ExitCode.DONE;
  }

  private static DatabaseUrl parse(String url) {
    try {
      return DatabaseUrl.parse(url);
    } catch (InvalidValueException e) {
      throw new SetupException(INVALID_ARGUMENT, e.complaint(), e.fix(), e);
    }
  }

  private void write(Path file, String text) {
    try {
      if (force) {
        Files.writeString(file, text);
      } else {
        Files.writeString(file, text, StandardOpenOption.CREATE_NEW);
      }
    } catch (FileAlreadyExistsException e) {
      throw exists(file);
    } catch (IOException e) {
      throw new SetupException(
          OUTPUT_FAILED,
          "%s cannot be written (%s).".formatted(file, e.getClass().getSimpleName()),
          "Name a file in a folder that this user can write with --config.",
          e);
    }
  }

  private static SetupException exists(Path file) {
    return new SetupException(
        NOT_CONFIRMED,
        file + " exists already.",
        "Name another file with --config, or replace it with --force.");
  }
}
