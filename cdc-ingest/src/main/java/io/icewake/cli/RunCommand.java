package io.icewake.cli;

import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.failure.SetupException;
import io.icewake.launch.Launch;
import io.icewake.pipeline.Runner;
import io.icewake.state.PipelineState;
import io.icewake.state.TableState;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

/** {@code icewake run}. */
@Command(
    name = "run",
    description = "Copies the tables, and then follows the source's log until it is stopped.",
    footer = "%nExample:%n  icewake run --once --config shop.yaml")
@SuppressWarnings("NullAway.Init") // Set by picocli.
final class RunCommand implements Callable<Integer> {
  @ParentCommand private Main main;
  @Mixin private ConfigOption config;

  @Option(names = "--once", description = "Catch up with the source as it is now, and exit.")
  private boolean once;

  @Override
  public Integer call() {
    Settings settings = config.read();
    Runner runner = Launch.runner(settings, Catalogs.open(settings.target()));
    main.termination().onSignal(runner::stop);
    PipelineState state = CopyProgress.during(runner, once);
    List<String> suspended =
        state.tables().stream()
            .filter(table -> table.phase() == TableState.Phase.SUSPENDED)
            .map(TableState::summary)
            .toList();
    if (once && !runner.isStopping() && !suspended.isEmpty()) {
      throw new SetupException(suspended);
    }
    return ExitCode.DONE;
  }
}
