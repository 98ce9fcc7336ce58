package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.ID;
import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.VALUE;
import static io.icewake.writer.table.TableFixture.finish;
import static io.icewake.writer.table.TableFixture.keyed;
import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.writer.Column;
import io.icewake.writer.Load;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Copies of a table that has rows already. */
class DifferentialCopyTest {
  private static final Slice BELOW_TWO = new Slice.Range(List.of(1), List.of(), List.of(2));
  private static final TableShape NUMBERED = keyed(ID, new Column(2, "v", Types.IntegerType.get()));
  private static final Instant NOW = Instant.ofEpochSecond(1);

  private final TableFixture bench = new TableFixture();

  @AfterEach
  void close() {
    bench.close();
  }

  @ParameterizedTest
  @EnumSource
  void theOldFilesStayWhileColumnsAreAddedRenamedAndWidened(TableMode mode) {
    bench.mode = mode;
    bench.start(SHAPE, row(1, "a"), row(2, "b"), row(3, "c"), row(4, "d"));
    Set<String> files = bench.liveDataFiles();
    TableShape next =
        keyed(
            new Column(1, "id", Types.LongType.get()),
            new Column(2, "w", Types.StringType.get()),
            new Column(3, "x", Types.IntegerType.get()));

    Load load = bench.writer.load(next, NOW);
    load.markGap();
    assertThat(finish(load, row(1L, "a", null), row(2L, "b", null), row(3L, "c", 1))).isEqualTo(2);

    assertThat(bench.commitAndReadFeed()).hasSize(mode == TableMode.HISTORY ? 3 : 2);
    assertThat(bench.liveDataFiles()).containsAll(files);
    assertThat(bench.storedFiles()).containsExactlyInAnyOrderElementsOf(bench.namedFiles());
    if (mode == TableMode.HISTORY) {
      assertThat(bench.events("id"))
          .endsWith(values("gap", null), values("delete", 4L), values("update", 3L));
    }
  }

