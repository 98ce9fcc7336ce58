package io.icewake.simulation;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/** Many runs on all processors, each on one thread, and what they came to. */
final class Batch {
  private final Map<Enum<?>, Integer> counts = new HashMap<>();
  private final TreeMap<Long, AssertionError> failures = new TreeMap<>();

  private Batch() {}

  /** Runs one seed with its own random faults. */
  static Journal runSeed(long seed, Consumer<String> echo) {
    Scenario scenario = Scenario.of(seed);
    return run(scenario, Saboteur.atRandom(scenario.faults(), new Dice(~seed)), echo);
  }

  static Journal run(Scenario scenario, Saboteur saboteur, Consumer<String> echo) {
    Journal journal = new Journal(echo);
    new Simulation(scenario, saboteur, journal).run();
    return journal;
  }

  /** Makes a run for each number, with the daemons' logs off. */
  static Batch of(long first, int count, LongFunction<Journal> run) {
    Batch batch = new Batch();
    Logger log = (Logger) LoggerFactory.getLogger("io.icewake");
    Level level = log.getLevel();
    log.setLevel(Level.OFF);
    AtomicLong next = new AtomicLong(first);
    Runnable work =
        () -> {
          for (long n = next.getAndIncrement(); n < first + count; n = next.getAndIncrement()) {
            batch.add(n, run.apply(n));
          }
        };
    try {
      IntStream.range(0, Runtime.getRuntime().availableProcessors())
          .mapToObj(i -> CompletableFuture.runAsync(work, task -> new Thread(task).start()))
          .toList()
          .forEach(CompletableFuture::join);
    } finally {
      log.setLevel(level);
    }
    return batch;
  }

  /** By the run's number. */
  TreeMap<Long, AssertionError> failures() {
    return failures;
  }

  int count(Enum<?> happening) {
    return counts.getOrDefault(happening, 0);
  }

  /** How often each fault fired and each milestone was reached. */
  String report() {
    return Stream.<Enum<?>>concat(Stream.of(Fault.values()), Stream.of(Milestone.values()))
        .map(
            one ->
                "%9d %s"
                    .formatted(count(one), one.name().toLowerCase(Locale.ROOT).replace('_', ' ')))
        .collect(Collectors.joining("\n"));
  }

  private synchronized void add(long number, Journal journal) {
    journal.counts().forEach((happening, count) -> counts.merge(happening, count, Integer::sum));
    journal.violation().ifPresent(violation -> failures.put(number, violation));
  }
}
