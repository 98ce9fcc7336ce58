package io.icewake.writer.compaction;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.Function;

/**
 * An external merge sort. Half its memory gathers loose rows, and half holds the open runs of a
 * merge. Files that are in order already join as runs, and are not copied unless there are too many
 * to open at once.
 */
final class RowSorter implements AutoCloseable {
  /** Each open run also holds a connection to the store. */
  private static final int MOST_OPEN_RUNS = 16;

  /** Rows in order, which can be read once. */
  interface SortedRun {
    /** The heap that it holds while open. */
    long memoryBytes();

    RowCursor open();
  }

  private record Head(RewriteRow row, RowCursor rest) {}

  private final Comparator<RewriteRow> order;
  private final long halfMemory;
  private final Function<RowCursor, SortedRun> spill;
  private final Deque<SortedRun> runs = new ArrayDeque<>();
  private final List<RowCursor> open = new ArrayList<>();
  private List<RewriteRow> loose = new ArrayList<>();
  private long looseBytes;

  /**
   * @param spill drains rows into a scratch file
   */
  RowSorter(
      Comparator<RewriteRow> order,
      long memoryBytes,
      Function<RowCursor, SortedRun> spill,
      WorkThrottle throttle) {
    this.order =
        (a, b) -> {
          throttle.step();
          return order.compare(a, b);
        };
    this.halfMemory = memoryBytes / 2;
    this.spill = spill;
  }

  void add(RewriteRow row) {
    loose.add(row);
    looseBytes += row.bytes;
    if (looseBytes > halfMemory) {
      runs.add(spill.apply(sortLoose()));
    }
  }

  void add(SortedRun run) {
    runs.add(run);
  }

  /** All the rows, in order. The sorter must stay open while they are read. */
  RowCursor finish() {
    while (true) {
      long bytes = 0;
      while (!runs.isEmpty() && hasRoom(bytes + runs.element().memoryBytes())) {
        bytes += runs.element().memoryBytes();
        open.add(runs.remove().open());
      }
      if (runs.isEmpty()) {
        open.add(sortLoose());
        return mergeOpen();
      }
      runs.add(spill.apply(mergeOpen()));
      close();
    }
  }

  private boolean hasRoom(long bytes) {
    return open.size() < 2 || (open.size() < MOST_OPEN_RUNS && bytes <= halfMemory);
  }

  private RowCursor sortLoose() {
    loose.sort(order);
    Deque<RewriteRow> sorted = new ArrayDeque<>(loose);
    loose = new ArrayList<>();
    looseBytes = 0;
    return sorted::poll;
  }

  private RowCursor mergeOpen() {
    Queue<Head> heads = new PriorityQueue<>(Comparator.comparing(Head::row, order));
    open.forEach(cursor -> advance(cursor, heads));
    return () -> {
      Head least = heads.poll();
      if (least == null) {
        return null;
      }
      advance(least.rest(), heads);
      return least.row();
    };
  }

  private static void advance(RowCursor cursor, Queue<Head> heads) {
    RewriteRow row = cursor.next();
    if (row != null) {
      heads.add(new Head(row, cursor));
    }
  }

  @Override
  public void close() {
    while (!open.isEmpty()) {
      open.remove(open.size() - 1).close();
    }
  }
}
