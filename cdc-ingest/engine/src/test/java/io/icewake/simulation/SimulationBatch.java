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
final class SimulationBatch {
  private final Map<Enum<?>, Integer> counts = new HashMap<>();
  private final TreeMap<Long, AssertionError> failures = new TreeMap<>();

  private SimulationBatch() {}

  /** Runs one seed with its own random faults. */
  static Trace runSeed(long seed, Consumer<String> echo) {
    Scenario scenario = Scenario.of(seed);
    return run(scenario, FaultInjector.atRandom(scenario.faults(), new SeededRandom(~seed)), echo);
  }

  static Trace run(Scenario scenario, FaultInjector injector, Consumer<String> echo) {
    Trace trace = new Trace(echo);
    new Simulation(scenario, injector, trace).run();
    return trace;
  }

  /** Makes a run for each number, with the daemons' logs off. */
  static SimulationBatch of(long first, int count, LongFunction<Trace> run) {
    SimulationBatch batch = new SimulationBatch();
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
    return Stream.<Enum<?>>concat(Stream.of(Fault.values()), Stream.of(CoverageGoal.values()))
        .map(
            one ->
                "%9d %s"
                    .formatted(count(one), one.name().toLowerCase(Locale.ROOT).replace('_', ' ')))
        .collect(Collectors.joining("\n"));
  }

  private synchronized void add(long number, Trace trace) {
    trace.counts().forEach((happening, count) -> counts.merge(happening, count, Integer::sum));
    trace.violation().ifPresent(violation -> failures.put(number, violation));
  }
}
