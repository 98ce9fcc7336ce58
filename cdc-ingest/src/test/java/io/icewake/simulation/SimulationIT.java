package io.icewake.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.Deletes;
import io.icewake.simulation.Scenario.Key;
import io.icewake.simulation.Scenario.Table;
import io.icewake.writer.TableMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** The guarantees of docs/guarantees.md, under faults. {@code bin/simulate} runs more seeds. */
class SimulationIT {
  private static final int SEEDS = 300;

  /** Small, since it is run once for each of its calls. */
  private static final Scenario SWEPT =
      new Scenario(
          1,
          List.of(
              new Table("t0", TableMode.MIRROR, Key.INTEGER, "", 6),
              new Table("t1", TableMode.HISTORY, Key.TEXT, "", 3)),
          10,
          Set.of(),
          2,
          Deletes.MIXED,
          1000,
          8);

  @Test
  void everySnapshotIsATrueStateUnderEveryKindOfFault() {
    System.out.println("Simulating seeds 1 to " + SEEDS);
    Batch batch = Batch.of(1, SEEDS, seed -> Batch.runSeed(seed, line -> {}));
    System.out.println(batch.report());

    assertPassed(batch, "seeds (watch one with `bin/simulate 1 SEED`)");
    assertThat(Fault.values()).allMatch(fault -> batch.count(fault) > 0, "fired");
    assertThat(Milestone.values()).allMatch(milestone -> batch.count(milestone) > 0, "was reached");
  }

  @Test
  void aSeedReplaysCallForCall() {
    Map<Long, List<String>> first = new ConcurrentHashMap<>();
    Map<Long, List<String>> second = new ConcurrentHashMap<>();
    for (Map<Long, List<String>> stories : List.of(first, second)) {
      Batch.of(
          1,
          12,
          seed ->
              Batch.runSeed(seed, stories.computeIfAbsent(seed, key -> new ArrayList<>())::add));
    }

    assertThat(first).hasSize(12);
    first.forEach(
        (seed, story) -> assertThat(second.get(seed)).as("seed " + seed).isEqualTo(story));
  }

  @Test
  void anyOneStorageOrCatalogCallMayFail() {
    List<Call> calls = new ArrayList<>();
    Batch undisturbed =
        Batch.of(0, 1, run -> Batch.run(SWEPT, call -> note(call, calls), line -> {}));
    assertPassed(undisturbed, "runs without a fault");
    assertThat(List.of(Milestone.COMPACTION, Milestone.EXPIRY, Milestone.EQUALITY_DELETE))
        .allMatch(milestone -> undisturbed.count(milestone) > 0, "was reached");

    List<Strike> strikes = new ArrayList<>();
    for (int n = 0; n < calls.size(); n++) {
      Call call = calls.get(n);
      if (call.service != Call.Service.SOURCE) {
        strikes.add(new Strike(n, Fault.once(call)));
      }
      if (call == Call.COMMIT) {
        strikes.add(new Strike(n, Fault.LOST_REPLY));
        strikes.add(new Strike(n, Fault.FALSE_CONFLICT));
        strikes.add(new Strike(n, Fault.CRASH));
      }
    }
    System.out.printf(
        "Sweeping seed %d: %d calls, %d runs%n", SWEPT.seed(), calls.size(), strikes.size());
    Batch batch = Batch.of(0, strikes.size(), run -> strikes.get((int) run).run());

    assertPassed(batch, "runs of the sweep");
  }

  /** One fault, at the call with this number. */
  private record Strike(int number, Fault fault) {
    Journal run() {
      AtomicInteger calls = new AtomicInteger();
      Journal journal =
          Batch.run(SWEPT, call -> calls.getAndIncrement() == number ? fault : null, line -> {});
      journal.require(journal.counts().containsKey(fault), () -> this + " did not fire");
      return journal;
    }
  }

  private static Fault note(Call call, List<Call> calls) {
    calls.add(call);
    return null;
  }

  private static void assertPassed(Batch batch, String what) {
    if (!batch.failures().isEmpty()) {
      throw new AssertionError(
          "These " + what + " failed: " + batch.failures().keySet(),
          batch.failures().firstEntry().getValue());
    }
  }
}
