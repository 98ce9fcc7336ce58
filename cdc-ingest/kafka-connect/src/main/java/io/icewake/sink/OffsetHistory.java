package io.icewake.sink;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How far a partition has come in the source's log, now and at a few earlier offsets. They lie
 * closer together the newer they are. A shard that learns of a truncate late reads again from one.
 */
final class OffsetHistory {
  private static final int MOST = 12;

  /**
   * No record below the Kafka offset lies after {@code furthest}, which is null if none has a
   * position.
   */
  record OffsetMark(long offset, @Nullable SourceOffset furthest) {}

  private final List<OffsetMark> marks;
  private @Nullable SourceOffset furthest;

  /** The last of the stored ones is at the stored offset. */
  OffsetHistory(List<OffsetMark> stored) {
    marks = new ArrayList<>(stored);
    furthest = marks.get(marks.size() - 1).furthest();
  }

  void advanceTo(SourceOffset position) {
    if (furthest == null || position.isAfter(furthest)) {
      furthest = position;
    }
  }

  boolean hasPassed(SourceOffset position) {
    return furthest != null && furthest.isAfter(position);
  }

  /** Goes back to the last mark that has not passed a position, and returns its offset. */
  long rewindTo(SourceOffset position) {
    while (true) {
      OffsetMark last = marks.get(marks.size() - 1);
      furthest = last.furthest();
      if (!hasPassed(position) || marks.size() == 1) {
        return last.offset();
      }
      marks.remove(marks.size() - 1);
    }
  }

  /** Adds a mark at the present offset, and returns all that are to be stored. */
  List<OffsetMark> mark(long offset) {
    marks.add(new OffsetMark(offset, furthest));
    if (marks.size() > MOST) {
      int leastMissed = 1;
      for (int i = 2; i < marks.size() - 1; i++) {
        leastMissed = gap(i, offset) < gap(leastMissed, offset) ? i : leastMissed;
      }
      marks.remove(leastMissed);
    }
    return List.copyOf(marks);
  }

  /** The gap that a mark would leave, as a share of its distance from the present. */
  private double gap(int index, long now) {
    long before = marks.get(index - 1).offset();
    return (marks.get(index + 1).offset() - before) / (now - before + 1.0);
  }
}
