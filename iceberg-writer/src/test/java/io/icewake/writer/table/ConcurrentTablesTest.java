package io.icewake.writer.table;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Writers that share one index budget run at once, and each moves from thread to thread. */
class ConcurrentTablesTest {
  private final IndexBudget budget = new IndexBudget(64 << 10);
  private final ExecutorService threads = Executors.newFixedThreadPool(4);
  private final List<Mirror> mirrors = new ArrayList<>();

  @AfterEach
  void closingReturnsTheWholeBudget() {
    threads.shutdownNow();
    mirrors.forEach(mirror -> mirror.table.close());
    assertThat(budget.usedBytes()).isZero();
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2})
  void everyTableEndsWithItsOwnRows(long seed) throws Exception {
    List<CompletableFuture<Void>> runs = new ArrayList<>();
    for (int at = 0; at < 6; at++) {
      runs.add(new Mirror(seed * 7919 + at, DeleteStrategy.values()[at % 3]).run(20));
    }
    for (CompletableFuture<Void> run : runs) {
      run.get(2, MINUTES);
    }
    mirrors.forEach(Mirror::assertRows);
  }

  @Test
  void anIndexRebuildThatHangsHoldsUpNoOtherTable() throws Exception {
    Mirror stalled = new Mirror(1, DeleteStrategy.MIXED);
    // More equality deletes than a small chunk of the rebuild's join takes.
    for (int commit = 0; commit < 2; commit++) {
      for (int key = 0; key < 70_000; key++) {
        stalled.put(key, "commit " + commit);
      }
      stalled.table.commit();
    }
    stalled.table.use(DeleteStrategy.ADAPTIVE, 2);
    stalled.table.reopen(TableFixture.SHAPE);
    CompletableFuture<Boolean> hanging = new CompletableFuture<>();
    CompletableFuture<Boolean> resume = new CompletableFuture<>();
    Set<String> opened = new HashSet<>();
    stalled.table.catalog.beforeRead =
        location -> {
          // The join reads the older data file first, and then the index loads it.
          if (location.endsWith(".parquet") && !opened.add(location)) {
            hanging.complete(true);
            resume.join();
          }
        };
    stalled.put(7, "after the restart");
    CompletableFuture<Void> rebuild = CompletableFuture.runAsync(stalled.table::commit, threads);
    try {
      CompletableFuture.anyOf(hanging, rebuild).get(2, MINUTES);
      CompletableFuture.allOf(
              new Mirror(2, DeleteStrategy.ADAPTIVE).run(12),
              new Mirror(3, DeleteStrategy.POSITION).run(12))
          .get(2, MINUTES);
      assertThat(rebuild).isNotDone();
    } finally {
      stalled.table.catalog.beforeRead = location -> {};
      resume.complete(true);
    }
    rebuild.get(2, MINUTES);
    mirrors.forEach(Mirror::assertRows);
  }

  @Test
  void aTableWithFewChangesGivesMemoryBackAtItsNextCommit() throws Exception {
    Mirror quiet = new Mirror(1, DeleteStrategy.ADAPTIVE);
    for (int key = 0; key < 3000; key++) {
      quiet.put(key * 7919, "old");
    }
    quiet.table.commit();
    long before = quiet.table.writer.stats().indexBytes();
    new Mirror(2, DeleteStrategy.ADAPTIVE).run(12).get(2, MINUTES);
    assertThat(quiet.table.writer.stats().indexBytes()).isEqualTo(before);
    quiet.table.commit();
    assertThat(quiet.table.writer.stats().indexBytes()).isLessThan(before);
  }

  /** A table, and the rows that it should have. */
  private final class Mirror {
    final TableFixture table = new TableFixture();
    private final Map<Object, Object> expected = new HashMap<>();
    private final Random random;

    Mirror(long seed, DeleteStrategy strategy) {
      random = new Random(seed);
      table.budget = budget;
      table.use(strategy, 2);
      table.start(TableFixture.SHAPE);
      mirrors.add(this);
    }

    CompletableFuture<Void> run(int steps) {
      CompletableFuture<Void> chain = CompletableFuture.completedFuture(null);
      for (int step = 0; step < steps; step++) {
        chain = chain.thenRunAsync(this::step, threads);
      }
      return chain.thenRunAsync(table::commit, threads);
    }

    void put(int key, String value) {
      table.update(key, value);
      expected.put(key, value);
    }

    private void step() {
      for (int change = 0; change < 600; change++) {
        int key = random.nextInt(4000) * 7919;
        if (random.nextInt(5) > 0) {
          put(key, "v" + random.nextInt());
        } else {
          table.delete(key, null);
          expected.remove(key);
        }
      }
      switch (random.nextInt(5)) {
        case 0 -> table.writer.spill();
        case 1 -> table.maintain(true);
        case 2 -> {
          table.commit();
          table.reopen(TableFixture.SHAPE);
        }
        default -> table.commit();
      }
      assertThat(budget.usedBytes()).isLessThanOrEqualTo(budget.bytes());
    }

    void assertRows() {
      // A repeated key fails the collector.
      Map<Object, Object> found =
          table.rows().stream().collect(Collectors.toMap(row -> row.get(0), row -> row.get(1)));
      assertThat(found).isEqualTo(expected);
    }
  }
}
