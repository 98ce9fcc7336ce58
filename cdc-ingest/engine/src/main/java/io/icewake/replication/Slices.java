package io.icewake.replication;

import static java.util.Objects.requireNonNull;

import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;

/** Builds slices from others. */
public final class Slices {
  private Slices() {}

  /** The union, in which neighbouring ranges become one. */
  public static Slice union(Slice first, Slice second) {
    List<Slice> slices =
        new ArrayList<>(first instanceof Slice.AnyOf any ? any.slices() : List.of(first));
    if (second instanceof Slice.Range next && !next.from().isEmpty()) {
      for (int at = 0; at < slices.size(); at++) {
        if (slices.get(at) instanceof Slice.Range last
            && last.columns().equals(next.columns())
            && last.until().equals(next.from())) {
          slices.set(at, new Slice.Range(last.columns(), last.from(), next.until()));
          return Slice.anyOf(slices);
        }
      }
    }
    slices.addAll(second instanceof Slice.AnyOf any ? any.slices() : List.of(second));
    return Slice.anyOf(slices);
  }

  /**
   * A slice for a table that has other columns now, or else all of its rows.
   *
   * @param replaced whether it is another table, whose columns are matched by name
   * @param stored the columns that the mirror has now
   */
  static Slice carried(Slice slice, TableShape before, TableShape stored, boolean replaced) {
    Map<Integer, Integer> ids = new HashMap<>();
    for (Column old : before.columns()) {
      stored.columns().stream()
          .filter(
              now ->
                  replaced ? now.name().equals(old.name()) && now.id() > 0 : now.id() == old.id())
          .filter(
              now -> !slice.columnIds().contains(old.id()) || isPromoted(old.type(), now.type()))
          .forEach(now -> ids.put(old.id(), now.id()));
    }
    return ids.keySet().containsAll(slice.columnIds()) ? renumbered(slice, ids) : Slice.all();
  }

  private static boolean isPromoted(Type before, Type now) {
    return now.isPrimitiveType() && TypeUtil.isPromotionAllowed(before, now.asPrimitiveType());
  }

  private static Slice renumbered(Slice slice, Map<Integer, Integer> ids) {
    UnaryOperator<List<Integer>> columns =
        old -> old.stream().map(id -> requireNonNull(ids.get(id))).toList();
    UnaryOperator<List<Slice>> each =
        parts -> parts.stream().map(part -> renumbered(part, ids)).toList();
    if (slice instanceof Slice.Range range) {
      return new Slice.Range(columns.apply(range.columns()), range.from(), range.until());
    } else if (slice instanceof Slice.Values values) {
      return new Slice.Values(columns.apply(values.columns()), values.tuples());
    } else if (slice instanceof Slice.AnyOf any) {
      return new Slice.AnyOf(each.apply(any.slices()));
    } else if (slice instanceof Slice.AllOf all) {
      return new Slice.AllOf(each.apply(all.slices()));
    }
    return new Slice.Not(renumbered(((Slice.Not) slice).slice(), ids));
  }
}
