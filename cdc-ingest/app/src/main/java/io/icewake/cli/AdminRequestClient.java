package io.icewake.cli;

import static io.icewake.app.AppErrorCode.REQUEST_FAILED;
import static io.icewake.failure.StandardErrorCode.INTERRUPTED;

import io.icewake.config.Settings;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import io.icewake.launch.PipelineFactory;
import io.icewake.pipeline.PipelineRunner;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.PipelineBusyException;
import io.icewake.state.PipelineOwner;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableCheckpoint;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Catalog;
import org.jspecify.annotations.Nullable;

/** Stores an {@link AdminRequest} and waits for it, or does the work itself if no daemon runs. */
final class AdminRequestClient {
  private static final Duration POLL = Duration.ofMillis(300);

  private final Settings settings;
  private final Catalog catalog;
  private final StateTable table;
  private final Clock clock = Clock.systemUTC();
  private final PipelineOwner self = PipelineOwner.thisProcess(clock);
  private final CountDownLatch interrupted = new CountDownLatch(1);

  AdminRequestClient(Settings settings, Catalog catalog) {
    this.settings = settings;
    this.catalog = catalog;
    table = new StateTable(catalog, settings.name());
  }

  PipelineState state() {
    return table.read();
  }

  /** Finds the tables that a user has named. */
  List<TableName> resolve(List<String> names) {
    List<TableName> known = state().tables().stream().map(TableCheckpoint::source).toList();
    return names.stream().map(name -> TableArguments.resolve(name, known)).toList();
  }

  /**
   * As {@link #perform}. If the pipeline has no owner, this process runs it until it has caught up.
   */
  void performOrRun(AdminRequest.Kind kind, List<TableName> tables) {
    AtomicReference<@Nullable PipelineRunner> running = new AtomicReference<>();
    SignalHandler.onSignal(
        () -> {
          interrupted.countDown();
          Optional.ofNullable(running.get()).ifPresent(PipelineRunner::stop);
        });
    perform(
        kind,
        tables,
        () -> {
          PipelineRunner runner = PipelineFactory.runner(settings, catalog);
          running.set(runner);
          CopyProgress.during(runner, true);
          return Optional.empty();
        });
  }

  /**
   * Returns when the work is done.
   *
   * @param alone does the work when the pipeline has no owner, and gives what went wrong; or gives
   *     nothing, if the outcome is to be found in the request
   * @throws SetupException if it could not be done
   */
  void perform(
      AdminRequest.Kind kind, List<TableName> tables, Supplier<Optional<List<String>>> alone) {
    AdminRequest request =
        new AdminRequest(
            UUID.randomUUID().toString(),
            kind,
            tables,
            TableRules.digest(settings),
            clock.instant(),
            AdminRequest.Progress.WAITING,
            List.of());
    table.update(
        state ->
            find(state, request).isPresent()
                ? state
                : state.withRequests(
                    Stream.concat(state.requests().stream(), Stream.of(request)).toList()));
    try {
      List<String> failures = await(request, alone);
      if (!failures.isEmpty()) {
        throw SetupException.of(
            failures.stream().map(text -> new Problem(REQUEST_FAILED, text, "")).toList());
      }
    } finally {
      table.update(
          state ->
              state.withRequests(
                  state.requests().stream()
                      .filter(other -> !other.id().equals(request.id()))
                      .toList()));
    }
  }

  private List<String> await(AdminRequest request, Supplier<Optional<List<String>>> alone) {
    boolean busy = false;
    do {
      PipelineState state = state();
      AdminRequest now = find(state, request).orElse(request);
      if (now.progress() == AdminRequest.Progress.DONE) {
        return now.failures();
      }
      if (state.liveOwner(self, clock.instant()).isEmpty()) {
        try {
          Optional<List<String>> outcome = alone.get();
          if (outcome.isPresent()) {
            return outcome.get();
          }
        } catch (PipelineBusyException e) {
          // The first refusal may come from a daemon that is just starting. A second one, with no
          // owner stored, comes from a daemon whose state is in another catalog.
          if (busy && state().owner() == null) {
            throw e;
          }
          busy = true;
          pause(Duration.ofSeconds(5));
        }
      }
    } while (pause(POLL));
    throw new SetupException(
        INTERRUPTED,
        "Interrupted before the work was done.",
        "`icewake status` shows where each table stands.");
  }

  private boolean pause(Duration time) {
    try {
      return !interrupted.await(time.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private static Optional<AdminRequest> find(PipelineState state, AdminRequest request) {
    return state.requests().stream().filter(other -> other.id().equals(request.id())).findAny();
  }
}
