package io.icewake.cascade;

import io.icewake.cascade.ChildRows.Parent;
import io.icewake.writer.RowSearch;
import io.icewake.writer.files.RowSize;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The rows of one table's mirror that refer to the parents asked for so far. */
final class MirroredRows implements AutoCloseable {
  private final RowSearch search;
  private final ChildRows inMemory;
  private final Set<Parent> complete = new HashSet<>();
  private final List<ChildRows.Version> loaded = new ArrayList<>();
  private long bytes;

  MirroredRows(RowSearch search, ChildRows inMemory) {
    this.search = search;
    this.inMemory = inMemory;
  }

  List<ChildRows.Version> rows() {
    return loaded;
  }

  long bytes() {
    return bytes;
  }

  /** Whether every row that refers to this parent is loaded. */
  boolean hasAll(Parent parent) {
    return complete.contains(parent);
  }

  /**
   * Loads the rows of some more parents, and at least one row however little memory is left.
   *
   * @param needed tells whether a row is worth keeping
   * @return false if there was no room for all, after which no more can be loaded
   */
  boolean load(Set<Parent> parents, Predicate<@Nullable Object[]> needed, long room) {
    Query query = new Query(parents, needed, bytes + room);
    search.find(query);
    loaded.addAll(inMemory.versions(query.found));
    if (!query.full) {
      complete.addAll(parents);
    }
    return !query.full;
  }

  @Override
  public void close() {
    search.close();
  }

  private final class Query implements RowSearch.Query {
    private final Set<Parent> parents;
    private final Predicate<@Nullable Object[]> needed;
    private final long limit;
    private final Set<BoundForeignKey> references = new HashSet<>();
    private final List<@Nullable Object[]> found = new ArrayList<>();
    private boolean full;

    Query(Set<Parent> parents, Predicate<@Nullable Object[]> needed, long limit) {
      this.parents = parents;
      this.needed = needed;
      this.limit = limit;
      parents.forEach(parent -> references.add(parent.reference()));
      complete.forEach(parent -> references.add(parent.reference()));
    }

    @Override
    public Map<Integer, Collection<Object>> bounds() {
      Map<Integer, Collection<Object>> bounds = new HashMap<>();
      for (Parent parent : parents) {
        int column = parent.reference().boundedColumn();
        if (column < 0) {
          return Map.of();
        }
        bounds
            .computeIfAbsent(parent.reference().positions().get(column), none -> new ArrayList<>())
            .add(parent.values().get(column));
      }
      return bounds;
    }

    @Override
    public BitSet matches(List<@Nullable Object[]> rows) {
      BitSet wanted = new BitSet();
      BitSet known = new BitSet();
      for (BoundForeignKey reference : references) {
        List<@Nullable List<Object>> referred = reference.parentsOf(rows);
        for (int i = 0; i < referred.size(); i++) {
          List<Object> values = referred.get(i);
          if (values != null) {
            Parent parent = new Parent(reference, values);
            if (complete.contains(parent)) {
              known.set(i);
            } else if (parents.contains(parent)) {
              wanted.set(i);
            }
          }
        }
      }
      wanted.andNot(known);
      return wanted;
    }

    @Override
    public boolean take(@Nullable Object[] row) {
      if (needed.test(row)) {
        full = bytes > limit && !found.isEmpty();
        if (!full) {
          found.add(row);
          bytes += 2 * (CascadeStep.ROW_OVERHEAD + RowSize.of(row));
        }
      }
      return !full;
    }
  }
}
