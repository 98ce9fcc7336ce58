package io.icewake.writer.compaction;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RowSorterTest {
  private static final Comparator<RewriteRow> ORDER = Comparator.comparingInt(row -> row.position);
  private static final long RUN_BYTES = 1000;

  private int open;
  private int mostOpen;
  private int spills;

  @ParameterizedTest
  @ValueSource(longs = {1, 2_000, 10_000, 100_000, 10_000_000})
  void itMergesLooseRowsAndRunsWithinItsMemory(long memory) {
    Random random = new Random(memory);
    List<Integer> expected = new ArrayList<>();
    List<Integer> sorted = new ArrayList<>();
    try (RowSorter sorter = new RowSorter(ORDER, memory, this::spill, new WorkThrottle(() -> {}))) {
      for (int part = 0; part < 40; part++) {
        List<Integer> keys = random.ints(random.nextInt(50), 0, 500).boxed().toList();
        expected.addAll(keys);
        if (random.nextBoolean()) {
          keys.forEach(key -> sorter.add(row(key)));
        } else {
          sorter.add(run(keys.stream().sorted().map(RowSorterTest::row).toList()));
        }
      }
      drain(sorter.finish()).forEach(row -> sorted.add(row.position));
    }
    assertThat(sorted).isEqualTo(expected.stream().sorted().toList());
    assertThat(mostOpen).isBetween(2, (int) Math.min(16, Math.max(2, memory / 2 / RUN_BYTES)));
    assertThat(open).isZero();
  }

  @Test
  void whatFitsIsNeverWrittenTwice() {
    try (RowSorter sorter = new RowSorter(ORDER, 10_000, this::spill, new WorkThrottle(() -> {}))) {
      sorter.add(row(2));
      sorter.add(run(List.of(row(1), row(3))));
      assertThat(drain(sorter.finish())).extracting(row -> row.position).containsExactly(1, 2, 3);
    }
    assertThat(spills).isZero();
  }

  private RowSorter.SortedRun spill(RowCursor rows) {
    spills++;
    return run(drain(rows));
  }

  private RowSorter.SortedRun run(List<RewriteRow> rows) {
    return new RowSorter.SortedRun() {
      @Override
      public long memoryBytes() {
        return RUN_BYTES;
      }

      @Override
      public RowCursor open() {
        mostOpen = Math.max(mostOpen, ++open);
        Deque<RewriteRow> rest = new ArrayDeque<>(rows);
        return new RowCursor() {
          @Override
          public @Nullable RewriteRow next() {
            return rest.poll();
          }

          @Override
          public void close() {
            open--;
          }
        };
      }
    };
  }

  private static List<RewriteRow> drain(RowCursor cursor) {
    List<RewriteRow> rows = new ArrayList<>();
    for (RewriteRow row = cursor.next(); row != null; row = cursor.next()) {
      rows.add(row);
    }
    return rows;
  }

  private static RewriteRow row(int key) {
    return new RewriteRow(new Object[0], 0, key, null);
  }
}
