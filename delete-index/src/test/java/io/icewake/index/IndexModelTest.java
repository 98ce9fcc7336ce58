package io.icewake.index;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.IndexOptions.Mode;
import io.icewake.index.ModelTable.Event;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** For a longer run, set {@code -Dseeds=N}. */
class IndexModelTest {
  private static final int SEEDS = Integer.getInteger("seeds", 9);
  private static final long[] BUDGETS = {16 << 10, 64 << 10, 3 << 10, 32 << 10, 1 << 20};

  @ParameterizedTest
  @EnumSource(Mode.class)
  void everyAnswerIsTrueWhateverTheSynopses(Mode mode) {
    Set<Event> events = EnumSet.noneOf(Event.class);
    for (int seed = 0; seed < (mode == Mode.ON ? 3 * SEEDS : SEEDS); seed++) {
      run(
          seed,
          new IndexBudget(BUDGETS[seed % BUDGETS.length], new IndexOptions(mode, mode)),
          events);
    }
    Set<Event> expected = EnumSet.allOf(Event.class);
    if (mode == Mode.OFF || mode == Mode.SATURATED) {
      expected.remove(Event.ABSENT_WHEN_INCOMPLETE);
    }
    assertThat(events).isEqualTo(expected);
  }

  @Test
  void everyAnswerIsTrueWithNoMemoryAtAll() {
    Set<Event> events = EnumSet.noneOf(Event.class);
    run(1, new IndexBudget(0), events);
    assertThat(events).contains(Event.EVICTION).doesNotContain(Event.POSITION_IN_OPEN_COMMIT);
  }

  /** The seed fixes each table's steps. How they interleave, and on which threads, is left open. */
  @ParameterizedTest
  @ValueSource(longs = {3 << 10, 48 << 10, 256 << 10})
  void everyAnswerIsTrueWhileTablesRunAtOnceAndChangeThreads(long bytes) throws Exception {
    IndexBudget budget = new IndexBudget(bytes);
    Set<Event> events = ConcurrentHashMap.newKeySet();
    List<ModelTable> tables = new ArrayList<>();
    List<CompletableFuture<Void>> chains = new ArrayList<>();
    ExecutorService threads = Executors.newFixedThreadPool(4);
    try {
      for (int seed = 0; seed < SEEDS; seed++) {
        Random random = new Random(bytes + seed * 7919L);
        DeleteStrategy strategy = DeleteStrategy.values()[seed / 3 % 3];
        ModelTable table =
            new ModelTable(budget, KeyKind.values()[seed % 3], strategy, random, events);
        Runnable step =
            () -> {
              step(table, random);
              assertThat(table.index().stats().bytes()).isLessThanOrEqualTo(budget.usedBytes());
              assertThat(budget.usedBytes()).isLessThanOrEqualTo(bytes);
            };
        CompletableFuture<Void> chain = CompletableFuture.completedFuture(null);
        for (int count = 0; count < 100; count++) {
          chain = chain.thenRunAsync(step, threads);
        }
        tables.add(table);
        chains.add(chain);
      }
      for (CompletableFuture<Void> chain : chains) {
        chain.get(2, TimeUnit.MINUTES);
      }
    } finally {
      threads.shutdownNow();
    }
    assertThat(tables.stream().mapToLong(table -> table.index().stats().bytes()).sum())
        .isLessThanOrEqualTo(budget.usedBytes());
    assertThat(events).contains(Event.EVICTION);
    tables.forEach(ModelTable::assertNoLiveKeyIsAbsent);
    tables.forEach(table -> table.index().close());
    assertThat(budget.usedBytes()).isZero();
  }

  private static void run(int seed, IndexBudget budget, Set<Event> events) {
    Random random = new Random(seed * 7919L);
    List<ModelTable> tables = new ArrayList<>();
    for (int table = 0; table < 2; table++) {
      KeyKind kind = KeyKind.values()[(seed + table) % 3];
      DeleteStrategy strategy = DeleteStrategy.values()[seed / 3 % 3];
      tables.add(new ModelTable(budget, kind, strategy, random, events));
    }
    try {
      for (int step = 0; step < 120; step++) {
        // The busy table changes half way, so that memory must change hands.
        ModelTable table = tables.get((step < 60) == (random.nextInt(8) > 0) ? 0 : 1);
        step(table, random);
        tables.get(random.nextInt(2)).index().rebalance();
        long bytes = tables.stream().mapToLong(each -> each.index().stats().bytes()).sum();
        assertThat(bytes).isLessThanOrEqualTo(budget.usedBytes());
        assertThat(budget.usedBytes()).isLessThanOrEqualTo(budget.bytes());
      }
      tables.forEach(ModelTable::assertNoLiveKeyIsAbsent);
    } catch (AssertionError | RuntimeException e) {
      throw new AssertionError("Seed " + seed + " failed", e);
    }
    tables.forEach(table -> table.index().close());
    assertThat(budget.usedBytes()).isZero();
  }

  private static void step(ModelTable table, Random random) {
    int choice = random.nextInt(100);
    if (choice < 10) {
      long first = random.nextInt(4000);
      for (long id = first; id < first + 600; id++) {
        table.write(id);
      }
    } else if (choice < 55) {
      for (int change = 0; change < 250; change++) {
        long id = random.nextInt(random.nextInt(4) == 0 ? 4 : 4000);
        switch (random.nextInt(12)) {
          case 0 -> table.deleteFound(id);
          case 1, 2, 3 -> table.delete(id);
          default -> table.write(id);
        }
      }
    } else if (choice < 72) {
      table.commit();
    } else if (choice < 88) {
      table.compact();
    } else if (choice < 93) {
      table.turnEqualityDeletesIntoPositions();
      table.assertNoLiveKeyIsAbsent();
    } else if (choice < 99) {
      table.restart();
    } else {
      table.truncate();
    }
  }
}
