package io.icewake.mysql.ddl;

import io.icewake.mysql.ddl.MysqlPartitioning.Method;
import io.icewake.mysql.ddl.MysqlPartitioning.PartitionBounds;
import io.icewake.mysql.types.TypeKind;
import io.icewake.source.PartitionChange;
import io.icewake.source.PartitionChange.Remaining;
import io.icewake.writer.Slice;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where the mirror has the rows of some partitions.
 *
 * @param certain holds only rows of those partitions
 * @param possible holds the rest of them, and rows of others: text that only a collation takes for
 *     a listed value, or nulls that stand for dates
 */
public record PartitionRows(Slice certain, Slice possible) {
  static final PartitionRows ANYWHERE = new PartitionRows(Slice.none(), Slice.all());

  /** See {@link io.icewake.source.Source#droppedPartitions}. */
  public static Slice dropped(TableDefinition stored, TableDefinition later) {
    MysqlPartitioning before = stored.partitioning();
    MysqlPartitioning after = later.partitioning();
    if (before == null || before.method() == Method.UNKNOWN) {
      boolean canDrop = after != null && after.method() != Method.OTHER;
      return canDrop ? Slice.all() : Slice.none();
    }
    List<PartitionBounds> left = after == null ? List.of() : after.partitions();
    List<String> gone =
        before.partitions().stream()
            .filter(one -> left.stream().noneMatch(one::mayBe))
            .map(PartitionBounds::name)
            .toList();
    return gone.isEmpty() ? Slice.none() : of(stored, gone).all();
  }

  static PartitionRows of(TableDefinition table, List<String> names) {
    MysqlPartitioning scheme = table.partitioning();
    if (scheme == null || scheme.columns().isEmpty()) {
      return ANYWHERE;
    }
    try {
      List<PartitionAxis> axes = new ArrayList<>();
      for (int id : scheme.columns()) {
        ColumnDefinition column =
            table.mirroredFields().stream()
                .filter(field -> field.id() == id)
                .findFirst()
                .orElseThrow(UnsupportedDdlException::new);
        axes.add(new PartitionAxis(column, scheme.function(), table.key().contains(id)));
      }
      List<Integer> indexes = names.stream().map(scheme::indexOf).toList();
      UnsupportedDdlException.throwIf(indexes.contains(-1));
      return scheme.method() == Method.RANGE
          ? ranges(scheme.partitions(), indexes, axes)
          : lists(scheme.partitions(), indexes, axes);
    } catch (UnsupportedDdlException e) {
      return ANYWHERE;
    }
  }

  Slice all() {
    return Slice.anyOf(List.of(certain, possible));
  }

  /** The changes by which these rows have left the table. */
  List<PartitionChange> removed(boolean dropped, String reason) {
    return Stream.of(
            new PartitionChange(certain, dropped, Remaining.NONE, reason),
            new PartitionChange(possible, dropped, Remaining.FEWER, reason))
        .filter(change -> !change.rows().equals(Slice.none()))
        .toList();
  }

  /** The change after which only the source tells which of these rows it has. */
  List<PartitionChange> replaced(boolean dropped, String reason) {
    return all().equals(Slice.none())
        ? List.of()
        : List.of(new PartitionChange(all(), dropped, Remaining.UNKNOWN, reason));
  }

  private static PartitionRows ranges(
      List<PartitionBounds> all, List<Integer> indexes, List<PartitionAxis> axes) {
    PartitionAxis first = axes.get(0);
    // A zero TIMESTAMP is 0 or NULL, and so in the lowest range if that reaches above 0.
    boolean nullsAreLowest =
        first.column().type().kind() == TypeKind.TIMESTAMP
            && bound(all, 0).get(0).matches("[1-9]\\d*|MAXVALUE");
    Slice doubted = nullsAreLowest ? Slice.none() : falseNulls(axes);
    List<Slice> slices = new ArrayList<>();
    for (int index : indexes) {
      if (axes.size() > 1) {
        Slice lower = index == 0 ? Slice.none() : below(bound(all, index - 1), axes);
        slices.add(below(bound(all, index), axes).without(lower).without(doubted));
        continue;
      }
      String lower = index == 0 ? MysqlPartitioning.NULL : bound(all, index - 1).get(0);
      UnsupportedDdlException.throwIf(first.isText());
      slices.add(first.between(lower, bound(all, index).get(0)));
      if (index == 0 && doubted.equals(Slice.none())) {
        slices.add(first.nulls());
      }
    }
    return new PartitionRows(Slice.anyOf(slices), doubted);
  }

