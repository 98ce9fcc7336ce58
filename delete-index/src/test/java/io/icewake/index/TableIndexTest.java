package io.icewake.index;

import static io.icewake.index.TableIndex.ABSENT;
import static io.icewake.index.TableIndex.EQUALITY;
import static io.icewake.index.TableIndex.LOOK_UP;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class TableIndexTest {
  private final IndexBudget budget = new IndexBudget(1 << 20);

  @Test
  void mixedDeletesByPositionOnlyWithinACommit() {
    assertThat(twoCommits(DeleteStrategy.MIXED))
        .containsExactly(ABSENT, ABSENT, Place.of(0, 0), ABSENT, EQUALITY, EQUALITY);
  }

  @Test
  void adaptiveDeletesByPositionAcrossCommits() {
    assertThat(twoCommits(DeleteStrategy.ADAPTIVE))
        .containsExactly(ABSENT, ABSENT, Place.of(0, 0), ABSENT, Place.of(0, 1), Place.of(0, 2));
  }

  /** Insert 1, insert 2, delete 1, insert 1; then update 2, delete 1. */
  private List<Long> twoCommits(DeleteStrategy strategy) {
    TableIndex index = budget.open(KeyKind.INTEGER, strategy);
    List<Long> decisions = new ArrayList<>();
    decisions.add(index.take(0, 1));
    index.put(0, 1, Place.of(0, 0));
    decisions.add(index.take(0, 2));
    index.put(0, 2, Place.of(0, 1));
    decisions.add(index.take(0, 1));
    decisions.add(index.take(0, 1));
    index.put(0, 1, Place.of(0, 2));
    index.committed();
    decisions.add(index.take(0, 2));
    index.put(0, 2, Place.of(1, 0));
    decisions.add(index.take(0, 1));
    return decisions;
  }

  @Test
  void eachDeleteFromAMultisetTakesOneOfTheEqualRows() {
    TableIndex index = budget.open(KeyKind.MULTISET, DeleteStrategy.MIXED);
    LongStream.range(0, 3).forEach(row -> index.put(5, 6, row));
    index.committed();
    assertThat(LongStream.range(0, 4).map(unused -> index.take(5, 6)))
        .containsExactlyInAnyOrder(0L, 1L, 2L, ABSENT);
  }

  @Test
  void copiesOfARowBeyondTheLimitAreLookedUp() {
    TableIndex index = budget.open(KeyKind.MULTISET, DeleteStrategy.ADAPTIVE);
    LongStream.rangeClosed(0, HashSegment.MAX_COPIES).forEach(row -> index.put(5, 6, row));
    LongStream.range(0, HashSegment.MAX_COPIES).forEach(unused -> index.take(5, 6));
    assertThat(index.take(5, 6)).isEqualTo(LOOK_UP);
    index.removed(5, 6, HashSegment.MAX_COPIES);
    assertThat(index.isComplete()).isTrue();
  }

  @Test
  void findsAscendingKeysWithGapsOfEveryWidthAndNoneBetweenThem() {
    SplittableRandom random = new SplittableRandom(1);
    for (int bits = 0; bits <= 55; bits++) {
      long[] keys = new long[300];
      keys[0] = Long.MIN_VALUE;
      for (int at = 1; at < keys.length; at++) {
        keys[at] = keys[at - 1] + 1 + random.nextLong(1L << bits);
      }
      if (bits % 5 == 4) {
        keys[keys.length - 1] = Long.MAX_VALUE;
      }
      try (TableIndex index = budget.open(KeyKind.INTEGER, DeleteStrategy.ADAPTIVE)) {
        index.load(3, 10, null, keys, keys.length, row -> row % 7 == 0);
        assertThat(index.stats().bytes()).isLessThan(12L * keys.length);
        for (int at = 0; at < keys.length; at++) {
          if (Arrays.binarySearch(keys, keys[at] + 1) < 0) {
            assertThat(index.take(0, keys[at] + 1)).isEqualTo(ABSENT);
          }
          assertThat(index.take(0, keys[at]))
              .as("key %d with gaps of %d bits", at, bits)
              .isEqualTo((10 + at) % 7 == 0 ? ABSENT : Place.of(3, 10 + at));
        }
        assertThat(index.stats().bytes()).isZero();
      }
    }
  }

  @Test
  void findsKeysThatManyFilesInterleave() {
    TableIndex index = budget.open(KeyKind.INTEGER, DeleteStrategy.ADAPTIVE);
    for (int file = 0; file < 50; file++) {
      long[] keys = LongStream.iterate(file, key -> key + 50).limit(100).toArray();
      index.load(file, 0, null, keys, keys.length, row -> false);
    }
    for (int key = 0; key < 5000; key++) {
      assertThat(index.take(0, key)).isEqualTo(Place.of(key % 50, key / 50));
    }
  }

  @Test
  void anOldRowOfAKeyNeverStandsForItsPackedLiveRow() {
    TableIndex index = budget.open(KeyKind.INTEGER, DeleteStrategy.ADAPTIVE);
    index.hide(0, 7);
    index.load(1, 0, null, LongStream.range(0, 100).toArray(), 100, row -> false);
    index.move(2, 0, null, new long[] {7}, 1, new long[] {Place.of(0, 3)});
    index.removed(0, 7, Place.of(2, 0));
    assertThat(index.peek(0, 7)).isEqualTo(Place.of(1, 7));
    assertThat(index.stats().forgotten()).isZero();
  }

  @Test
  void aHandoverPacksUpdatedKeysAgain() {
    TableIndex index = budget.open(KeyKind.INTEGER, DeleteStrategy.ADAPTIVE);
    long[] keys = LongStream.range(0, 20_000).toArray();
    Arrays.stream(keys).forEach(key -> index.put(0, key, key));
    index.committed();
    index.move(1, 0, null, keys, keys.length, keys);
    assertThat(index.peek(0, 12_345)).isEqualTo(Place.of(1, 12_345));
    assertThat(index.stats().bytes()).isLessThan(2L * keys.length);
  }

  @Test
  void listsTheHottestKeysWithLabelsAndBoundsAndLetsThemCool() {
    TableIndex index = budget.open(KeyKind.HASHED, DeleteStrategy.ADAPTIVE);
    int labels = 0;
    for (int change = 0; change < 3000; change++) {
      long key = change % 3 == 0 ? 1 : change % 30 == 1 ? 2 : 100 + change;
      if (index.countChange(9, key)) {
        index.label(9, key, key + "😀".repeat(100));
        labels++;
      }
    }
    assertThat(labels).isEqualTo(2);
    assertThat(index.hottest(10))
        .containsExactly(
            new HotKey("1" + "😀".repeat(31), 1000, 1000),
            new HotKey("2" + "😀".repeat(31), 100, 100));
    assertThat(index.isHot(9, 1)).isTrue();
    assertThat(index.isHot(9, 3099)).isFalse();
    LongStream.range(0, 20_000).forEach(key -> index.countChange(8, key));
    assertThat(index.isHot(9, 1)).isFalse();
  }

  @Test
  void refusesWhatBreaksItsContract() {
    TableIndex index = budget.open(KeyKind.INTEGER, DeleteStrategy.ADAPTIVE);
    index.put(0, 1, 0);
    assertThatIllegalStateException().isThrownBy(() -> index.put(0, 1, 1));
    assertThatIllegalStateException().isThrownBy(() -> index.removed(0, 2, 1));
    assertThatIllegalArgumentException().isThrownBy(() -> index.put(0, 2, ABSENT));
    assertThatIllegalArgumentException().isThrownBy(() -> index.take(1, 1));
    assertThatIllegalArgumentException().isThrownBy(() -> Place.of(0, Place.MAX_ROW + 1));
    index.put(0, 3, Place.of(Place.MAX_FILE, Place.MAX_ROW));
    assertThat(index.take(0, 3)).isEqualTo(Place.of(Place.MAX_FILE, Place.MAX_ROW));
    index.close();
    assertThatIllegalStateException().isThrownBy(() -> index.take(0, 1));
  }
}
