package io.icewake.simulation;

import io.icewake.config.Settings;
import io.icewake.pipeline.PipelineContext;
import io.icewake.pipeline.PipelineRunner;
import io.icewake.state.PipelineOwner;
import java.time.Clock;
import java.time.Duration;

/** One icewake process: the real {@link PipelineRunner}, in simulated surroundings. */
final class SimulatedDaemon {
  private final String name;
  private final Settings settings;
  private final PipelineRunner runner;
  private SimulatedSource source;
  private SimulatedWorkers workers;
  private boolean dead;

  SimulatedDaemon(String name, Settings settings, Simulation world) {
    this.name = name;
    this.settings = settings;
    CallInterceptor interceptor = (call, subject) -> world.pass(this, call, subject);
    Clock clock = world.clock();
    runner =
        new PipelineRunner(
            new PipelineContext(
                settings,
                world.catalog(interceptor),
                unused -> source = world.source(interceptor),
                () -> workers = world.workers(),
                clock),
            new PipelineOwner(name, name, 1, clock.instant(), clock.instant(), null),
            (stopping, time, unit) -> {
              world.waited(this, Duration.ofMillis(unit.toMillis(time)));
              return stopping.getCount() == 0;
            });
  }

  PipelineRunner runner() {
    return runner;
  }

  Settings settings() {
    return settings;
  }

  void advanceWorkers(double probability) {
    if (workers != null) {
      workers.advance(probability);
    }
  }

  /** The source ends its connection, and so frees its claim. */
  void disconnect() {
    if (source != null) {
      source.close();
    }
  }

  SimulatedCrash kill() {
    dead = true;
    disconnect();
    return new SimulatedCrash();
  }

  boolean isDead() {
    return dead;
  }

  @Override
  public String toString() {
    return name;
  }
}
