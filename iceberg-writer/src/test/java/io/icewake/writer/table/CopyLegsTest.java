package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.ID;
import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.VALUE;
import static io.icewake.writer.table.TableFixture.addPart;
import static io.icewake.writer.table.TableFixture.finish;
import static io.icewake.writer.table.TableFixture.keyed;
import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.writer.Column;
import io.icewake.writer.Load;
import io.icewake.writer.Slice;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import io.icewake.writer.TableWriter;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Copies that are kept, suspended and reused. {@link ModelRepairs} covers their rows. */
class CopyLegsTest {
  private static final Instant NOW = Instant.ofEpochSecond(1);

  private final TableFixture bench = new TableFixture();

  @AfterEach
  void close() {
    bench.close();
  }

  @ParameterizedTest
  @EnumSource(names = {"MIRROR", "SOFT_DELETE"})
  void legsTouchNoDataFileAndAPatchedFirstCopyIsWrittenOnce(TableMode mode) {
    bench.mode = mode;
    Load first = bench.reopen().load(SHAPE, NOW);
    addPart(first, row(1, "old"), row(2, "old"), row(3, "old"));
    String part = bench.storedFiles().get(0);
    String kept = suspend(first);
    bench.catalog.reads.clear();
    for (int leg = 0; leg < 20; leg++) {
      Load load = resume(SHAPE, kept);
      try (Load.Patch patch = load.patch(1 << 20)) {
        patch.put(row(1, "leg " + leg));
        patch.remove(row(2, null));
        patch.finish();
      }
      kept = suspend(load);
    }
    assertThat(bench.catalog.reads).isNotEmpty().allMatch(name -> name.endsWith(".part"));
    assertThat(bench.storedFiles().stream().filter(name -> name.endsWith(".part")))
        .hasSizeLessThan(10);

    bench.reopen();
    finish(resume(SHAPE, kept), row(1, "late"), row(4, "late"));
    bench.commit();

    assertThat(bench.rows(List.of("id", "v")))
        .containsExactlyInAnyOrder(values(1, "leg 19"), values(3, "old"), values(4, "late"));
    assertThat(bench.liveDataFiles()).contains(part);
    assertThat(bench.storedFiles()).containsExactlyInAnyOrderElementsOf(bench.namedFiles());
  }

  @ParameterizedTest
  @EnumSource
  void aNewTablesColumnsChangeBetweenLegs(TableMode mode) {
    bench.mode = mode;
    Column gone = new Column(9, "gone", Types.StringType.get());
    Load first = bench.reopen().load(new TableShape(List.of(gone, ID, VALUE), List.of(1)), NOW);
    addPart(first, row("g", 1, "a"), row("g", 2, "b"));
    try (Load.Patch patch = first.patch(1 << 20)) {
      patch.remove(row(null, 2, null));
      patch.finish();
    }
    String kept = suspend(first);
    assertThat(bench.writer.hasChanges()).isFalse();
    TableShape next =
        keyed(new Column(1, "n", Types.LongType.get()), VALUE, new Column(3, "x", ID.type()));

    Load load = bench.writer.load(next, NOW.plusSeconds(1));
    assertThat(load.reuse(kept, Map.of(3, 7))).isTrue();
    finish(load, row(3L, "c", null));
    bench.commit();

    assertThat(bench.scan(Slice.all()))
        .containsExactlyInAnyOrder(values(1L, "a", 7), values(3L, "c", null));
    assertThat(bench.table().schemas().values()).allMatch(one -> one.findField("gone") == null);
  }

  @Test
  void partsOfAnotherKeyTypeOrModeAreRefused() {
    Load first = bench.reopen().load(SHAPE, NOW);
    addPart(first, row(1, "a"));
    String kept = suspend(first);

    for (TableShape other :
        List.of(
            new TableShape(SHAPE.columns(), List.of(1)),
            keyed(ID, new Column(2, "v", ID.type())))) {
      assertThat(bench.reopen().load(other, NOW).reuse(kept, Map.of())).isFalse();
    }
    bench.mode = TableMode.HISTORY;
    assertThat(bench.reopen().load(SHAPE, NOW).reuse(kept, Map.of())).isFalse();
  }

  @Test
  void publishedFilesAreNeitherTakenAgainNorDeleted() {
    bench.start(SHAPE, row(1, "a"));
    Load first = bench.writer.load(SHAPE, NOW);
    addPart(first, row(2, "b"));
    String kept = suspend(first);
    try (TableWriter late = bench.open()) {
      Load overtaken = late.load(SHAPE, NOW);
      assertThat(overtaken.reuse(kept, Map.of())).isTrue();
      // This copy writes its one difference anew, and so has no use for the kept file.
      finish(overtaken, row(1, "a"));

      finish(resume(SHAPE, kept));
      assertThat(bench.writer.load(SHAPE, NOW).reuse(kept, Map.of())).isFalse();
      bench.reopen();
      finish(resume(SHAPE, kept));
      bench.commit();

      assertThatThrownBy(() -> late.commit("late", Map.of()))
          .isInstanceOf(StaleWriterException.class);
    }
    assertThat(bench.reopen().load(SHAPE, NOW).reuse(kept, Map.of())).isFalse();
    assertThat(bench.rows()).containsExactly(values(2, "b"));
  }

  @Test
  void aLostFileIsNoticedByAnotherProcessOrAtTheEnd() {
    Load first = bench.reopen().load(SHAPE, NOW);
    addPart(first, row(1, "a"));
    String part = bench.storedFiles().get(0);
    String kept = suspend(first);
    bench.catalog.io.deleteFile(part);

    try (TableWriter other = bench.open()) {
      assertThat(other.load(SHAPE, NOW).reuse(kept, Map.of())).isFalse();
    }
    assertThatThrownBy(resume(SHAPE, kept)::finish).isInstanceOf(NotFoundException.class);
    assertThat(bench.catalog.io.fileExists(kept)).isFalse();
  }

  @ParameterizedTest
  @EnumSource
  void aSuspendedCopyLeavesTheWriterAsItWas(TableMode mode) {
    bench.mode = mode;
    bench.start(SHAPE, row(1, "a"));
    bench.insert(2, "b");
    Load load = bench.writer.load(keyed(ID), NOW);
    load.markGap();
    addPart(load, row(9));
    load.suspend();
    bench.insert(3, "c");
    bench.commit();

    assertThat(bench.scan(Slice.all()))
        .containsExactlyInAnyOrder(values(1, "a"), values(2, "b"), values(3, "c"));
    assertThat(bench.table().properties()).doesNotContainKey("icewake.last-gap");
    assertThat(bench.storedFiles()).containsExactlyInAnyOrderElementsOf(bench.namedFiles());
  }

  @Test
  void anotherEnginesUpdateDuringASuspendedCopyIsStillNoticed() {
    bench.mode = TableMode.SOFT_DELETE;
    bench.start(SHAPE, row(1, "a"), row(2, "b"));
    bench.insert(3, "c");
    new OtherEngine(bench).merge(row -> row.get(0).equals(1), row -> row.setField("v", "foreign"));

    bench.writer.load(SHAPE, NOW).suspend();

    assertThatThrownBy(bench::commit).isInstanceOf(TableStateException.class);
  }

  private Load resume(TableShape shape, String kept) {
    Load load = bench.writer.load(shape, NOW);
    assertThat(load.reuse(kept, Map.of())).isTrue();
    return load;
  }

  private static String suspend(Load load) {
    String kept = load.keep().orElseThrow();
    load.suspend();
    return kept;
  }
}
