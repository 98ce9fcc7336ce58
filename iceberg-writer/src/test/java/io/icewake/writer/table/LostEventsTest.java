package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.Unchanged;
import java.time.OffsetDateTime;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Unchanged values in a history from which another engine deletes rows. */
class LostEventsTest {
  private final TableFixture bench = new TableFixture();
  private final OtherEngine engine = new OtherEngine(bench);

  /** What happens between the deletion and the next change. */
  enum Then {
    NOTHING,
    RESTART,
    COMMIT_EXPIRY_AND_RESTART,
    UNSEEN_EXPIRY
  }

  @BeforeEach
  void start() {
    bench.mode = TableMode.HISTORY;
    bench.start(SHAPE, row(1, "old"), row(2, "old"));
    bench.update(1, "new");
    bench.update(2, "new");
    bench.insert(3, "new");
    bench.commit();
  }

  @AfterEach
  void close() {
    bench.close();
  }

  @ParameterizedTest
  @EnumSource
  void anEarlierRowDoesNotPassForTheLastAndACopyMendsIt(Then then) {
    engine.delete(row -> row.getField("id").equals(1) && row.getField("v").equals("new"));
    play(then);

    assertThatThrownBy(() -> touch(1))
        .isInstanceOf(TableStateException.class)
        .hasMessageContaining("resync");

    bench.start(SHAPE, row(1, "new"));
    assertThat(touch(1)).containsExactly(values(1, "new"));
  }

  @ParameterizedTest
  @EnumSource
  void deletingTheOldestRowsStopsNothing(Then then) {
    engine.delete(row -> row.getField("v").equals("old"));
    play(then);

    assertThat(touch(1)).containsExactly(values(1, "new"));
  }

  @ParameterizedTest
  @EnumSource(names = "UNSEEN_EXPIRY", mode = EnumSource.Mode.EXCLUDE)
  void deletingAllRowsOfAKeyStopsNoOtherKey(Then then) {
    engine.delete(row -> row.getField("id").equals(2));
    play(then);

    assertThat(touch(1)).containsExactly(values(1, "new"));
  }

  @Test
  void rowsAfterTheOneInDoubtStillServe() {
    engine.delete(row -> row.getField("id").equals(2) && row.getField("v").equals("new"));

    assertThat(touch(1)).containsExactly(values(1, "new"));
  }

  private void play(Then then) {
    if (then == Then.COMMIT_EXPIRY_AND_RESTART) {
      bench.insert(4, "new");
      bench.commit();
    }
    if (then == Then.COMMIT_EXPIRY_AND_RESTART || then == Then.UNSEEN_EXPIRY) {
      engine.expire();
    }
    if (then != Then.NOTHING) {
      bench.reopen(SHAPE);
    }
  }

  /** Updates a row and not its value, and returns what that has appended. */
  private List<List<Object>> touch(int id) {
    bench.writer.apply(new RowChange.Update(null, row(id, Unchanged.VALUE)), 1);
    bench.commit();
    return bench.rows(List.of("id", "v", "_source_time")).stream()
        .filter(row -> ((OffsetDateTime) row.get(2)).getNano() > 0)
        .map(row -> row.subList(0, 2))
        .toList();
  }
}
