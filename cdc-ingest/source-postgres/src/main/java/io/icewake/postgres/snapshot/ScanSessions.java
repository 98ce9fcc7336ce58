package io.icewake.postgres.snapshot;

import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The sessions of one scan. They stay in their transactions until it ends, and the first of them
 * holds the lock.
 *
 * <p>Any other would queue behind DDL that waits for that lock, and so keep the scan from ending.
 * It gives up soon, and its statement takes a turn on a session that has its locks already.
 */
final class ScanSessions {
  private static final String FIRST = "SET LOCAL lock_timeout = '5s'; ";
  private static final String FURTHER = "SET LOCAL lock_timeout = '100ms'";
  private static final Duration GRACE = Duration.ofSeconds(1);

  private final CopySessionPool pool;
  private final String snapshot;
  private final ScanFailures failures;
  private final Set<CopySession> held = new HashSet<>();
  private final Deque<CopySession> idle = new ArrayDeque<>();
  private @Nullable CopySession first;
  private boolean mayGrow = true;
  private long awaitedSince;
  private volatile boolean awaited;
  private volatile @Nullable String ended;

  /** Takes the name under which the snapshot is exported. */
  ScanSessions(CopySessionPool pool, String snapshot, ScanFailures failures) {
    this.pool = pool;
    this.snapshot = snapshot;
    this.failures = failures;
  }

  /** Begins the first session with this statement. */
  void lock(String statement) throws SQLException {
    CopySession session = open(FIRST + statement);
    synchronized (this) {
      first = session;
      release(session);
    }
  }

  /** Does work that may be begun again. */
  <T> T query(SharedConnection.Work<T> work) {
    return query(work, () -> true);
  }

  <T> T query(ScanPlan plan, SharedConnection.Work<T> work) {
    return query(plan, work, () -> true);
  }

  /** Does work that may be begun again while it has had no effect. */
  <T> T query(ScanPlan plan, SharedConnection.Work<T> work, BooleanSupplier hadNoEffect) {
    return query(
        connection -> {
          Queries.execute(connection, plan.sql());
          return work.with(connection);
        },
        hadNoEffect);
  }

  private <T> T query(SharedConnection.Work<T> work, BooleanSupplier hadNoEffect) {
    while (true) {
      CopySession session = null;
      try {
        session = borrow();
        T result = work.with(session.connection());
        release(session);
        session = null;
        return result;
      } catch (SQLException e) {
        if (session == null
            || !ScanFailures.isLockTimeout(e)
            || !hadNoEffect.getAsBoolean()
            || !retire(session)) {
          throw translate(e);
        }
        session = null;
      } finally {
        if (session != null) {
          abandon(session);
        }
      }
    }
  }

  boolean isAwaited() {
    return awaited;
  }

  boolean hasEnded() {
    return ended != null;
  }

  /** Takes the server processes that DDL waits for, and ends if it has long been one of them. */
  void yieldLock(Set<Integer> blockers) {
    synchronized (this) {
      if (held.stream().noneMatch(session -> blockers.contains(session.pid()))) {
        return;
      }
      markAwaited();
      if (System.nanoTime() - awaitedSince < GRACE.toNanos()) {
        return;
      }
    }
    end("the copy gave way to a statement that waited for its lock");
  }

  void end(String reason) {
    List<CopySession> quiet;
    List<CopySession> working;
    synchronized (this) {
      markEnded(reason);
      quiet = List.copyOf(idle);
      quiet.forEach(held::remove);
      working = List.copyOf(held);
      idle.clear();
      held.clear();
    }
    working.forEach(pool::discard);
    quiet.forEach(pool::release);
  }

  RuntimeException translate(SQLException failure) {
    String reason = ended;
    return reason == null ? failures.translate(failure) : failures.retryable(reason);
  }

  private CopySession borrow() throws SQLException {
    synchronized (this) {
      while (ended == null && idle.isEmpty() && !mayGrow) {
        try {
          wait();
        } catch (InterruptedException e) {
          Thread.currentThread().interrupt();
          markEnded("the copy was stopped");
        }
      }
      requireRunning();
      CopySession session = idle.poll();
      if (session != null) {
        return session;
      }
    }
    return open(FURTHER);
  }

  private CopySession open(String statements) throws SQLException {
    CopySession session = pool.take();
    synchronized (this) {
      if (ended != null) {
        pool.release(session);
      }
      requireRunning();
      held.add(session);
    }
    session.importSnapshot(snapshot, statements);
    return session;
  }

  /** Rows that were read while the lock was lost do not count. */
  private synchronized void release(CopySession session) {
    requireRunning();
    idle.push(session);
    notifyAll();
  }

  /** Goes on without a session that could not get a lock, unless it is the first. */
  private boolean retire(CopySession session) {
    synchronized (this) {
      if (session.equals(first) || !held.remove(session)) {
        return false;
      }
      mayGrow = false;
      markAwaited();
    }
    pool.release(session);
    return true;
  }

  /** The session may be the one with the lock, so no chunk can be trusted from here on. */
  private void abandon(CopySession session) {
    synchronized (this) {
      markEnded("another part of the copy failed");
      if (!held.remove(session)) {
        return;
      }
    }
    pool.discard(session);
  }

  private synchronized void markAwaited() {
    if (!awaited) {
      awaitedSince = System.nanoTime();
      awaited = true;
    }
  }

  private synchronized void markEnded(String reason) {
    if (ended == null) {
      ended = reason;
    }
    notifyAll();
  }

  private void requireRunning() {
    String reason = ended;
    if (reason != null) {
      throw failures.retryable(reason);
    }
  }
}
