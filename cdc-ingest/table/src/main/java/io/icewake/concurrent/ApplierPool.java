package io.icewake.concurrent;

import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The threads of all tables' appliers. They are few, since each may hold an open Parquet file. When
 * all are stuck while a task waits, as behind a store that does not answer, the pool grows.
 */
final class ApplierPool extends ThreadPoolExecutor {
  private static final int THREADS = 4;
  private static final int MOST_THREADS = 32;
  private static final long STUCK_MILLIS = 500;

  private final ScheduledExecutorService watchdog;
  private @Nullable Runnable waiting;

  @SuppressWarnings("FutureReturnValueIgnored") // It runs until the pool is shut down.
  ApplierPool(ThreadFactory threads) {
    super(THREADS, THREADS, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), threads);
    watchdog = Executors.newSingleThreadScheduledExecutor(threads);
    watchdog.scheduleWithFixedDelay(this::watch, STUCK_MILLIS, STUCK_MILLIS, TimeUnit.MILLISECONDS);
  }

  @Override
  public List<Runnable> shutdownNow() {
    watchdog.shutdownNow();
    return super.shutdownNow();
  }

  private void watch() {
    Runnable next = getQueue().peek();
    if (next == null) {
      resize(getActiveCount() + 1);
    } else if (next.equals(waiting)) {
      resize(getPoolSize() + THREADS);
    }
    waiting = next;
  }

  private void resize(int wanted) {
    int threads = Math.max(THREADS, Math.min(MOST_THREADS, wanted));
    setMaximumPoolSize(Math.max(threads, getMaximumPoolSize()));
    setCorePoolSize(threads);
    setMaximumPoolSize(threads);
  }
}
