package io.icewake.sink;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Knows the changes that a source connector sends a second time after it was killed. They have new
 * offsets, but positions that the partition has passed.
 *
 * <p>When in doubt it takes a change for new, and then all that follow it too. A mirror that is
 * given the end of its log again comes to the same rows, while one that is given a part does not.
 */
final class RedeliveryFilter {
  /** More than the rows of one page, which PostgreSQL's COPY logs at one position. */
  private static final int MOST_AT_ONE_POSITION = 2048;

  /**
   * What is stored with the shard.
   *
   * @param latestTime no change that is sent again has a later one
   * @param atLast the fingerprints of the changes at the last position
   */
  record Stored(@Nullable SourceOffset last, long latestTime, List<Long> atLast) {
    static final Stored NONE = new Stored(null, Long.MIN_VALUE, List.of());
  }

  private final Set<Long> atLast = new LinkedHashSet<>();
  private @Nullable SourceOffset last;
  private long latestTime;

  /** Nearly every change is alone at its position, and is spared a fingerprint. */
  private @Nullable LongSupplier firstAtLast;

  RedeliveryFilter(Stored stored) {
    last = stored.last();
    latestTime = stored.latestTime();
    atLast.addAll(stored.atLast());
  }

  boolean isRepeated(SourceOffset position, LongSupplier fingerprint) {
    if (last == null || !last.origin().equals(position.origin()) || position.time() > latestTime) {
      return false;
    }
    int order = position.compareTo(last);
    return order < 0 || (order == 0 && fingerprints().contains(fingerprint.getAsLong()));
  }

  /** Takes note of a change that is applied. */
  void add(SourceOffset position, LongSupplier fingerprint) {
    if (!position.equals(last)) {
      reset();
      last = position;
      firstAtLast = fingerprint;
    } else if (fingerprints().size() < MOST_AT_ONE_POSITION) {
      atLast.add(fingerprint.getAsLong());
    }
    latestTime = Math.max(latestTime, position.time());
  }

  /** For a change with no position, which may be one that was sent again. */
  void reset() {
    last = null;
    firstAtLast = null;
    atLast.clear();
  }

  Stored stored() {
    return new Stored(last, latestTime, new ArrayList<>(fingerprints()));
  }

  private Set<Long> fingerprints() {
    if (firstAtLast != null) {
      atLast.add(firstAtLast.getAsLong());
      firstAtLast = null;
    }
    return atLast;
  }
}
