package io.icewake.concurrent;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/** The pipeline's threads. A simulation stands in for them with one thread and a seeded order. */
public interface Workers extends AutoCloseable {
  /** Starts work that the caller will not wait for. */
  <T> CompletableFuture<T> inBackground(Supplier<T> work);

  /**
   * Runs tasks on up to this many threads. After a failure it starts no more of them, waits for
   * those under way, and throws the first failure.
   */
  void inParallel(List<? extends Runnable> tasks, int threads);

  /**
   * Waits for work, and interrupts it if it takes too long. Where no time passes, it just runs.
   *
   * @return empty after the timeout
   */
  default <T> Optional<T> within(Duration timeout, Supplier<T> work) {
    return Optional.of(work.get());
  }

  /** Holds up the calling background task, to leave the processor to others. */
  void rest(Duration time);

  /** Waits for background work, which the caller has told to end. */
  @Override
  void close();

  /** The result of finished work, or its failure as it was thrown. */
  static <T> T result(CompletableFuture<T> finished) {
    try {
      return finished.join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }
}
