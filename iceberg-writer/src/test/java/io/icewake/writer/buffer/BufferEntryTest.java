package io.icewake.writer.buffer;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.files.PackedRow;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BufferEntryTest {
  private final RowBlocks blocks = new RowBlocks();

  @ParameterizedTest(name = "seed {0}")
  @ValueSource(longs = {1, 2, 3})
  void eachKeepsItsLastRowWhileItsNeighboursGrowAndShrink(long seed) {
    Random random = new Random(seed);
    List<BufferEntry> entries =
        LongStream.range(0, 200).mapToObj(key -> new BufferEntry(0, key)).toList();
    Object[] expected = new Object[entries.size()];
    for (int step = 0; step < 5_000; step++) {
      int at = step < expected.length ? step : random.nextInt(expected.length);
      int length = random.nextInt(random.nextInt(4) == 0 ? 2 * RowBlocks.LONGEST_ROW : 40);
      expected[at] = random.nextInt(20) == 0 ? List.of(step) : step + "x".repeat(length);
      entries.get(at).storeRow(row(expected[at]), blocks);
    }
    assertThat(entries).map(entry -> entry.row().get(0)).containsExactly(expected);
  }

  @Test
  void aRowThatWasReadOutlastsItsReplacement() {
    BufferEntry entry = new BufferEntry(0, 1);
    entry.storeRow(row("old"), blocks);
    PackedRow old = entry.row();
    entry.storeRow(row("new"), blocks);
    assertThat(List.of(old.get(0), entry.row().get(0))).containsExactly("old", "new");
  }

  @Test
  void aBusyKeyLeavesRoomUnusedOnlyWhenItOutgrowsIt() {
    BufferEntry entry = new BufferEntry(0, 1);
    entry.storeRow(row("x".repeat(100)), blocks);
    assertThat(entry.storeRow(row("x".repeat(200)), blocks)).isGreaterThan(100);
    for (int length : new int[] {1, 200, 50, 205}) {
      assertThat(entry.storeRow(row("x".repeat(length)), blocks)).isZero();
    }
  }

  private static PackedRow row(Object value) {
    return PackedRow.of(new Object[] {value});
  }
}
