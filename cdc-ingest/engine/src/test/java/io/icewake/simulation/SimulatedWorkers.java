package io.icewake.simulation;

import io.icewake.concurrent.Workers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * Workers with no threads. A background task runs inside some later call of its process, and its
 * result shows later still, so the pipeline moves on both before and after the work is done. The
 * tables' appliers take their turns in a seeded order too, and now and then one stands still for
 * several polls of the log.
 */
final class SimulatedWorkers implements Workers {
  private final List<Runnable> waiting = new ArrayList<>();
  private final List<Runnable> appliers = new ArrayList<>();

  /** For each applier's task that stands still, how many more polls that lasts. */
  private final Map<Runnable, Integer> stuck = new IdentityHashMap<>();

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
    boolean polling = probability >= 0.5;
    if (polling) {
      stuck.replaceAll((task, polls) -> probability == 1 ? 0 : polls - 1);
      stuck.values().removeIf(polls -> polls <= 0);
    }
    while (random.chance(polling ? Math.max(probability, 0.98) : probability)) {
      List<Runnable> ready = appliers.stream().filter(task -> !stuck.containsKey(task)).toList();
      if (ready.isEmpty()) {
        break;
      }
      runApplier(ready);
    }
  }

  @Override
  public void apply(Runnable task) {
    appliers.add(task);
    if (random.chance(0.02)) {
      stuck.put(task, random.between(1, 16));
    }
  }

  /** A short wait ends early at random. Time does not pass in it, so nothing stands still. */
  @Override
  public void await(CompletableFuture<?> work, Duration timeout) {
    boolean brief = timeout.toSeconds() == 0;
    while (!work.isDone() && !(brief && random.chance(0.1))) {
      if (!appliers.isEmpty()) {
        runApplier(appliers);
      } else if (brief) {
        return;
      } else {
        throw new AssertionError("The pipeline waits for work that no task will do");
      }
    }
  }

  private void runApplier(List<Runnable> choices) {
    Runnable task = random.pick(choices);
    appliers.remove(task);
    stuck.remove(task);
    task.run();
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
