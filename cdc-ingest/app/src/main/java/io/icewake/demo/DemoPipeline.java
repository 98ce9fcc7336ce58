package io.icewake.demo;

import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.http.WebServer;
import io.icewake.launch.PipelineFactory;
import io.icewake.monitor.PipelineMonitor;
import io.icewake.pipeline.PipelineRunner;
import io.icewake.source.Source;
import io.icewake.state.PipelineState;
import io.icewake.verify.Verifier;
import io.icewake.verify.VerifyReport;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.iceberg.catalog.Catalog;

/** What {@code icewake run} does, on a thread of its own. */
final class DemoPipeline implements AutoCloseable {
  private static final String THREAD = "icewake-demo";

  private final Settings settings;
  private final Catalog catalog;
  private PipelineRunner runner;
  private CompletableFuture<PipelineState> run =
      CompletableFuture.completedFuture(PipelineState.EMPTY);

  DemoPipeline(Settings settings) {
    this.settings = settings;
    this.catalog = Catalogs.open(settings.target());
    this.runner = PipelineFactory.runner(settings, catalog);
  }

  void start() {
    PipelineRunner started = runner;
    run =
        CompletableFuture.supplyAsync(
            () -> started.run(false), task -> new Thread(task, THREAD).start());
  }

  /** Watches the run that {@link #start} begins. */
  PipelineMonitor monitor() {
    return PipelineMonitor.ofDaemon(settings, catalog, runner, THREAD);
  }

  WebServer serve(PipelineMonitor monitor) {
    return new WebServer(settings, catalog, monitor);
  }

  /** The latest state. Throws whatever has ended the pipeline. */
  PipelineState state() {
    return run.isDone() ? awaitEnd() : runner.state();
  }

  /** Stops the pipeline, and then does what {@code run --once} does. */
  PipelineState catchUp() {
    runner.stop();
    awaitEnd();
    runner = PipelineFactory.runner(settings, catalog);
    return PipelineFactory.runner(settings, catalog).run(true);
  }

  /** What {@code icewake verify} does. */
  VerifyReport verify() {
    try (Source source = PipelineFactory.source(settings)) {
      return new Verifier(settings, catalog, source).verify(List.of());
    }
  }

  private PipelineState awaitEnd() {
    try {
      return run.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  @Override
  public void close() {
    runner.stop();
    // A failure has either been thrown already, or no longer matters.
    run.exceptionally(failure -> PipelineState.EMPTY).join();
    Catalogs.close(catalog);
  }
}
