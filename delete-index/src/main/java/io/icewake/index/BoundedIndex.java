package io.icewake.index;

import io.icewake.synopsis.KeyHash;
import java.util.BitSet;
import java.util.List;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/** Chooses each delete from a table's {@link IndexEntries}. */
final class BoundedIndex implements TableIndex {
  private static final int MIN_RUN_LENGTH = 16;

  /** A large load should not push out the tables that are really being changed. */
  private static final int LOADED_ROWS_PER_OPERATION = 8;

  private final KeyKind kind;
  private final DeleteStrategy strategy;
  private final IndexEntries entries;

  /** Whether earlier commits may hold rows that were never reported, and so never counted. */
  private boolean hasUnreportedRows;

  private boolean closed;
  private long hits;
  private long misses;
  private long missesAtClear;
  private long absent;
  private long filtered;

  BoundedIndex(KeyKind kind, DeleteStrategy strategy, IndexEntries entries) {
    this.kind = kind;
    this.strategy = kind == KeyKind.MULTISET ? DeleteStrategy.POSITION : strategy;
    this.entries = entries;
  }

  @Override
  public long take(long high, long low) {
    long decision = decide(high, low, true);
    if (decision >= 0) {
      hits++;
    } else if (decision == ABSENT) {
      absent++;
      filtered += isComplete() ? 0 : 1;
    } else {
      misses++;
    }
    entries.addActivity(1);
    return decision;
  }

  @Override
  public long peek(long high, long low) {
    return decide(high, low, false);
  }

  private long decide(long high, long low, boolean remove) {
    check(high);
    long hash = KeyHash.of(high, low);
    long place = entries.find(hash, high, low, HashSegment.ANY_PLACE, remove);
    if (place >= 0) {
      return place;
    }
    boolean mayBeForgotten = entries.forgotten().mayHoldLive(hash, low, remove);
    if (!mayBeForgotten && !hasUnreportedRows) {
      return ABSENT;
    }
    boolean mayBeInOpenCommit = mayBeForgotten && entries.mayHaveForgottenOpenRow(low);
    return strategy == DeleteStrategy.POSITION || mayBeInOpenCommit ? LOOK_UP : EQUALITY;
  }

  @Override
  public void put(long high, long low, long place) {
    check(high);
    entries.write(high, low, Place.checked(place));
    entries.addActivity(1);
  }

  @Override
  public void expect(long count) {
    if (count < 0) {
      throw new IllegalArgumentException("A table cannot have " + count + " rows");
    }
    entries.expect(Math.min(count, 1L << 48));
  }

  @Override
  public void load(
      int file,
      long firstRow,
      long @Nullable [] highs,
      long[] lows,
      int count,
      LongPredicate skipped) {
    check(file, firstRow, highs, count);
    if (strategy == DeleteStrategy.MIXED) {
      hasUnreportedRows = true;
      return;
    }
    BitSet live = new BitSet(count);
    for (int at = 0; at < count; at++) {
      live.set(at, !skipped.test(firstRow + at));
    }
    store(Place.of(file, firstRow), highs, lows, count, live);
  }

  @Override
  public void move(
      int file, long firstRow, long @Nullable [] highs, long[] lows, int count, long[] oldPlaces) {
    check(file, firstRow, highs, count);
    BitSet live = new BitSet(count);
    for (int at = 0; at < count; at++) {
      live.set(at, remove(high(highs, at), lows[at], oldPlaces[at]));
    }
    entries.trim();
    store(Place.of(file, firstRow), highs, lows, count, live);
  }

  private void store(
      long firstPlace, long @Nullable [] highs, long[] lows, int count, BitSet live) {
    for (int from = 0, to; from < count; from = to) {
      to = kind == KeyKind.INTEGER ? endOfAscent(lows, from, count) : count;
      if (kind == KeyKind.INTEGER && to - from >= MIN_RUN_LENGTH) {
        entries.load(new KeyRun(firstPlace + from, lows, from, to, live::get));
        continue;
      }
      for (int at = from; at < to; at++) {
        if (live.get(at)) {
          entries.load(high(highs, at), lows[at], firstPlace + at);
        }
      }
    }
    entries.addActivity(count / LOADED_ROWS_PER_OPERATION + 1);
  }

  private static int endOfAscent(long[] keys, int from, int count) {
    int to = from + 1;
    while (to < count && to - from < KeyRun.MAX_LENGTH && keys[to - 1] < keys[to]) {
      to++;
    }
    return to;
  }

  @Override
  public void hide(long high, long low) {
    check(high);
    if (!hasUnreportedRows) {
      entries.hide(KeyHash.of(high, low));
    }
  }

  @Override
  public void removed(long high, long low, long place) {
    check(high);
    if (!remove(high, low, place) && !hasUnreportedRows) {
      entries.forgotten().remove(KeyHash.of(high, low));
    }
  }

  private boolean remove(long high, long low, long place) {
    return entries.find(KeyHash.of(high, low), high, low, Place.checked(place), true) >= 0;
  }

  @Override
  public void committed() {
    if (strategy == DeleteStrategy.MIXED) {
      forgetAll();
    } else {
      entries.endCommit();
      entries.trim();
    }
  }

  @Override
  public void forgetAll() {
    entries.clear();
    hasUnreportedRows = true;
  }

  @Override
  public void clear() {
    entries.clear();
    hasUnreportedRows = false;
    missesAtClear = misses;
  }

  @Override
  public boolean isComplete() {
    return !hasUnreportedRows && !entries.forgotten().hasLive();
  }

  @Override
  public boolean isWorthReloading() {
    return !hasUnreportedRows
        && entries.forgotten().hasLive()
        && misses - missesAtClear > 1000 + (entries.size() + entries.forgotten().rows()) / 16
        && entries.hasFarMoreMemoryThanAtOverflow();
  }

  @Override
  public boolean countChange(long high, long low) {
    check(high);
    entries.addActivity(1);
    return entries.countChange(high, low);
  }

  @Override
  public void label(long high, long low, String label) {
    entries.counts().label(high, low, label);
  }

  @Override
  public void forgetChanges(long high, long low) {
    entries.counts().forget(high, low);
  }

  @Override
  public boolean isHot(long high, long low) {
    return entries.counts().isHot(high, low);
  }

  @Override
  public KeySet hotKeys() {
    return entries.counts().hotKeys();
  }

  @Override
  public List<HotKey> hottest(int limit) {
    return entries.counts().hottest(limit);
  }

  @Override
  public void rebalance() {
    entries.rebalance();
  }

  @Override
  public IndexStats stats() {
    long forgotten = entries.forgotten().rows();
    return new IndexStats(
        entries.bytes(),
        entries.size(),
        forgotten,
        hits,
        misses,
        absent,
        filtered,
        entries.evictions());
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      entries.close();
    }
  }

  private long high(long @Nullable [] highs, int at) {
    return highs == null || kind == KeyKind.INTEGER ? 0 : highs[at];
  }

  private void check(int file, long firstRow, long @Nullable [] highs, int count) {
    check(0);
    if (highs == null && kind != KeyKind.INTEGER) {
      throw new IllegalArgumentException(kind + " keys need their high halves");
    }
    Place.of(file, firstRow + Math.max(0, count - 1));
  }

  private void check(long high) {
    if (closed) {
      throw new IllegalStateException("The index is closed");
    }
    if (high != 0 && kind == KeyKind.INTEGER) {
      throw new IllegalArgumentException("The high half of an INTEGER key must be 0");
    }
  }
}
