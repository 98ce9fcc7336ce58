package io.icewake.writer.scratch;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.scratch.ExternalSorter.Limits;
import io.icewake.writer.scratch.ExternalSorter.Run;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExternalSorterTest {
  private static final long RUN_BYTES = 1000;

  private int open;
  private int mostOpen;
  private int spills;
  private int copies;

  @ParameterizedTest
  @ValueSource(longs = {1, 2_000, 10_000, 100_000, 10_000_000})
  void itMergesLooseRowsAndRunsWithinItsMemory(long memory) {
    Random random = new Random(memory);
    List<Integer> expected = new ArrayList<>();
    List<Integer> sorted = new ArrayList<>();
    try (ExternalSorter<Integer> sorter = sorter(memory)) {
      for (int part = 0; part < 40; part++) {
        List<Integer> keys = random.ints(random.nextInt(50), 0, 500).boxed().toList();
        expected.addAll(keys);
        if (random.nextBoolean()) {
          keys.forEach(sorter::add);
        } else {
          sorter.addSorted(run(keys.stream().sorted().toList()));
        }
      }
      sorter.drain(sorted::add);
    }
    assertThat(sorted).isEqualTo(expected.stream().sorted().toList());
    assertThat(mostOpen).isBetween(2, (int) Math.min(16, Math.max(2, memory / 2 / RUN_BYTES)));
    assertThat(open).isZero();
  }

  @Test
  void whatFitsIsNeverWrittenTwice() {
    try (ExternalSorter<Integer> sorter = sorter(10_000)) {
      sorter.add(2);
      sorter.addSorted(run(List.of(1, 3)));
      List<Integer> sorted = new ArrayList<>();
      sorter.drain(sorted::add);
      assertThat(sorted).containsExactly(1, 2, 3);
    }
    assertThat(spills).isZero();
  }

  @ParameterizedTest
  @CsvSource({"16, 0", "17, 16", "256, 280", "4096, 8500"})
  void anItemIsCopiedOnceForEachLevelOfMerges(int runs, int mostCopies) {
    try (ExternalSorter<Integer> sorter = sorter(10_000_000)) {
      for (int item = 0; item < runs; item++) {
        sorter.addSorted(run(List.of(item)));
      }
      sorter.drain(item -> {});
    }
    assertThat(copies).isLessThanOrEqualTo(mostCopies);
  }

  private ExternalSorter<Integer> sorter(long memory) {
    Limits limits = new Limits(memory / 2, memory / 2, 16);
    return new ExternalSorter<>(Integer::compare, item -> 64, limits, this::spill);
  }

  private Run<Integer> spill(Run<Integer> items) {
    List<Integer> copy = new ArrayList<>();
    items.forEach(copy::add);
    spills++;
    copies += copy.size();
    return run(copy);
  }

  private Run<Integer> run(List<Integer> items) {
    return new Run<>() {
      private @Nullable Deque<Integer> rest;

      @Override
      public long memoryBytes() {
        return RUN_BYTES;
      }

      @Override
      public @Nullable Integer next() {
        if (rest == null) {
          rest = new ArrayDeque<>(items);
          mostOpen = Math.max(mostOpen, ++open);
        }
        return rest.poll();
      }

      @Override
      public void close() {
        open--;
      }
    };
  }
}
