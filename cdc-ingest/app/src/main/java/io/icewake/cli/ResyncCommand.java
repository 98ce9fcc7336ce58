package io.icewake.cli;

import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.failure.SetupException;
import io.icewake.launch.Launch;
import io.icewake.pipeline.Runner;
import io.icewake.source.TableName;
import io.icewake.state.Request;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.iceberg.catalog.Catalog;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/** {@code icewake resync}. */
@Command(
    name = "resync",
    description = "Copies tables again. Readers see the old rows until each copy is complete.",
    footer = "%nExample:%n  icewake resync public.orders")
@SuppressWarnings("NullAway.Init") // Set by picocli.
final class ResyncCommand implements Callable<Integer> {
  @ParentCommand private Main main;
  @Mixin private ConfigOption config;

  @Parameters(paramLabel = "TABLE", description = "A source table, as schema.table.")
  private List<String> tables = List.of();

  @Option(names = "--all", description = "Every table. Also makes a lost slot anew.")
  private boolean all;

  @Override
  public Integer call() {
    if (all != tables.isEmpty()) {
      throw new SetupException("Name the tables to copy again, or else give --all.");
    }
    Settings settings = config.read();
    Catalog catalog = Catalogs.open(settings.target());
    Errand errand = new Errand(settings, catalog);
    List<TableName> names = errand.resolve(tables);
    AtomicReference<@Nullable Runner> running = new AtomicReference<>();
    main.termination()
        .onSignal(
            () -> {
              errand.interrupt();
              Optional.ofNullable(running.get()).ifPresent(Runner::stop);
            });
    errand.perform(
        Request.Kind.RESYNC,
        names,
        () -> {
          Runner runner = Launch.runner(settings, catalog);
          running.set(runner);
          CopyProgress.during(runner, true);
          return Optional.empty();
        });
    System.out.println(
        "Copied " + (all ? "all tables" : Terminal.plain(String.join(", ", tables))) + " again.");
    return ExitCode.DONE;
  }
}
