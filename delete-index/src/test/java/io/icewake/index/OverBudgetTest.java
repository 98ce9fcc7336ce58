package io.icewake.index;

import static io.icewake.index.Traffic.RANDOM;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.IndexOptions.Mode;
import io.icewake.synopsis.Workload;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class OverBudgetTest {
  private static final int ROWS = 100_000;

  @ParameterizedTest
  @EnumSource(names = {"ZIPF", "SHIFTING"})
  void withRoomForATenthHitsAsOftenAsLruAndFifo(Workload workload) {
    long[] keys = Arrays.stream(workload.keys(1, 600_000, ROWS)).map(RANDOM).toArray();
    Traffic table = new Traffic(new IndexBudget(24L * ROWS / 10)).load(ROWS, RANDOM);
    long hits = Arrays.stream(keys).filter(key -> table.upsert(key) >= 0).count();
    assertThat(hits)
        .isGreaterThan(keys.length * 8L / 10)
        .isGreaterThanOrEqualTo(cacheHits(keys, true))
        .isGreaterThanOrEqualTo(cacheHits(keys, false));
  }

  @Test
  void hotKeysOutlastAFloodOfNewOnesThatFlushesAnLru() {
    assertThat(hotKeysLeftAfterAFlood(Mode.ON)).isEqualTo(50);
    assertThat(hotKeysLeftAfterAFlood(Mode.OFF)).isZero();
  }

  private static long hotKeysLeftAfterAFlood(Mode frequency) {
    Traffic table = new Traffic(new IndexBudget(64 << 10, new IndexOptions(frequency, Mode.ON)));
    LongStream.range(0, 500).forEach(change -> table.upsert(RANDOM.applyAsLong(change % 50)));
    LongStream.range(50, 5000).map(RANDOM).forEach(table::upsert);
    return LongStream.range(0, 50)
        .map(RANDOM)
        .filter(key -> table.index().peek(0, key) >= 0)
        .count();
  }

  @Test
  void withMemoryForTheFilterFewNewKeysCostADelete() {
    Traffic table = new Traffic(new IndexBudget(7L * ROWS)).load(ROWS, RANDOM);
    assertThat(table.index().stats().forgotten()).isGreaterThan(ROWS * 8 / 10);
    assertThat(deletesFor(table, LongStream.range(ROWS, ROWS + 10_000).map(RANDOM)))
        .isLessThanOrEqualTo(200);
  }

  @Test
  void theFilterTakesCountsBackWhenRowsGo() {
    TableIndex index = new Traffic(new IndexBudget(7L * ROWS)).load(ROWS, RANDOM).index();
    LongStream.range(0, ROWS / 2).forEach(row -> index.removed(0, RANDOM.applyAsLong(row), row));
    assertThat(
            LongStream.range(0, ROWS / 2)
                .filter(row -> index.peek(0, RANDOM.applyAsLong(row)) != TableIndex.ABSENT)
                .count())
        .isLessThan(ROWS / 200);
  }

  @Test
  void newSerialKeysCostNoDeleteEvenWithNoFilter() {
    Traffic table = new Traffic(new IndexBudget(16 << 10)).load(ROWS, row -> row);
    assertThat(table.index().isComplete()).isFalse();
    assertThat(deletesFor(table, LongStream.range(ROWS, ROWS + 10_000))).isZero();
  }

  @Test
  void updatedKeysFindRoomWhenPackedOnesFillTheBudget() {
    Traffic table = new Traffic(new IndexBudget(16 << 10)).load(ROWS, row -> row);
    LongStream.range(0, 100).forEach(table::upsert);
    assertThat(LongStream.range(0, 100)).allMatch(key -> table.upsert(key) >= 0);
  }

  @Test
  void advisesAReloadOnceFarMoreMemoryIsFree() {
    IndexBudget budget = new IndexBudget(1 << 20);
    Traffic first = new Traffic(budget).load(ROWS, RANDOM);
    Traffic late = new Traffic(budget).load(20_000, RANDOM);
    LongStream.range(0, 5000).map(RANDOM).forEach(late::upsert);
    assertThat(late.index().isWorthReloading()).isFalse();
    first.index().close();
    assertThat(late.index().isWorthReloading()).isTrue();
    late.index().clear();
    assertThat(late.load(20_000, RANDOM).index().isComplete()).isTrue();
  }

  private static long deletesFor(Traffic table, LongStream keys) {
    return keys.filter(key -> table.upsert(key) != TableIndex.ABSENT).count();
  }

  private static long cacheHits(long[] keys, boolean byRecency) {
    Map<Long, Boolean> cache =
        new LinkedHashMap<>(16, 0.75f, byRecency) {
          @Override
          protected boolean removeEldestEntry(Map.Entry<Long, Boolean> eldest) {
            return size() > ROWS / 10;
          }
        };
    LongStream.range(0, ROWS).map(RANDOM).forEach(key -> cache.put(key, true));
    return Arrays.stream(keys).filter(key -> cache.put(key, true) != null).count();
  }
}
