package io.icewake.verify;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import io.icewake.writer.scratch.ByteSorter;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Overlay, sorter and judge together, against a map that is changed in the plainest way. */
class RowReconcilerTest {
  private static final List<Column> COLUMNS =
      List.of(
          new Column(1, "id", Types.IntegerType.get()),
          new Column(2, "a", Types.IntegerType.get()),
          new Column(3, "b", Types.IntegerType.get()));
  private static final int KEYS = 40;

  private final RowDigester digester = new RowDigester(new TableShape(COLUMNS, List.of(0)));

  static LongStream seeds() {
    return LongStream.range(0, 100);
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void exactlyTheFaultsThatOutliveTheChangesInFlightAreFound(long seed) {
    Random random = new Random(seed);
    Map<Integer, Object[]> source = new HashMap<>();
    Map<Integer, Object[]> mirror = new HashMap<>();
    for (int id = 0; id < KEYS; id += 2) {
      source.put(id, new Object[] {id, id, null});
      mirror.put(id, new Object[] {id, random.nextInt(5) == 0 ? -1 : id, null});
    }
    List<Object[]> stored = List.copyOf(mirror.values());
    // A few digests to a run, so that runs are merged on more than one level.
    try (ByteSorter sorter = new ByteSorter(100)) {
      ChangeDigester inFlight = new ChangeDigester(digester, sorter, 1 << 20);
      for (int i = random.nextInt(200); i > 0; i--) {
        RowChange change = randomChange(random, source);
        apply(change, source);
        apply(change, mirror);
        inFlight.apply(change, row -> row);
      }
      if (!inFlight.isTruncated()) {
        stored.forEach(row -> sorter.add(digest(RowDigest.Origin.MIRROR, 0, row).bytes()));
      }
      source.values().forEach(row -> sorter.add(digest(RowDigest.Origin.SOURCE, 0, row).bytes()));
      RowReconciler reconciler =
          new RowReconciler(digester, List.of(new BitSet()), inFlight.moves(), KEYS);
      sorter.drain(bytes -> reconciler.accept(RowDigest.parse(bytes)));
      reconciler.finish();

      assertThat(reconciler.differences())
          .containsExactlyInAnyOrderElementsOf(
              source.keySet().stream()
                  .filter(id -> !Arrays.equals(source.get(id), mirror.get(id)))
                  .map(id -> difference(RowDifference.Kind.DIFFERENT, id, "a"))
                  .toList());
    }
  }

  @Test
  void anEqualityDeleteHidesOnlyTheRowsOfTheFilesThatItAppliesTo() {
    RowReconciler reconciler =
        new RowReconciler(
            digester, List.of(BitSet.valueOf(new long[] {2}), new BitSet()), Set.of(), 9);
    for (int id : List.of(1, 2)) {
      reconciler.accept(
          new RowDigest(
              digester.key(new Object[] {id}),
              RowDigest.Origin.EQUALITY_DELETE,
              id - 1,
              RowDigest.NO_CELLS));
      reconciler.accept(digest(RowDigest.Origin.MIRROR, 0, id, 0, 0));
      reconciler.accept(digest(RowDigest.Origin.MIRROR, 1, id, 1, 1));
      reconciler.accept(digest(RowDigest.Origin.SOURCE, 0, id, 1, 1));
    }
    reconciler.finish();

    assertThat(reconciler.differences())
        .containsExactly(difference(RowDifference.Kind.DUPLICATE, 1));
  }

  @Test
  void aChangeThatAHistoryHasTwiceIsADuplicate() {
    RowReconciler reconciler = new RowReconciler(digester, List.of(), Set.of(), 9);
    reconciler.accept(digest(RowDigest.Origin.HISTORY, 5, 1, 0, 0));
    reconciler.accept(digest(RowDigest.Origin.HISTORY, 5, 1, 0, 0));
    reconciler.accept(digest(RowDigest.Origin.SOURCE, 0, 1, 0, 0));

    assertThat(reconciler.finish()).isEqualTo(new TableReport.Totals(0, 0, 0, 1));
  }

  @Test
  void anUpdateThatLeavesAValueOutDoesNotMakeUpForAMissingRow() {
    RowReconciler reconciler = new RowReconciler(digester, List.of(), Set.of(), 9);
    reconciler.accept(digest(RowDigest.Origin.LOG, 1, 1, 0, Unchanged.VALUE));
    reconciler.accept(digest(RowDigest.Origin.SOURCE, 0, 1, 0, 0));

    assertThat(reconciler.finish()).isEqualTo(new TableReport.Totals(1, 0, 0, 0));
  }

  @Test
  void moreMovedRowsThanFitInMemoryAreRefused() {
    try (ByteSorter sorter = new ByteSorter(1 << 20)) {
      ChangeDigester inFlight = new ChangeDigester(digester, sorter, 1000);
      RowChange move =
          new RowChange.Update(new Object[] {1, null, null}, new Object[] {2, 0, Unchanged.VALUE});

      assertThatThrownBy(
              () -> Collections.nCopies(10, move).forEach(one -> inFlight.apply(one, row -> row)))
          .isInstanceOf(NotComparableException.class)
          .hasMessageContaining("changed their key");
    }
  }

  @Test
  void longKeysThatStartAlikeAreToldApartAndShownShort() {
    RowDigester texts =
        new RowDigester(
            new TableShape(List.of(new Column(1, "k", Types.StringType.get())), List.of(0)));
    String start = "\u20ac".repeat(63);
    byte[] key = texts.key(new Object[] {start + "\uD83E\uDDCAa"});

    assertThat(key).isNotEqualTo(texts.key(new Object[] {start + "\uD83E\uDDCAb"}));
    assertThat(texts.describe(key)).isEqualTo(Map.of("k", start + "..."));
  }

  private static RowChange randomChange(Random random, Map<Integer, Object[]> rows) {
    int id = random.nextInt(KEYS);
    int other = random.nextInt(KEYS);
    if (random.nextInt(500) == 0) {
      return new RowChange.Truncate();
    }
    if (!rows.containsKey(id)) {
      return new RowChange.Insert(new Object[] {id, random.nextInt(9), null});
    }
    Object[] before = {id, null, null};
    if (random.nextInt(4) == 0) {
      return new RowChange.Delete(before);
    }
    Supplier<Object> value = () -> random.nextInt(4) == 0 ? random.nextInt(9) : Unchanged.VALUE;
    boolean moves = !rows.containsKey(other);
    return new RowChange.Update(
        moves ? before : null, new Object[] {moves ? other : id, value.get(), value.get()});
  }

  private static void apply(RowChange change, Map<Integer, Object[]> rows) {
    if (change instanceof RowChange.Insert insert) {
      rows.put((Integer) insert.row()[0], insert.row());
    } else if (change instanceof RowChange.Delete delete) {
      rows.remove(delete.before()[0]);
    } else if (change instanceof RowChange.Update update) {
      Object[] row = update.row().clone();
      Object[] old = rows.remove(update.before() == null ? row[0] : update.before()[0]);
      Arrays.setAll(row, i -> row[i] == Unchanged.VALUE ? old[i] : row[i]);
      rows.put((Integer) row[0], row);
    } else {
      rows.clear();
    }
  }

  private RowDigest digest(RowDigest.Origin kind, long order, Object... row) {
    return new RowDigest(digester.key(row), kind, order, digester.cells(row));
  }

  private static RowDifference difference(RowDifference.Kind kind, int id, String... columns) {
    return new RowDifference(kind, Map.of("id", Integer.toString(id)), List.of(columns), 1);
  }
}
