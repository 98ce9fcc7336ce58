package io.icewake.cascade;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Collects steps until memory is short, so that one search of the mirror serves many of them. */
final class StepBatch {
  private final List<ChildTable> tables;
  private final long memoryBytes;
  private List<CascadeStep> steps = new ArrayList<>();
  private long bytes;
  private boolean acts;

  /** The steps and the rows that they reach each get this much memory. */
  StepBatch(List<ChildTable> tables, long memoryBytes) {
    this.tables = tables;
    this.memoryBytes = memoryBytes;
  }

  void add(CascadeStep step) {
    acts |= step instanceof CascadeStep.Action;
    if (!acts && step instanceof CascadeStep.Logged change) {
      change.table().write(change.change(), change.timeMicros(), false);
    } else if (!acts && step instanceof CascadeStep.Seen seen) {
      seen.table().markSeen(seen.serial());
    } else {
      steps.add(step);
      bytes += step.bytes();
      if (bytes > memoryBytes) {
        flush();
      }
    }
  }

  /**
   * Replays the steps and writes the resulting changes. A batch that reaches too many rows is split
   * in half. A single such action runs in rounds, each of which leaves fewer rows to find.
   */
  void flush() {
    Deque<List<CascadeStep>> waiting = new ArrayDeque<>(List.of(steps));
    steps = new ArrayList<>();
    bytes = 0;
    acts = false;
    while (!waiting.isEmpty()) {
      List<CascadeStep> next = waiting.pop();
      if (next.isEmpty()) {
        continue;
      }
      CascadeReplay replay = new CascadeReplay(tables, next, memoryBytes);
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
