package io.icewake.writer.table;

import io.icewake.writer.commit.FencedTableOps;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.iceberg.exceptions.CommitFailedException;

/**
 * Counts the races that one commit has lost. Shards race each other all the time, so they try for
 * longer, and wait at random for up to a few attempts' time, which spreads them out.
 */
final class CommitAttempts {
  private static final int MOST = 10;
  private static final int MOST_OF_A_SHARD = 100;
  private static final long LONGEST_WAIT = TimeUnit.SECONDS.toNanos(2);

  private final FencedTableOps log;
  private long began = System.nanoTime();
  private int lost;

  CommitAttempts(FencedTableOps log) {
    this.log = log;
  }

  /** Takes note of a lost race, and tells whether to try again now. */
  boolean allowAnother() {
    lost++;
    if (!log.isSharded()) {
      return lost < MOST;
    }
    long longest = Math.min((System.nanoTime() - began) * lost, LONGEST_WAIT);
    LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(longest + 1));
    began = System.nanoTime();
    return lost < MOST_OF_A_SHARD;
  }

  void requireAnother() {
    if (!allowAnother()) {
      throw new CommitFailedException(
          "Other %s committed to %s first, %d times in a row",
          log.isSharded() ? "writers" : "engines", log.name(), lost);
    }
  }
}
