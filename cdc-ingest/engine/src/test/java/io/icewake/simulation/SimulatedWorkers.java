package io.icewake.simulation;

import io.icewake.concurrent.Workers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Workers with no threads. A background task runs inside some later call of its process, and its
 * result shows later still, so the pipeline moves on both before and after the work is done.
 */
final class SimulatedWorkers implements Workers {
  private final List<Runnable> waiting = new ArrayList<>();
  private final Set<Duration> timeouts = new HashSet<>();
  private final SeededRandom random;

  SimulatedWorkers(SeededRandom random) {
    this.random = random;
  }

  /** Moves each task on with this probability. */
  void advance(double probability) {
    for (int turns = waiting.size(); turns > 0 && !waiting.isEmpty(); turns--) {
      if (random.chance(probability)) {
        waiting.remove(random.between(0, waiting.size() - 1)).run();
      }
    }
  }

  @Override
  public <T> CompletableFuture<T> inBackground(Supplier<T> work) {
    CompletableFuture<T> future = new CompletableFuture<>();
    waiting.add(
        () -> {
          Runnable ending;
          try {
            T result = work.get();
            ending = () -> future.complete(result);
          } catch (RuntimeException e) {
            ending = () -> future.completeExceptionally(e);
          }
          if (random.chance(0.6)) {
            ending.run();
          } else {
            waiting.add(ending);
          }
        });
    return future;
  }

  @Override
  public void inParallel(List<? extends Runnable> tasks, int threads) {
    RuntimeException failure = null;
    for (Runnable task : random.shuffled(tasks)) {
      try {
        // After a failure, those that were under way on other threads still end.
        if (failure == null || random.chance(0.5)) {
          task.run();
        }
      } catch (RuntimeException e) {
        failure = failure == null ? e : failure;
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  /** Those that work was given. None ever runs out. */
  Set<Duration> timeouts() {
    return timeouts;
  }

  @Override
  public <T> Optional<T> within(Duration timeout, Supplier<T> work) {
    timeouts.add(timeout);
    return Workers.super.within(timeout, work);
  }

  @Override
  public void rest(Duration time) {}

  @Override
  public void close() {
    while (!waiting.isEmpty()) {
      waiting.remove(0).run();
    }
  }
}
