package io.icewake.simulation;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;

/** What {@code bin/simulate} runs. */
public final class Simulate {
  private static final int PROGRESS_EVERY = 500;

  private Simulate() {}

  /** Takes the number of seeds and the first. A single seed is told step by step. */
  public static void main(String[] arguments) {
    int seeds = Integer.parseInt(arguments[0]);
    long first = Long.parseLong(arguments[1]);
    if (seeds == 1) {
      Optional<AssertionError> violation =
          SimulationBatch.runSeed(first, System.err::println).violation();
      violation.ifPresent(Throwable::printStackTrace);
      System.out.println("Seed " + first + (violation.isEmpty() ? " passed" : " failed"));
      System.exit(violation.isEmpty() ? 0 : 1);
    }
    System.out.printf("Seeds %d to %d%n", first, first + seeds - 1);
    long start = System.nanoTime();
    AtomicInteger done = new AtomicInteger();
    SimulationBatch batch =
        SimulationBatch.of(
            first,
            seeds,
            seed -> {
              Trace trace = SimulationBatch.runSeed(seed, line -> {});
              trace
                  .violation()
                  .flatMap(violation -> violation.getMessage().lines().findFirst())
                  .ifPresent(what -> System.out.println("Seed " + seed + " failed: " + what));
              int count = done.incrementAndGet();
              if (count % PROGRESS_EVERY == 0) {
                System.out.println(count + " done");
              }
              return trace;
            });
    System.out.println(batch.report());
    System.out.printf(
        "%d seeds in %d s, %d failed%n",
        seeds, Duration.ofNanos(System.nanoTime() - start).toSeconds(), batch.failures().size());
    if (!batch.failures().isEmpty()) {
      System.out.println("To watch the first: bin/simulate 1 " + batch.failures().firstKey());
      System.exit(1);
    }
  }
}
