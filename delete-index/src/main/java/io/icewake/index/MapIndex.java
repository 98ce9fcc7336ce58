package io.icewake.index;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/** An index that keeps every key, with no bound and no synopses. */
final class MapIndex implements TableIndex {
  private record Key(long high, long low) {}

  private final Map<Key, ArrayDeque<Long>> places = new HashMap<>();
  private final DeleteStrategy strategy;
  private boolean complete = true;

  MapIndex(DeleteStrategy strategy) {
    this.strategy = strategy;
  }

  @Override
  public long take(long high, long low) {
    long place = peek(high, low);
    remove(high, low, place);
    return place;
  }

  @Override
  public long peek(long high, long low) {
    ArrayDeque<Long> found = places.get(new Key(high, low));
    if (found != null && !found.isEmpty()) {
      return found.getFirst();
    }
    return complete ? ABSENT : strategy == DeleteStrategy.POSITION ? LOOK_UP : EQUALITY;
  }

  @Override
  public void put(long high, long low, long place) {
    places.computeIfAbsent(new Key(high, low), key -> new ArrayDeque<>(1)).add(place);
  }

  @Override
  public void expect(long rows) {}

  @Override
  public void load(
      int file, long first, long @Nullable [] highs, long[] lows, int count, LongPredicate skip) {
    for (int i = 0; i < count; i++) {
      if (!skip.test(first + i)) {
        put(highs == null ? 0 : highs[i], lows[i], Place.of(file, first + i));
      }
    }
  }

  @Override
  public void hide(long high, long low) {}

  @Override
  public void removed(long high, long low, long place) {
    remove(high, low, place);
  }

  private boolean remove(long high, long low, long place) {
    ArrayDeque<Long> found = places.get(new Key(high, low));
    return found != null && found.remove(place);
  }

  @Override
  public void move(
      int file, long first, long @Nullable [] highs, long[] lows, int count, long[] oldPlaces) {
    for (int i = 0; i < count; i++) {
      long high = highs == null ? 0 : highs[i];
      if (remove(high, lows[i], oldPlaces[i])) {
        put(high, lows[i], Place.of(file, first + i));
      }
    }
  }

  @Override
  public void committed() {
    if (strategy == DeleteStrategy.MIXED) {
      forgetAll();
    }
  }

  @Override
  public void forgetAll() {
    places.clear();
    complete = false;
  }

  @Override
  public void clear() {
    places.clear();
    complete = true;
  }

  @Override
  public boolean isComplete() {
    return complete;
  }

  @Override
  public boolean isWorthReloading() {
    return false;
  }

  @Override
  public boolean countChange(long high, long low) {
    return false;
  }

  @Override
  public void label(long high, long low, String label) {}

  @Override
  public boolean isHot(long high, long low) {
    return false;
  }

  @Override
  public List<HotKey> hottest(int limit) {
    return List.of();
  }

  @Override
  public void rebalance() {}

  @Override
  public IndexStats stats() {
    return new IndexStats(0, places.size(), 0, 0, 0, 0, 0, 0);
  }

  @Override
  public void close() {
    places.clear();
  }
}