  private static List<String> bound(List<PartitionBounds> all, int index) {
    return all.get(index).tuples().stream().findFirst().orElseThrow(UnsupportedDdlException::new);
  }

  /** The rows below a tuple, where a null is below every value. */
  private static Slice below(List<String> bound, List<PartitionAxis> axes) {
    PartitionAxis first = axes.get(0);
    String value = bound.get(0);
    if (value.equals(MysqlPartitioning.MAXVALUE)) {
      return Slice.all();
    }
    List<Slice> slices =
        new ArrayList<>(List.of(first.nulls(), first.between(MysqlPartitioning.NULL, value)));
    if (axes.size() > 1) {
      Slice equal = listed(List.of(List.of(value)), List.of(first));
      Slice rest = below(bound.subList(1, bound.size()), axes.subList(1, axes.size()));
      slices.add(new Slice.AllOf(List.of(equal, rest)));
    }
    return Slice.anyOf(slices);
  }

  private static PartitionRows lists(
      List<PartitionBounds> all, List<Integer> indexes, List<PartitionAxis> axes) {
    List<List<String>> own = new ArrayList<>();
    List<List<String>> every = new ArrayList<>();
    boolean hasRest = false;
    boolean takesRest = false;
    for (int index = 0; index < all.size(); index++) {
      PartitionBounds partition = all.get(index);
      boolean chosen = indexes.contains(index);
      // MariaDB adds a partition behind the DEFAULT one, and leaves that one's rows where they are.
      UnsupportedDdlException.throwIf(
          partition.tuples().isEmpty() || (hasRest && (chosen || takesRest)));
      if (partition.takesTheRest()) {
        hasRest = true;
        takesRest = chosen;
      } else {
        every.addAll(partition.tuples());
        own.addAll(chosen ? partition.tuples() : List.of());
      }
    }
    boolean collates = axes.stream().anyMatch(PartitionAxis::isText);
    Slice unlisted =
        collates || takesRest ? Slice.all().without(listed(every, axes)) : Slice.none();
    Slice certain = Slice.anyOf(List.of(listed(own, axes), collates ? Slice.none() : unlisted));
    Slice nulls = falseNulls(axes);
    return new PartitionRows(
        certain.equals(Slice.none()) ? certain : certain.without(nulls),
        Slice.anyOf(List.of(nulls, collates ? unlisted : Slice.none())));
  }

  private static Slice listed(List<List<String>> tuples, List<PartitionAxis> axes) {
    PartitionAxis first = axes.get(0);
    if (tuples.isEmpty() || !first.function().isEmpty()) {
      return Slice.anyOf(tuples.stream().map(tuple -> first.giving(tuple.get(0))).toList());
    }
    Set<List<@Nullable Object>> values = new LinkedHashSet<>();
    for (List<String> tuple : tuples) {
      List<@Nullable Object> mirrored = new ArrayList<>();
      tuple.forEach(value -> mirrored.add(axes.get(mirrored.size()).mirrored(value)));
      values.add(mirrored);
    }
    return new Slice.Values(axes.stream().map(axis -> axis.column().id()).toList(), values);
  }

  private static Slice falseNulls(List<PartitionAxis> axes) {
    return Slice.anyOf(
        axes.stream().filter(PartitionAxis::hasFalseNulls).map(PartitionAxis::nulls).toList());
  }
}
