package io.icewake.cascade;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Gathers steps until memory is short, so that one search of the mirror serves many of them. */
final class Batch {
  private final List<ChildTable> tables;
  private final long memoryBytes;
  private List<Step> steps = new ArrayList<>();
  private long bytes;
  private boolean acts;

  /** The steps and the rows that they reach each get this much memory. */
  Batch(List<ChildTable> tables, long memoryBytes) {
    this.tables = tables;
    this.memoryBytes = memoryBytes;
  }

  void add(Step step) {
    acts |= step instanceof Step.Action;
    if (!acts && step instanceof Step.Logged change) {
      change.table().write(change.change(), change.timeMicros(), false);
    } else if (!acts && step instanceof Step.Heard heard) {
      heard.table().heard(heard.serial());
    } else {
      steps.add(step);
      bytes += step.bytes();
      if (bytes > memoryBytes) {
        flush();
      }
    }
  }

  /**
   * Gives the tables what the steps come to. Steps that reach too many rows are taken in halves,
   * and a single such action in rounds, each of which leaves fewer rows for it to find.
   */
  void flush() {
    Deque<List<Step>> waiting = new ArrayDeque<>(List.of(steps));
    steps = new ArrayList<>();
    bytes = 0;
    acts = false;
    while (!waiting.isEmpty()) {
      List<Step> next = waiting.pop();
      if (next.isEmpty()) {
        continue;
      }
      Replay replay = new Replay(tables, next, memoryBytes);
      if (replay.play() || next.size() == 1) {
        replay.publish();
        waiting.push(replay.unfinished());
      } else {
        waiting.push(next.subList(next.size() / 2, next.size()));
        waiting.push(next.subList(0, next.size() / 2));
      }
    }
  }
}
