package io.icewake.writer.table;

import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.commit.FencedTableOps;
import io.icewake.writer.commit.PendingMetadata;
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

  private final FencedTableOps ops;
  private long began = System.nanoTime();
  private int lost;

  CommitAttempts(FencedTableOps ops) {
    this.ops = ops;
  }

  /**
   * Tries one commit, and tells whether it succeeded.
   *
   * @param release spares the commit's files from deletion; it also runs if the outcome is unknown
   */
  static boolean tryCommit(
      FencedTableOps ops, PendingMetadata staged, CommitRecord record, Runnable release) {
    boolean mayHaveCommitted = true;
    try {
      mayHaveCommitted = ops.commit(staged, record);
      return mayHaveCommitted;
    } finally {
      if (mayHaveCommitted) {
        release.run();
      }
    }
  }

  /** Takes note of a lost race, and tells whether to try again now. */
  boolean allowAnother() {
    lost++;
    if (!ops.isSharded()) {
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
          ops.isSharded() ? "writers" : "engines", ops.name(), lost);
    }
  }
}
