package io.icewake.index;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A table's {@link KeyRun}s, in lanes: sorted lists within which no two key ranges overlap. */
final class KeyRuns {
  /** A search tries every lane. This many hold a table of 16 buckets while it is compacted. */
  private static final int MAX_LANES = 20;

  private static final int LANE_BYTES = 128;

  private final List<ArrayList<KeyRun>> lanes = new ArrayList<>(0);
  private long runBytes;
  private long size;

  /** See {@link HashSegment#find}. */
  long find(long key, long place, boolean remove) {
    for (int index = lanes.size() - 1; index >= 0; index--) {
      ArrayList<KeyRun> lane = lanes.get(index);
      int at = firstEndingAtOrAfter(lane, key);
      if (at == lane.size() || lane.get(at).firstKey > key) {
        continue;
      }
      KeyRun run = lane.get(at);
      long found = run.find(key, place, remove);
      if (found >= 0) {
        size -= remove ? 1 : 0;
        if (run.live() == 0) {
          runBytes -= run.bytes();
          lane.remove(at);
          tidy(index);
        }
        return found;
      }
    }
    return HashSegment.NONE;
  }

  /** Returns the most that adding the run costs. */
  static long cost(KeyRun run) {
    return run.bytes() + LANE_BYTES;
  }

  /** Tells whether the run overlaps few enough others to be added. */
  boolean accepts(KeyRun run) {
    return laneFor(run) < MAX_LANES;
  }

  void add(KeyRun run) {
    int index = laneFor(run);
    if (index == lanes.size()) {
      lanes.add(new ArrayList<>(1));
    }
    ArrayList<KeyRun> lane = lanes.get(index);
    lane.add(firstEndingAtOrAfter(lane, run.firstKey), run);
    runBytes += run.bytes();
    size += run.live();
  }

  /** Evicts the runs that cost most for each live key, and among equals the lowest keys. */
  void shrinkTo(long bytes, EntryConsumer evicted) {
    if (bytes() <= bytes) {
      return;
    }
    List<KeyRun> all = new ArrayList<>();
    lanes.forEach(all::addAll);
    all.sort(Comparator.comparingDouble(KeyRun::bytesPerKey).reversed());
    Set<KeyRun> gone = new HashSet<>();
    for (int at = 0; at < all.size() && bytes() > bytes; at++) {
      KeyRun run = all.get(at);
      gone.add(run);
      runBytes -= run.bytes();
      size -= run.live();
      run.forEachLive(evicted);
    }
    for (int index = lanes.size() - 1; index >= 0; index--) {
      lanes.get(index).removeIf(gone::contains);
      tidy(index);
    }
  }

  void clear() {
    lanes.clear();
    runBytes = 0;
    size = 0;
  }

  long size() {
    return size;
  }

  long bytes() {
    return runBytes + (long) lanes.size() * LANE_BYTES;
  }

  private void tidy(int index) {
    if (lanes.get(index).isEmpty()) {
      lanes.remove(index);
    } else {
      lanes.get(index).trimToSize();
    }
  }

  private int laneFor(KeyRun run) {
    int index = 0;
    for (; index < lanes.size(); index++) {
      List<KeyRun> lane = lanes.get(index);
      int at = firstEndingAtOrAfter(lane, run.firstKey);
      if (at == lane.size() || lane.get(at).firstKey > run.lastKey) {
        break;
      }
    }
    return index;
  }

  private static int firstEndingAtOrAfter(List<KeyRun> lane, long key) {
    int from = 0;
    int to = lane.size();
    while (from < to) {
      int middle = (from + to) >>> 1;
      if (lane.get(middle).lastKey < key) {
        from = middle + 1;
      } else {
        to = middle;
      }
    }
    return from;
  }
}
