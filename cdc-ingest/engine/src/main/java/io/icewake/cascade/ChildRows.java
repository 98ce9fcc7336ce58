package io.icewake.cascade;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Some of a table's rows in memory, by their identity and by the parents that they refer to. */
final class ChildRows {
  private final List<Integer> key;
  private final List<BoundForeignKey> references;
  private final Map<List<@Nullable Object>, Deque<Version>> byIdentity = new HashMap<>();
  private final Map<Parent, Set<Version>> byParent = new HashMap<>();

  /** A parent row, as {@link BoundForeignKey#parentsOf} gives it. */
  record Parent(BoundForeignKey reference, List<Object> values) {}

  /** One state of one row. Equal rows of a table with no key are distinct versions. */
  static final class Version {
    final @Nullable Object[] row;
    final List<Parent> parents;

    Version(@Nullable Object[] row, List<Parent> parents) {
      this.row = row;
      this.parents = parents;
    }
  }

  ChildRows(ChildTable table) {
    key = table.key();
    references = table.searchableReferences();
  }

  /** Computes the parents of some rows, all at once. */
  List<Version> versions(List<@Nullable Object[]> rows) {
    List<Version> versions =
        rows.stream().map(row -> new Version(row, new ArrayList<>(references.size()))).toList();
    for (BoundForeignKey reference : references) {
      List<@Nullable List<Object>> parents = reference.parentsOf(rows);
      for (int i = 0; i < versions.size(); i++) {
        List<Object> values = parents.get(i);
        if (values != null) {
          versions.get(i).parents.add(new Parent(reference, values));
        }
      }
    }
    return versions;
  }

  void clear() {
    byIdentity.clear();
    byParent.clear();
  }

  /** Adds a row, in the place of any with the same key. */
  void put(Version version) {
    if (!key.isEmpty()) {
      remove(version.row);
    }
    byIdentity
        .computeIfAbsent(identity(key, version.row), none -> new ArrayDeque<>(1))
        .add(version);
    for (Parent parent : version.parents) {
      byParent.computeIfAbsent(parent, none -> new LinkedHashSet<>(2)).add(version);
    }
  }

  /** Removes the row with this one's key, or one row that equals it, if the set has such a row. */
  void remove(@Nullable Object[] row) {
    List<@Nullable Object> identity = identity(key, row);
    Deque<Version> equal = byIdentity.get(identity);
    if (equal != null) {
      Version version = equal.remove();
      if (equal.isEmpty()) {
        byIdentity.remove(identity);
      }
      for (Parent parent : version.parents) {
        byParent.computeIfPresent(
            parent, (same, rows) -> rows.remove(version) && rows.isEmpty() ? null : rows);
      }
    }
  }

  List<Version> referringTo(Parent parent) {
    return List.copyOf(byParent.getOrDefault(parent, Set.of()));
  }

  /** The values of a row's key, or all of them if there is no key. */
  static List<@Nullable Object> identity(List<Integer> key, @Nullable Object[] row) {
    if (key.isEmpty()) {
      return Arrays.asList(row);
    }
    @Nullable Object[] values = new Object[key.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = row[key.get(i)];
    }
    return Arrays.asList(values);
  }
}
