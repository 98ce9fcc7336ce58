package io.icewake.index;

import java.util.ArrayList;
import java.util.List;

/**
 * The memory that the indexes and synopses of all tables share. Thread-safe.
 *
 * <p>While there is enough, a table takes what it needs. When there is not, each may hold a share
 * that grows with the square root of its recent activity, and what a small table leaves of its
 * share goes to the others.
 *
 * <p>Each index may be on a thread of its own. The budget's lock covers arithmetic alone, so no
 * table waits for another's loading or eviction. A table that stalls keeps its memory until it next
 * runs, and the others evict more meanwhile.
 *
 * <p>Two things are not counted: about 600 bytes for each open table, and, while a thread rebuilds
 * one piece of a table or resizes its change counts, the old copy of that piece.
 */
public final class IndexBudget {
  // A table's structures belong to its thread, so nothing here takes memory away. It lowers the
  // table's limit, and the table gives back the excess. Time is counted in operations, which keeps
  // a seeded run repeatable.

  private final long bytes;
  private final IndexOptions options;
  private final List<Account> accounts = new ArrayList<>();
  private long used;
  private long sinceSharing;
  private long sinceAgeing;

  public IndexBudget(long bytes) {
    this(bytes, IndexOptions.DEFAULT);
  }

  public IndexBudget(long bytes, IndexOptions options) {
    if (bytes < 0) {
      throw new IllegalArgumentException("The index's memory cannot be negative: " + bytes);
    }
    this.bytes = bytes;
    this.options = options;
  }

  /** Opens the index of an empty table. */
  public TableIndex open(KeyKind kind, DeleteStrategy strategy) {
    Account account = new Account();
    synchronized (this) {
      accounts.add(account);
      share();
    }
    return new BoundedIndex(kind, strategy, new IndexEntries(kind, options, account, bytes));
  }

  public long bytes() {
    return bytes;
  }

  /** Returns what all tables hold together, which is never more than {@link #bytes}. */
  public synchronized long usedBytes() {
    return used;
  }

  /** Sets the limits by weighted max-min fairness: water-filling, with activity as the weight. */
  private void share() {
    sinceSharing = 0;
    double headroom = bytes / 16.0 / accounts.size();
    double demand = 0;
    for (Account account : accounts) {
      account.weight = 1 + Math.sqrt(account.activity);
      account.demand = account.held * (account.refused ? 2 : 1.125) + headroom + account.lacking;
      demand += account.demand;
    }
    double level = demand <= bytes ? 0 : level();
    for (Account account : accounts) {
      double limit = demand <= bytes ? account.demand + bytes - demand : level * account.weight;
      account.limit = Math.min(bytes, Math.round(limit));
    }
  }

  private double level() {
    double level = 0;
    while (true) {
      double left = (double) bytes;
      double weight = 0;
      for (Account account : accounts) {
        if (account.demand <= level * account.weight) {
          left -= account.demand;
        } else {
          weight += account.weight;
        }
      }
      if (weight == 0 || left / weight <= level) {
        return level;
      }
      level = left / weight;
    }
  }

  private void age() {
    sinceAgeing = 0;
    for (Account account : accounts) {
      account.activity /= 2;
      account.refused &= account.refusedLately;
      account.lacking = account.refused ? account.lacking : 0;
      account.refusedLately = false;
    }
  }

  /** One table's part of the budget. */
  final class Account {
    private volatile long limit;
    private long held;
    private double activity;
    private boolean refused;
    private boolean refusedLately;
    private long lacking;
    private double weight;
    private double demand;

    /** Returns the most that the table should hold, which may be less than it does. */
    long limit() {
      return limit;
    }

    /** Returns the most that the table could hold right now. */
    long allowance() {
      synchronized (IndexBudget.this) {
        return Math.min(limit, held + bytes - used);
      }
    }

    /**
     * Sets the holding as close to this as is allowed, and returns it. Asking for more never lowers
     * it.
     */
    long hold(long wanted) {
      synchronized (IndexBudget.this) {
        if (wanted > held && wanted > allowance()) {
          boolean firstRefusal = !refused;
          refused = true;
          refusedLately = true;
          lacking = wanted - held;
          if (firstRefusal) {
            share();
          }
        }
        long granted = Math.min(wanted, Math.max(held, allowance()));
        used += granted - held;
        held = granted;
        return granted;
      }
    }

    void addActivity(long operations) {
      synchronized (IndexBudget.this) {
        activity += (double) operations;
        sinceSharing += operations;
        sinceAgeing += operations;
        if (sinceAgeing > Math.max(1 << 16, bytes / 64)) {
          age();
        }
        if (sinceSharing >= 64L * accounts.size()) {
          share();
        }
      }
    }

    void close() {
      synchronized (IndexBudget.this) {
        used -= held;
        held = 0;
        accounts.remove(this);
        share();
        limit = 0;
      }
    }
  }
}
