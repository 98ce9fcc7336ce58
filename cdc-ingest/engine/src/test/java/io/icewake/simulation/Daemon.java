package io.icewake.simulation;

import io.icewake.config.Settings;
import io.icewake.pipeline.Runner;
import io.icewake.pipeline.Surroundings;
import io.icewake.state.Owner;
import java.time.Clock;
import java.time.Duration;

/** One icewake process: the real {@link Runner}, in simulated surroundings. */
final class Daemon {
  private final String name;
  private final Settings settings;
  private final Runner runner;
  private SimulatedSource source;
  private SimulatedWorkers workers;
  private boolean dead;

  Daemon(String name, Settings settings, Simulation world) {
    this.name = name;
    this.settings = settings;
    Gate gate = (call, subject) -> world.pass(this, call, subject);
    Clock clock = world.clock();
    runner =
        new Runner(
            new Surroundings(
                settings,
                world.catalog(gate),
                () -> source = world.source(gate),
                () -> workers = world.workers(),
                clock),
            new Owner(name, name, 1, clock.instant(), clock.instant(), null),
            (stopping, time, unit) -> {
              world.waited(this, Duration.ofMillis(unit.toMillis(time)));
              return stopping.getCount() == 0;
            });
  }

  Runner runner() {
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

  Crash kill() {
    dead = true;
    disconnect();
    return new Crash();
  }

  boolean isDead() {
    return dead;
  }

  @Override
  public String toString() {
    return name;
  }
}
