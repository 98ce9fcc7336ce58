package io.icewake.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.DeleteMode;
import io.icewake.simulation.Scenario.Cue;
import io.icewake.simulation.Scenario.Key;
import io.icewake.simulation.Scenario.Table;
import io.icewake.writer.TableMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** The guarantees of docs/guarantees.md, under faults. {@code bin/simulate} runs more seeds. */
class SimulationIT {
  private static final int SEEDS = 300;
  private static final List<Fault> AT_EACH_COMMIT =
      List.of(
          Fault.LOST_REPLY,
          Fault.FALSE_CONFLICT,
          Fault.LATE_COMMIT,
          Fault.CRASH,
          Fault.PAUSED_OWNER);

  private static final List<CoverageGoal> SWEPT_THROUGH =
      List.of(
          CoverageGoal.EQUALITY_DELETE,
          CoverageGoal.COMPACTION,
          CoverageGoal.EXPIRY,
          CoverageGoal.ORPHAN_SEARCH,
          CoverageGoal.RESYNC);

  @Test
  void everySnapshotIsATrueStateUnderEveryKindOfFault() {
    System.out.println("Simulating seeds 1 to " + SEEDS);
    SimulationBatch batch =
        SimulationBatch.of(1, SEEDS, seed -> SimulationBatch.runSeed(seed, line -> {}));
    System.out.println(batch.report());

    assertPassed(batch, "seeds (watch one with `bin/simulate 1 SEED`)");
    assertThat(Fault.values()).allMatch(fault -> batch.count(fault) > 0, "fired");
    assertThat(CoverageGoal.values()).allMatch(goal -> batch.count(goal) > 0, "was reached");
  }

  @Test
  void aSeedReplaysCallForCall() {
    Map<Long, List<String>> first = new ConcurrentHashMap<>();
    Map<Long, List<String>> second = new ConcurrentHashMap<>();
    for (Map<Long, List<String>> stories : List.of(first, second)) {
      SimulationBatch.of(
          1,
          12,
          seed ->
              SimulationBatch.runSeed(
                  seed, stories.computeIfAbsent(seed, key -> new ArrayList<>())::add));
    }

    assertThat(first).hasSize(12);
    first.forEach(
        (seed, story) -> assertThat(second.get(seed)).as("seed " + seed).isEqualTo(story));
  }

  @Test
  void anyOneStorageOrCatalogCallMayFail() {
    Scenario scenario =
        LongStream.rangeClosed(1, 50)
            .mapToObj(SimulationIT::small)
            .filter(SimulationIT::isWorthSweeping)
            .findFirst()
            .orElseThrow();
    List<ExternalCall> calls = new ArrayList<>();
    assertPassed(
        SimulationBatch.of(
            0, 1, run -> SimulationBatch.run(scenario, call -> note(call, calls), line -> {})),
        "runs without a fault");

    List<Strike> strikes = new ArrayList<>();
    for (int n = 0; n < calls.size(); n++) {
      ExternalCall call = calls.get(n);
      if (call.service != ExternalCall.Service.SOURCE) {
        strikes.add(new Strike(n, Fault.once(call)));
      }
      if (call == ExternalCall.COMMIT) {
        for (Fault fault : AT_EACH_COMMIT) {
          strikes.add(new Strike(n, fault));
        }
      }
    }
    System.out.printf(
        "Sweeping seed %d: %d calls, %d runs%n", scenario.seed(), calls.size(), strikes.size());
    SimulationBatch batch =
        SimulationBatch.of(0, strikes.size(), run -> strikes.get((int) run).run(scenario));

    assertPassed(batch, "runs of the sweep");
  }

  @Test
  void aHistoryCarriesOnFromANewCopyThatLandsAfterTheRestart() {
    SimulationBatch batch =
        SimulationBatch.of(
            1,
            16,
            seed -> {
              List<String> story = new ArrayList<>();
              FaultInjector injector =
                  call -> isCommitOfSecondCopy(story) ? Fault.LATE_COMMIT : null;
              return SimulationBatch.run(small(seed), injector, story::add);
            });

    assertPassed(batch, "seeds");
    assertThat(batch.count(CoverageGoal.LATE_COMMIT_LANDED)).isPositive();
  }

  private static boolean isCommitOfSecondCopy(List<String> story) {
    int resync = story.indexOf("RESYNC []");
    return resync >= 0
        && story.lastIndexOf("d1 SCAN t1") > resync
        && story.get(story.size() - 1).equals("d1 COMMIT t1")
        && !story.contains("LATE_COMMIT d1");
  }

  /** Small, since it is run once for each of its calls. */
  private static Scenario small(long seed) {
    return new Scenario(
        seed,
        List.of(
            new Table("t0", TableMode.MIRROR, Key.INTEGER, "", 6),
            new Table("t1", TableMode.HISTORY, Key.TEXT, "", 3)),
        16,
        Set.of(),
        2,
        DeleteMode.MIXED,
        3000,
        16,
        Map.of(6, Cue.COMPACT_ALL, 8, Cue.A_DAY_PASSES, 9, Cue.RESYNC_ALL));
  }

  private static boolean isWorthSweeping(Scenario scenario) {
    SimulationBatch batch =
        SimulationBatch.of(0, 1, run -> SimulationBatch.run(scenario, call -> null, line -> {}));
    assertPassed(batch, "runs without a fault");
    return SWEPT_THROUGH.stream().allMatch(goal -> batch.count(goal) > 0);
  }

  /** One fault, at the call with this number. */
  private record Strike(int number, Fault fault) {
    Trace run(Scenario scenario) {
      AtomicInteger calls = new AtomicInteger();
      Trace trace =
          SimulationBatch.run(
              scenario, call -> calls.getAndIncrement() == number ? fault : null, line -> {});
      trace.require(trace.counts().containsKey(fault), () -> this + " did not fire");
      return trace;
    }
  }

  private static Fault note(ExternalCall call, List<ExternalCall> calls) {
    calls.add(call);
    return null;
  }

  private static void assertPassed(SimulationBatch batch, String what) {
    if (!batch.failures().isEmpty()) {
      throw new AssertionError(
          "These " + what + " failed: " + batch.failures().keySet(),
          batch.failures().firstEntry().getValue());
    }
  }
}
