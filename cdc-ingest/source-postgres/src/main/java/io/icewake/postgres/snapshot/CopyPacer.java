package io.icewake.postgres.snapshot;

import io.icewake.source.CopyThrottle;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/**
 * Pays a source's {@link CopyThrottle} in short waits, so that a reader can leave off when its lock
 * is wanted. The next reader pays what is left. Any thread may use it.
 */
public final class CopyPacer {
  private static final int PAYMENTS_PER_STATEMENT = 8;

  private final CopyThrottle throttle;
  private final AtomicLong owed = new AtomicLong();

  public CopyPacer(CopyThrottle throttle) {
    this.throttle = throttle;
  }

  /** Counts bytes that were read, and waits until the rate allows for all so far. */
  public void pay(long bytes) {
    pay(bytes, () -> false);
  }

  void pay(long bytes, BooleanSupplier hurry) {
    long left = bytes + owed.getAndSet(0);
    while (left > 0 && !hurry.getAsBoolean()) {
      long payment = Math.min(left, statementBytes() / PAYMENTS_PER_STATEMENT);
      throttle.acquire(payment);
      left -= payment;
    }
    owed.addAndGet(left);
  }

  /** See {@link CopyThrottle#statementBytes}. */
  public long statementBytes() {
    return throttle.statementBytes();
  }
}
