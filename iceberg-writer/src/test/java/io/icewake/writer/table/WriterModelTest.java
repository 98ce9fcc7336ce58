package io.icewake.writer.table;

import static io.icewake.index.DeleteStrategy.ADAPTIVE;
import static io.icewake.index.DeleteStrategy.MIXED;
import static io.icewake.index.DeleteStrategy.POSITION;
import static io.icewake.writer.TableMode.HISTORY;
import static io.icewake.writer.TableMode.MIRROR;
import static io.icewake.writer.TableMode.SOFT_DELETE;

import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexOptions;
import io.icewake.writer.TableMode;
import io.icewake.writer.table.ModelRun.Key;
import io.icewake.writer.table.ModelRun.Setup;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A slice of {@link WriterModelIT}. Each case's name has its seed. */
class WriterModelTest {
  static Stream<Setup> setups() {
    return Stream.of(
        setup(1, ADAPTIVE, 2, MIRROR, Key.INTEGER, false),
        setup(2, MIXED, 3, MIRROR, Key.COMPOSITE, true),
        setup(3, POSITION, 3, MIRROR, Key.NONE, false),
        setup(4, MIXED, 2, SOFT_DELETE, Key.INTEGER, false),
        setup(5, ADAPTIVE, 2, HISTORY, Key.COMPOSITE, false));
  }

  private static Setup setup(
      long seed,
      DeleteStrategy strategy,
      int format,
      TableMode mode,
      Key key,
      boolean partitioned) {
    return new Setup(
        seed, strategy, format, mode, key, partitioned, 1 << 20, IndexOptions.Mode.ON, 60, 25);
  }

  @ParameterizedTest
  @MethodSource("setups")
  void everyCommitEqualsThePlainMap(Setup setup) {
    try (ModelRun run = new ModelRun(setup)) {
      run.run();
    }
  }
}
