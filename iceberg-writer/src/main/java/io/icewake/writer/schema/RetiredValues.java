package io.icewake.writer.schema;

import static java.util.Objects.requireNonNull;

import io.icewake.writer.TableMode;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The values that a history's rows hold in retired fields. Such a row is outdated: it was written
 * before its column changed type, and is null in the column's present field.
 */
public final class RetiredValues {
  private final TableLayout layout;
  private final Map<Integer, int[]> predecessors = new TreeMap<>();

  /** Covers the source columns at these positions. */
  public RetiredValues(TableLayout layout, IntStream positions) {
    this.layout = layout;
    if (layout.mode() == TableMode.HISTORY && !layout.columns().retired().isEmpty()) {
      positions.forEach(position -> predecessors.put(position, layout.predecessors(position)));
      predecessors.values().removeIf(earlier -> earlier.length == 0);
    }
  }

  public RetiredValues(TableLayout layout) {
    this(layout, IntStream.range(0, layout.width()));
  }

  /** Whether none of the columns has changed its type. */
  public boolean isEmpty() {
    return predecessors.isEmpty();
  }

  /** The positions of a stored row that the other methods read. */
  public IntStream positions() {
    return predecessors.entrySet().stream()
        .flatMapToInt(
            column ->
                IntStream.concat(IntStream.of(column.getKey()), Arrays.stream(column.getValue())));
  }

  public boolean isOutdated(@Nullable Object[] row) {
    for (int position : predecessors.keySet()) {
      if (holder(row, position) >= 0) {
        return true;
      }
    }
    return false;
  }

  /** Gives the present fields those old values that {@link TypePromotion#convert} can tell. */
  public void convert(@Nullable Object[] row) {
    for (int position : predecessors.keySet()) {
      int from = holder(row, position);
      if (from >= 0) {
        row[position] =
            TypePromotion.convert(
                requireNonNull(row[from]),
                layout.field(from).type(),
                layout.field(position).type());
      }
    }
  }

  /** The retired field that has a column's value, or -1. */
  private int holder(@Nullable Object[] row, int position) {
    for (int earlier : requireNonNull(predecessors.get(position))) {
      if (row[position] == null && row[earlier] != null) {
        return earlier;
      }
    }
    return -1;
  }
}
