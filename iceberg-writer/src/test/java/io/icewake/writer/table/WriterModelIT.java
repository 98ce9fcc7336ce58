package io.icewake.writer.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexOptions;
import io.icewake.writer.TableMode;
import io.icewake.writer.table.ModelRun.Key;
import io.icewake.writer.table.ModelRun.Setup;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Random schedules against a plain map. {@code -Dicewake.seed=N} plays other schedules. */
@Execution(ExecutionMode.CONCURRENT)
class WriterModelIT {
  private static final long SEED = Long.getLong("icewake.seed", 0);

  static List<Setup> everyModeAndKey() {
    List<Setup> setups = new ArrayList<>();
    Random random = new Random(SEED);
    for (TableMode mode : TableMode.values()) {
      for (Key key : Key.values()) {
        for (DeleteStrategy strategy : DeleteStrategy.values()) {
          setups.add(
              new Setup(
                  random.nextLong(),
                  strategy,
                  2 + setups.size() % 2,
                  mode,
                  key,
                  random.nextBoolean(),
                  1 << 20,
                  IndexOptions.Mode.values()[random.nextInt(4)],
                  120,
                  mode == TableMode.HISTORY ? 30 : 60));
        }
      }
    }
    return setups;
  }

  @ParameterizedTest
  @MethodSource("everyModeAndKey")
  void everyCommitEqualsThePlainMap(Setup setup) {
    try (ModelRun run = new ModelRun(setup)) {
      run.run();
    }
  }

  @ParameterizedTest
  @CsvSource({"MIXED,2", "MIXED,3", "ADAPTIVE,2", "ADAPTIVE,3", "POSITION,2", "POSITION,3"})
  void anIndexFarTooSmallChangesNoRowWhateverItsSynopses(DeleteStrategy strategy, int format) {
    Random random = new Random(SEED + strategy.ordinal() + 10L * format);
    Map<String, Long> seen = new TreeMap<>();
    List<Key> keys =
        new ArrayList<>(
            List.of(Key.INTEGER, Key.INTEGER, Key.COMPOSITE, format == 2 ? Key.NONE : Key.FLOAT));
    Collections.shuffle(keys, random);
    for (IndexOptions.Mode synopses : IndexOptions.Mode.values()) {
      TableMode mode = random.nextInt(3) == 0 ? TableMode.SOFT_DELETE : TableMode.MIRROR;
      Key key = keys.get(synopses.ordinal());
      Setup setup =
          new Setup(
              random.nextLong(),
              strategy,
              format,
              mode,
              key,
              random.nextBoolean(),
              64 << 10,
              synopses,
              15_000,
              30);
      try (ModelRun run = new ModelRun(setup)) {
        run.run();
        run.seen.forEach((event, times) -> seen.merge(event, times, Long::sum));
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError(setup.toString(), e);
      }
    }
    // Unless the strategy is mixed, a miss is a key that was evicted.
    for (String event :
        List.of(
            "spills",
            "rows replaced",
            "differential loads",
            "legs",
            "index hits",
            "index misses",
            "rows looked up",
            "deletes avoided",
            "compactions within a commit",
            "compactions that wrote deletes")) {
      assertThat(seen.get(event)).as(event).isPositive();
    }
    assertThat(seen.get("equality deletes") > 0).isEqualTo(strategy != DeleteStrategy.POSITION);
  }
}
