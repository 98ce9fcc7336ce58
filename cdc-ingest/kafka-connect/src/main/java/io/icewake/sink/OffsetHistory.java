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

  /** No record below the offset lies after the place. With none, no such record has a place. */
  record OffsetMark(long offset, @Nullable SourceOffset furthest) {}

  private final List<OffsetMark> marks;
  private @Nullable SourceOffset furthest;

  /** The last of the stored ones is at the stored offset. */
  OffsetHistory(List<OffsetMark> stored) {
    marks = new ArrayList<>(stored);
    furthest = marks.get(marks.size() - 1).furthest();
  }

  void advanceTo(SourceOffset place) {
    if (furthest == null || place.isAfter(furthest)) {
      furthest = place;
    }
  }

  boolean hasPassed(SourceOffset place) {
    return furthest != null && furthest.isAfter(place);
  }

  /** Goes back to the last landmark that has not passed a place, and returns its offset. */
  long rewindTo(SourceOffset place) {
    while (true) {
      OffsetMark last = marks.get(marks.size() - 1);
      furthest = last.furthest();
      if (!hasPassed(place) || marks.size() == 1) {
        return last.offset();
      }
      marks.remove(marks.size() - 1);
    }
  }

  /** Adds a landmark at the present offset, and returns all that are to be stored. */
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

  /** The gap that a landmark would leave, as a share of its distance from the present. */
  private double gap(int index, long now) {
    long before = marks.get(index - 1).offset();
    return (marks.get(index + 1).offset() - before) / (now - before + 1.0);
  }
}
