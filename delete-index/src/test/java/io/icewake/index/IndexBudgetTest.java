package io.icewake.index;

import static io.icewake.index.Traffic.RANDOM;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.openjdk.jol.info.GraphLayout;

class IndexBudgetTest {
  private static final int UNCOUNTED_PER_TABLE = 700;

  @BeforeAll
  static void letJolWalkLambdasWithoutAttaching() {
    System.setProperty("jol.magicFieldOffset", "true");
    System.setProperty("jol.skipDynamicAttach", "true");
    System.setProperty("jol.skipHotspotSAAttach", "true");
  }

  @ParameterizedTest
  @CsvSource({"INTEGER, 24", "HASHED, 36"})
  void aRandomKeyStaysWithinItsBytesAtEverySize(KeyKind kind, int bytesPerKey) {
    TableIndex index = new IndexBudget(1 << 30).open(kind, DeleteStrategy.ADAPTIVE);
    long empty = retained(index);
    for (long keys = 1; keys <= 100_000; keys++) {
      index.put(kind == KeyKind.INTEGER ? 0 : keys, RANDOM.applyAsLong(keys), keys);
      if (keys >= 200 && index.stats().bytes() > keys * bytesPerKey) {
        throw new AssertionError(keys + " keys take " + index.stats().bytes() + " bytes");
      }
    }
    assertThat(retained(index) - empty).isLessThanOrEqualTo(index.stats().bytes());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 10, 8000})
  void anAscendingKeyTakesAtMostTwoBytes(int gap) {
    Traffic table = new Traffic(new IndexBudget(1 << 30)).load(200_000, row -> row * gap);
    assertThat(table.index().isComplete()).isTrue();
    assertThat(retained(table) - UNCOUNTED_PER_TABLE)
        .isLessThanOrEqualTo(table.index().stats().bytes())
        .isLessThanOrEqualTo(2 * 200_000);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4, 500})
  void allTablesTogetherRetainNoMoreThanTheSmallestBudget(int count) {
    IndexBudget budget = new IndexBudget(64 << 10);
    List<Traffic> tables = Stream.generate(() -> new Traffic(budget)).limit(count).toList();
    long empty = retained(tables);
    assertThat(budget.usedBytes()).isZero();
    assertThat(empty).isLessThan(500L + (long) count * UNCOUNTED_PER_TABLE);
    tables.get(0).load(300_000, row -> 3 * row);
    SplittableRandom random = new SplittableRandom(count);
    for (int change = 1; change <= 100_000; change++) {
      tables.get(random.nextInt(count)).upsert(RANDOM.applyAsLong(random.nextInt(20_000)));
      if (change % 25_000 == 0) {
        assertThat(retained(tables) - empty).isBetween(budget.bytes() / 8, budget.bytes());
      }
    }
  }

  @Test
  void memoryFollowsActivity() {
    IndexBudget budget = new IndexBudget(256 << 10);
    Traffic first = new Traffic(budget);
    Traffic second = new Traffic(budget);
    LongStream.range(0, 50_000).forEach(first::upsert);
    assertThat(first.index().stats().bytes()).isGreaterThan(budget.bytes() * 8 / 10);
    for (long key = 0; key < 200_000; key++) {
      second.upsert(key);
      first.index().rebalance();
    }
    assertThat(second.index().stats().bytes()).isGreaterThan(budget.bytes() * 8 / 10);
  }

  @Test
  void anIdleTableGivesUpPackedKeysAndNeverCallsThemAbsent() {
    IndexBudget budget = new IndexBudget(64 << 10);
    TableIndex idle = new Traffic(budget).load(150_000, row -> row).index();
    assertThat(idle.isComplete()).isTrue();
    Traffic busy = new Traffic(budget);
    for (long key = 0; key < 100_000; key++) {
      busy.upsert(key);
      idle.rebalance();
    }
    assertThat(idle.stats().bytes()).isLessThan(budget.bytes() / 4);
    assertThat(LongStream.range(0, 150_000).anyMatch(key -> idle.peek(0, key) == TableIndex.ABSENT))
        .isFalse();
  }

  @Test
  void tablesThatFitTogetherForgetNothingHoweverUnequal() {
    IndexBudget budget = new IndexBudget(1 << 20);
    List<Traffic> small = Stream.generate(() -> new Traffic(budget)).limit(20).toList();
    Traffic large = new Traffic(budget).load(25_000, RANDOM);
    for (int change = 0; change < 100_000; change++) {
      small.get(change % 20).upsert(change % 2000);
      large.index().rebalance();
    }
    assertThat(large.index().isComplete()).isTrue();
    assertThat(small).allMatch(table -> table.index().isComplete());
  }

  @Test
  void threadsShareOneBudget() throws Exception {
    IndexBudget budget = new IndexBudget(128 << 10);
    Callable<Long> owner =
        () -> {
          Traffic table = new Traffic(budget);
          long most = 0;
          for (long change = 0; change < 40_000; change++) {
            long decision = table.upsert(RANDOM.applyAsLong(change % 10_000));
            assertThat(change < 10_000 || decision != TableIndex.ABSENT).isTrue();
            most = Math.max(most, budget.usedBytes());
          }
          table.index().close();
          return most;
        };
    ExecutorService threads = Executors.newFixedThreadPool(4);
    try {
      for (Future<Long> most : threads.invokeAll(List.of(owner, owner, owner, owner))) {
        assertThat(most.get()).isBetween(1L, budget.bytes());
      }
    } finally {
      threads.shutdown();
    }
    assertThat(budget.usedBytes()).isZero();
  }

  private static long retained(Object root) {
    return GraphLayout.parseInstance(root).totalSize();
  }
}