  @ParameterizedTest
  @EnumSource
  void aSwappedTableWithTheSameRowsChangesNothing(TableMode mode) {
    bench.mode = mode;
    bench.start(SHAPE, row(1, "a"), row(2, "b"));
    TableShape swapped =
        new TableShape(
            List.of(new Column(1, "v", VALUE.type()), new Column(2, "id", ID.type())), List.of(1));

    assertThat(finish(bench.writer.loadReplacement(swapped, NOW), row("b", 2), row("a", 1)))
        .isZero();

    assertThat(bench.writer.hasChanges()).isTrue();
    assertThat(bench.commitAndReadFeed()).isEmpty();
    assertThat(bench.scan(Slice.all())).containsExactly(values("a", 1), values("b", 2));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aHistoryGetsNoEventForAValueThatOnlyChangesItsType(boolean reshapedEarlier) {
    bench.mode = TableMode.HISTORY;
    bench.start(SHAPE, row(1, "1"), row(2, "2"), row(3, null), row(4, "x"));
    if (reshapedEarlier) {
      bench.reopen(NUMBERED);
      bench.insert(3, null);
      bench.commit();
    }

    Load load = bench.writer.load(NUMBERED, NOW);
    assertThat(finish(load, row(1, 1), row(2, 20), row(3, null), row(4, null))).isEqualTo(2);

    assertThat(bench.commitAndReadFeed())
        .satisfiesExactly(
            two -> assertThat(two).startsWith("INSERT [2, 20, update"),
            four -> assertThat(four).startsWith("INSERT [4, null, update"));
    assertThat(bench.events("v", "v_old"))
        .startsWith(values("copy", 1, "1"), values("copy", null, "2"));
    assertThat(bench.scan(Slice.all()))
        .containsExactlyInAnyOrder(values(1, 1), values(2, 20), values(3, null), values(4, null));
  }

  @ParameterizedTest
  @EnumSource(names = {"MIRROR", "SOFT_DELETE"})
  void aNewFieldShowsInTheFeedOnlyWhereItHasAValue(TableMode mode) {
    bench.mode = mode;
    bench.start(SHAPE, row(1, "1"), row(2, null));

    finish(bench.writer.load(NUMBERED, NOW), row(1, 1), row(2, null));

    assertThat(bench.commitAndReadFeed()).singleElement().asString().startsWith("UPDATE [1, 1");
  }

  @ParameterizedTest
  @EnumSource(names = {"MIRROR", "SOFT_DELETE"})
  void aColumnThatACopyLacksLeavesTheFilesAndNoRowChanges(TableMode mode) {
    bench.mode = mode;
    bench.start(SHAPE, row(1, "secret"));
    Set<String> files = bench.liveDataFiles();

    finish(bench.writer.load(keyed(ID), NOW), row(1));

    assertThat(bench.commitAndReadFeed()).isEmpty();
    assertThat(bench.liveDataFiles()).hasSize(1).doesNotContainAnyElementsOf(files);
  }

  @Test
  void aMirrorWithALostFileIsReplacedUnlessThatWouldLoseArchivedRows() {
    bench.start(SHAPE, row(1, "a"), row(2, "b"));
    bench.liveDataFiles().forEach(bench.catalog.io::deleteFile);

    assertThatThrownBy(() -> finish(archiving(SHAPE), row(2, "b")))
        .isInstanceOf(TableStateException.class)
        .hasMessageContaining("cannot be kept");
    assertThat(finish(bench.reopen().load(SHAPE, NOW), row(1, "a"), row(2, "b"))).isEqualTo(-1);
    bench.commit();

    assertThat(bench.rows()).containsExactly(values(1, "a"), values(2, "b"));
  }

  @ParameterizedTest
  @EnumSource
  void aTableThatAnotherEngineWroteIsReplacedOnlyAsAWholeAndKeepsItsArchive(TableMode mode) {
    bench.mode = mode;
    bench.start(SHAPE, row(1, "a"), row(2, "b"), row(3, "c"));
    new OtherEngine(bench).merge(row -> false, row -> row.setField("v", "foreign"));

    assertThatThrownBy(() -> finish(bench.reopen().load(SHAPE, NOW, BELOW_TWO, Slice.none())))
        .isInstanceOf(TableStateException.class)
        .hasMessageContaining("resync");
    assertThat(finish(archiving(SHAPE), row(2, "b"))).isEqualTo(-1);
    bench.commit();

    assertThat(bench.scan(Slice.all()))
        .containsExactlyInAnyOrder(values(1, "foreign"), values(2, "b"));
  }

  @ParameterizedTest
  @EnumSource
  void archivedRowsOutliveAnotherModeKeyAndType(TableMode mode) {
    bench.mode = mode == TableMode.HISTORY ? TableMode.SOFT_DELETE : TableMode.HISTORY;
    bench.start(SHAPE, row(-1, "deleted"), row(0, "10"), row(1, "11"), row(2, "12"));
    bench.delete(-1, null);
    bench.commit();
    bench.mode = mode;

    assertThat(finish(archiving(new TableShape(NUMBERED.columns(), List.of(1))), row(5, 11)))
        .isEqualTo(-1);
    bench.commit();

    assertThat(bench.scan(Slice.all())).containsExactlyInAnyOrder(values(0, 10), values(5, 11));
  }

  @Test
  void archivedRowsThatACopyCannotHoldStopIt() {
    bench.start(SHAPE, row(0, "x"), row(1, "x"));

    assertThatThrownBy(() -> finish(archiving(NUMBERED)))
        .isInstanceOf(TableStateException.class)
        .hasMessageContaining("another type");
    assertThatThrownBy(() -> finish(archiving(new TableShape(SHAPE.columns(), List.of(1)))))
        .isInstanceOf(TableStateException.class)
        .hasMessageContaining("the same new key");
    assertThat(bench.rows()).hasSize(2);
  }

  @Test
  void anEmptyWholeCopyEndsAHistorysRows() {
    bench.mode = TableMode.HISTORY;
    bench.start(SHAPE, row(1, "a"));

    Load load = bench.writer.load(new TableShape(SHAPE.columns(), List.of(1)), NOW);
    load.markGap();
    finish(load);
    bench.commit();

    assertThat(bench.events()).containsExactly(values("copy"), values("gap"), values("truncate"));
    assertThat(bench.scan(Slice.all())).isEmpty();
  }

  @Test
  void theOldFilesAreCompactedJustAfterTheirPartitionColumnIsWidened() {
    bench.partitionBy = List.of("truncate(50, id)");
    bench.start(SHAPE, row(1, "a"), row(2, "b"), row(3, "c"));
    for (int file = 0; file < 12; file++) {
      bench.insert(4 + file, "d");
      bench.commit();
    }
    TableShape wide = keyed(new Column(1, "id", Types.LongType.get()), VALUE);
    Slice low = new Slice.Range(List.of(1), List.of(), List.of(4));
    finish(bench.writer.load(wide, NOW, low, Slice.none()), row(1L, "a"), row(3L, "new"));
    bench.commit();

    assertThat(bench.maintain(false)).isPositive();

    assertThat(bench.liveDataFiles()).hasSize(1);
    assertThat(bench.rows()).hasSize(14).contains(values(3L, "new"), values(15L, "d"));
  }

  @Test
  void anOutageDoesNotGiveAHistoryASecondCopy() {
    bench.mode = TableMode.HISTORY;
    bench.start(SHAPE, row(1, "a"));
    Set<String> files = bench.liveDataFiles();
    bench.catalog.beforeRead =
        location -> {
          if (files.contains(location)) {
            throw new UncheckedIOException(new IOException("The store is down"));
          }
        };

    assertThatThrownBy(() -> finish(bench.writer.load(SHAPE, NOW), row(1, "a")))
        .isInstanceOf(UncheckedIOException.class);
  }

  private Load archiving(TableShape shape) {
    return bench.reopen().load(shape, NOW, Slice.all(), BELOW_TWO);
  }
}
