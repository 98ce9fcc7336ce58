package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.writer.DuplicateKeyException;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class NewKeysTest {
  private final TableFixture bench = new TableFixture();

  @AfterEach
  void close() {
    bench.close();
  }

  @ParameterizedTest
  @EnumSource(TableMode.class)
  void aLiveKeyIsRefusedInTheFilesAndInTheBuffer(TableMode mode) {
    bench.mode = mode;
    bench.start(TableFixture.SHAPE, row(1, "a"));

    assertThatThrownBy(
            () -> {
              insertNew(1);
              bench.delete(1, null);
              bench.commit();
            })
        .isInstanceOfSatisfying(DuplicateKeyException.class, NewKeysTest::hasCauseAndFix);
    bench.reopen(TableFixture.SHAPE);
    insertNew(2);
    assertThatThrownBy(() -> insertNew(2))
        .isInstanceOfSatisfying(DuplicateKeyException.class, NewKeysTest::hasCauseAndFix);
  }

  @ParameterizedTest
  @EnumSource(TableMode.class)
  void aKeyIsFreeAfterADeleteATruncateOrACopyThatLacksIt(TableMode mode) {
    bench.mode = mode;
    bench.start(TableFixture.SHAPE, row(1, "a"));
    List<Runnable> removals =
        List.of(
            () -> bench.delete(1, null),
            () -> bench.writer.apply(new RowChange.Truncate(), 0),
            () -> {
              var load =
                  bench.writer.load(TableFixture.SHAPE, bench.clock.instant().plusSeconds(1));
              try (var part = load.part(1 << 20)) {
                part.add(row(2, "b"));
                part.finish();
              }
              load.finish();
            });
    for (Runnable removal : removals) {
      removal.run();
      insertNew(1);
      bench.commit();
      if (removals.indexOf(removal) < 2) {
        removal.run();
        bench.commit();
        insertNew(1);
        bench.commit();
      }
    }

    assertThat(bench.rows(List.of("id", "v"))).contains(List.of(1, "new"));
  }

  private static void hasCauseAndFix(DuplicateKeyException failure) {
    assertThat(failure).hasMessage("It is repeated. Change it.");
    assertThat(failure.description()).isEqualTo("It is repeated.");
    assertThat(failure.fix()).isEqualTo("Change it.");
  }

  private void insertNew(int id) {
    bench.writer.requireAbsent(row(id, "new"), "It is repeated.", "Change it.");
    bench.insert(id, "new");
  }
}
