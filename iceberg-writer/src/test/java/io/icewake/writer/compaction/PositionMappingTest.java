package io.icewake.writer.compaction;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.iceberg.inmemory.InMemoryOutputFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PositionMappingTest {
  private record Entry(int input, int position, int output, long high, long low) {}

  private boolean spilled;

  private InMemoryOutputFile scratch() {
    spilled = true;
    return new InMemoryOutputFile();
  }

  @ParameterizedTest
  @CsvSource({"true, 0", "false, 0", "true, 40000", "false, 10000000"})
  void itReplaysWhatWasAddedWhetherOrNotThatFitsInMemory(boolean hashed, long memory)
      throws IOException {
    Random random = new Random(memory);
    List<Entry> added = new ArrayList<>();
    PositionMapping trail = new PositionMapping(300, hashed, memory, this::scratch);
    for (int i = 0; i < 5000; i++) {
      long low = i % 7 == 0 ? Long.MIN_VALUE : i % 7 == 1 ? Long.MAX_VALUE : random.nextLong();
      long high = hashed ? random.nextLong() : 0;
      Entry entry = new Entry(random.nextInt(300), random.nextInt(Integer.MAX_VALUE), i, high, low);
      trail.add(entry.input(), entry.position(), i, high, low);
      added.add(entry);
    }
    trail.close();
    for (int pass = 0; pass < 2; pass++) {
      List<Entry> replayed = new ArrayList<>();
      trail.replay((a, b, c, d, e) -> replayed.add(new Entry(a, b, c, d, e)));
      assertThat(replayed).isEqualTo(added);
    }
    assertThat(spilled).isEqualTo(trail.bytes() > memory);
  }

  @Test
  void aMergeOfIntegerKeysTakesFourBytesARow() {
    PositionMapping trail = new PositionMapping(8, false, 1 << 20, this::scratch);
    for (int row = 0; row < 100_000; row++) {
      trail.add(row % 8, row / 8, 0, 0, 3L * row);
    }
    assertThat(trail.bytes()).isEqualTo(400_000);
  }
}
