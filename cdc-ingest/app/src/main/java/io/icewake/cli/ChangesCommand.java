package io.icewake.cli;

import static io.icewake.app.AppErrorCode.INVALID_ARGUMENT;
import static io.icewake.app.AppErrorCode.OUTPUT_FAILED;

import io.icewake.catalog.Catalogs;
import io.icewake.changes.ChangeExporter;
import io.icewake.changes.ChangeOutput;
import io.icewake.changes.ExportRequest;
import io.icewake.changes.JsonLinesOutput;
import io.icewake.changes.OutputException;
import io.icewake.changes.ParquetFileOutput;
import io.icewake.changes.PointParser;
import io.icewake.changes.RangePolicy;
import io.icewake.changes.RowStream;
import io.icewake.config.FeedSettings;
import io.icewake.failure.Failures;
import io.icewake.failure.OutageException;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.FeedException;
import io.icewake.writer.feed.Point;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code icewake changes}. */
@Command(
    name = "changes",
    description = "Prints what changed in a table, as JSON lines. Needs no source and no daemon.",
    sortOptions = false,
    footer = {
      "%nA POINT is a snapshot id, a tag, a time such as 2026-03-01T12:00:00Z, or one of",
      "start, oldest and latest. `icewake consumers` lists and drops consumers.",
      "%nExamples:",
      "  icewake changes public.orders --from 2026-03-01T00:00:00Z --net",
      "  icewake changes public.orders --consumer search --follow"
    })
@SuppressWarnings("NullAway.Init") // Set by picocli.
final class ChangesCommand extends SettingsCommand {
  private static final long MOST_MEMORY = 256 << 20;

  private enum Format {
    JSON,
    PARQUET
  }

  @Parameters(paramLabel = "TABLE", description = "A source table, as schema.table.")
  private String table;

  @Option(
      names = "--from",
      paramLabel = "POINT",
      description = "Begin just after this (default: the consumer's place, or start).")
  private @Nullable String from;

  @Option(names = "--to", paramLabel = "POINT", description = "End with this (default: latest).")
  private @Nullable String to;

  @Option(names = "--net", description = "Give one difference, and not each commit.")
  private boolean net;

  @Option(
      names = "--stream",
      paramLabel = "ROWS",
      description =
          "changes (default); the rows inserted, or deleted; or all, the whole table at the end.")
  private RowStream stream = RowStream.CHANGES;

  @Option(
      names = "--consumer",
      paramLabel = "NAME",
      description = "Resume where this consumer last finished. A new one gets the whole table.")
  private @Nullable String consumer;

  @Option(names = "--follow", description = "Wait for new commits, until stopped.")
  private boolean follow;

  @Option(names = "--format", paramLabel = "FORMAT", description = "json (default) or parquet.")
  private Format format = Format.JSON;

  @Option(
      names = {"-o", "--output"},
      paramLabel = "FOLDER",
      description = "Where Parquet files go. Their paths are printed.")
  private @Nullable String output;

  @Override
  public Integer call() {
    checkOptions();
    FeedSettings settings = config.readForFeed();
    Catalog catalog = TableArguments.existingCatalog(settings);
    try {
      deliver(settings, catalog);
    } catch (FeedException e) {
      throw new SetupException(withAdvice(Failures.problem(e), e.reason()), e);
    } catch (OutputException e) {
      if (consumer != null || !e.isClosedPipe()) {
        throw new OutageException(OUTPUT_FAILED, Failures.describe(e), "", e);
      }
    } finally {
      Catalogs.close(catalog);
    }
    return ExitCode.DONE;
  }

  private void deliver(FeedSettings settings, Catalog catalog) {
    Table found = TableArguments.load(table, settings, catalog);
    RangePolicy policy = new RangePolicy(settings, catalog, found);
    ChangeFeed feed =
        new ChangeFeed(found, Math.min(MOST_MEMORY, Runtime.getRuntime().maxMemory() / 6));
    PointParser points =
        new PointParser(
            found.refs().keySet(), id -> found.snapshot(id) != null, ZoneId.systemDefault());
    ExportRequest request =
        new ExportRequest(
            from == null ? null : points.parse("--from", from),
            to == null ? Point.Edge.LATEST : points.parse("--to", to),
            net,
            stream,
            consumer,
            follow);
    ChangeOutput target =
        output == null
            ? JsonLinesOutput.onStandardOutput()
            : new ParquetFileOutput(
                Path.of(output), table, file -> Terminal.println(file.toString()));
    ChangeExporter exporter = new ChangeExporter(settings, feed, request, policy, target);
    // Any other run that a signal cuts short must not exit with 0.
    if (follow) {
      SignalHandler.onSignal(exporter::stop);
    }
    exporter.run();
  }

  private void checkOptions() {
    List<Problem> problems = new ArrayList<>();
    BiConsumer<String, String> refuse =
        (cause, fix) -> problems.add(new Problem(INVALID_ARGUMENT, cause, fix));
    if (follow && to != null) {
      refuse.accept("--follow has no end.", "Leave out --to or --follow.");
    }
    if (follow && stream == RowStream.ALL) {
      refuse.accept(
          "--stream all gives the table once.",
          "For the table and then its changes, use --follow with a new --consumer.");
    }
    if (format == Format.PARQUET && output == null) {
      refuse.accept("--format parquet writes files.", "Give a folder with --output.");
    }
    if (format == Format.JSON && output != null) {
      refuse.accept(
          "--output is for --format parquet.", "JSON goes to standard output; redirect that.");
    }
    if (output != null && (output.isEmpty() || output.matches("(?s)[A-Za-z][\\w+.-]+:/.*"))) {
      refuse.accept("--output must be the path of a folder on this machine.", "");
    }
    if (!problems.isEmpty()) {
      throw SetupException.of(problems);
    }
  }

  private Problem withAdvice(Problem problem, FeedException.Reason reason) {
    return switch (reason) {
      case BROKEN_RANGE ->
          problem.then(
              "--net gives the exact difference between the two ends, without the commits.");
      case PLACE_CHANGED ->
          problem.then(
              "Run one process for each consumer. To start it anew, first run `icewake consumers %s --drop %s`."
                  .formatted(table, consumer));
      case NO_SUCH_POINT, INVALID -> problem;
    };
  }
}
