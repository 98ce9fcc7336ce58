package io.icewake.writer.scratch;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * An external merge sort in a fixed amount of memory. Runs are merged in levels as they come, so
 * their number, and the times that an item is copied, grow with the logarithm of the input.
 */
public class ExternalSorter<T> implements AutoCloseable {
  /** Items that can be read once. A sorter closes each run that it is given. */
  public interface Run<T> extends AutoCloseable {
    /** The next item, or null at the end. */
    @Nullable T next();

    /** The heap that the run holds from the first {@link #next} until it is closed. */
    default long memoryBytes() {
      return 0;
    }

    @Override
    default void close() {}

    default void forEach(Consumer<T> action) {
      for (T item = next(); item != null; item = next()) {
        action.accept(item);
      }
    }
  }

  /**
   * What a sorter may hold.
   *
   * @param bufferBytes for the items that are not in a run yet
   * @param mergeBytes for the open runs, although two are always allowed
   */
  public record Limits(long bufferBytes, long mergeBytes, int openRuns) {}

  private record Leveled<T>(Run<T> run, int level) {}

  private record Head<T>(T item, Run<T> rest) {}

  private final Comparator<T> order;
  private final ToLongFunction<T> size;
  private final Limits limits;
  private final Function<Run<T>, Run<T>> spill;
  private final List<Leveled<T>> runs = new ArrayList<>();
  private List<T> buffer = new ArrayList<>();
  private long bufferedBytes;

  /** The function {@code spill} copies a run out of the heap. */
  public ExternalSorter(
      Comparator<T> order, ToLongFunction<T> size, Limits limits, Function<Run<T>, Run<T>> spill) {
    this.order = order;
    this.size = size;
    this.limits = limits;
    this.spill = spill;
  }

  public void add(T item) {
    buffer.add(item);
    bufferedBytes += size.applyAsLong(item);
    if (bufferedBytes > limits.bufferBytes) {
      addSorted(spill.apply(takeBuffer()));
    }
  }

  /** Adds items that are in order already. They are copied only if there are too many runs. */
  public void addSorted(Run<T> run) {
    runs.add(new Leveled<>(run, 0));
    for (int fit = fanIn(); fit < runs.size() && level(fit) == level(1); fit = fanIn()) {
      mergeLast(fit);
    }
  }

  /** Hands over every item in order, and leaves the sorter empty. */
  public void drain(Consumer<T> output) {
    for (int fit = fanIn(); fit < runs.size(); fit = fanIn()) {
      mergeLast(Math.min(fit, runs.size() - fit + 1));
    }
    runs.add(new Leveled<>(takeBuffer(), 0));
    merge(runs).forEach(output);
    clear();
  }

  public void clear() {
    buffer = new ArrayList<>();
    bufferedBytes = 0;
    while (!runs.isEmpty()) {
      runs.remove(runs.size() - 1).run.close();
    }
  }

  @Override
  public void close() {
    clear();
  }

  /** How many of the last runs may be open at once. */
  private int fanIn() {
    int count = 0;
    for (long bytes = 0; count < Math.min(runs.size(), limits.openRuns); count++) {
      bytes += runs.get(runs.size() - 1 - count).run.memoryBytes();
      if (count >= 2 && bytes > limits.mergeBytes) {
        break;
      }
    }
    return count;
  }

  private int level(int fromEnd) {
    return runs.get(runs.size() - fromEnd).level;
  }

  private void mergeLast(int count) {
    int end = runs.size();
    int level = level(count) + 1;
    runs.add(new Leveled<>(spill.apply(merge(runs.subList(end - count, end))), level));
    for (int left = count; left > 0; left--) {
      runs.remove(end - count).run.close();
    }
  }

  private Run<T> takeBuffer() {
    buffer.sort(order);
    Queue<T> sorted = new ArrayDeque<>(buffer);
    buffer = new ArrayList<>();
    bufferedBytes = 0;
    return sorted::poll;
  }

  private Run<T> merge(List<Leveled<T>> inputs) {
    Queue<Head<T>> heads = new PriorityQueue<>((one, other) -> order.compare(one.item, other.item));
    inputs.forEach(input -> advance(input.run, heads));
    return () -> {
      Head<T> least = heads.poll();
      if (least == null) {
        return null;
      }
      advance(least.rest, heads);
      return least.item;
    };
  }

  private void advance(Run<T> run, Queue<Head<T>> heads) {
    T item = run.next();
    if (item != null) {
      heads.add(new Head<>(item, run));
    }
  }
}
