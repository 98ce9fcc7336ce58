package io.icewake.postgres.catalog;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.icewake.postgres.catalog.RelationDefinition.Partition;
import io.icewake.writer.Slice;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A table's partitions at one moment, as a tree, and the rows of a mirror that each one holds. A
 * partition that was stored with no bound counts as the table's own, and as holding any row.
 */
public final class PartitionLayout {
  /** The {@link PartitionBound#parent} that is the table itself. */
  public static final long ROOT = 0;

  private final RelationColumns columns;
  private final Map<Long, Partition> partitions = new HashMap<>();
  private final Map<Long, PartitionBound> bounds = new HashMap<>();
  private final Map<Long, List<Partition>> children = new HashMap<>();

  public PartitionLayout(RelationDefinition definition) {
    columns = definition.columns();
    Map<Long, PartitionBound> previous = new HashMap<>();
    for (Partition partition : definition.partitions()) {
      PartitionBound stored =
          requireNonNullElse(
              partition.bound(), PartitionBound.withoutValues(ROOT, PartitionBound.OPAQUE));
      partitions.put(partition.oid(), partition);
      bounds.put(partition.oid(), stored.expanded(previous.put(stored.parent(), stored)));
      children.computeIfAbsent(stored.parent(), oid -> new ArrayList<>()).add(partition);
    }
  }

  public Optional<Partition> find(long oid) {
    return Optional.ofNullable(partitions.get(oid));
  }

  public List<Partition> children(long parent) {
    return children.getOrDefault(parent, List.of());
  }

  /** A partition and those above it, from the bottom up; empty if the table lacks it. */
  public List<Partition> ancestry(long oid) {
    List<Partition> path = new ArrayList<>();
    for (Partition one = partitions.get(oid); one != null; one = partitions.get(parent(one))) {
      path.add(one);
    }
    return path;
  }

  /** The OIDs of a partition and of those below it. */
  public List<Long> subtree(long oid) {
    List<Long> oids = new ArrayList<>(List.of(oid));
    children(oid).forEach(child -> oids.addAll(subtree(child.oid())));
    return oids;
  }

  public long parent(Partition partition) {
    return bound(partition).parent();
  }

  public boolean isDefault(Partition partition) {
    return bound(partition).kind() == PartitionBound.DEFAULT;
  }

  /** Whether both have a partition, and it has not left the table between them. */
  public boolean shares(long oid, PartitionLayout other) {
    return partitions.containsKey(oid)
        && other.partitions.containsKey(oid)
        && other.hasLinks(ancestry(oid))
        && hasLinks(other.ancestry(oid));
  }

  /** The partitions that have left the table by a later moment, but for those below another. */
  public List<Partition> leftBy(PartitionLayout later) {
    List<Partition> left = new ArrayList<>();
    Deque<Partition> waiting = new ArrayDeque<>(children(ROOT));
    while (!waiting.isEmpty()) {
      Partition partition = waiting.remove();
      if (shares(partition.oid(), later)) {
        waiting.addAll(children(partition.oid()));
      } else {
        left.add(partition);
      }
    }
    return left;
  }

  /** The rows of a mirror that a partition holds. */
  public BoundSlice rows(Partition partition, PostgresDetails mirror) {
    BoundSlice own = isDefault(partition) ? rest(partition, mirror) : own(partition, mirror);
    Partition parent = partitions.get(parent(partition));
    return parent == null ? own : own.within(rows(parent, mirror));
  }

  /**
   * Rows that can only be in a partition with bounds of its own, and so never in a default one.
   *
   * @param except partitions that do not count
   */
  public Slice boundedRows(Set<Long> except, PostgresDetails mirror) {
    return boundedRows(ROOT, except, mirror);
  }

  private Slice boundedRows(long parent, Set<Long> except, PostgresDetails mirror) {
    List<Slice> slices = new ArrayList<>();
    for (Partition child : children(parent)) {
      BoundSlice own = own(child, mirror);
      if (own.exact() && !except.contains(child.oid())) {
        slices.add(
            child.isLeaf() || isFullyHashed(child, except)
                ? own.rows()
                : BoundSlice.both(own.rows(), boundedRows(child.oid(), except, mirror)));
      }
    }
    return union(slices);
  }

  /** Whether its hash partitions leave room for no other. Each modulus divides the greater ones. */
  private boolean isFullyHashed(Partition parent, Set<Long> except) {
    List<Long> moduli =
        children(parent.oid()).stream()
            .filter(child -> child.isLeaf() && !except.contains(child.oid()))
            .map(this::bound)
            .filter(bound -> bound.kind() == PartitionBound.HASH)
            .map(bound -> Long.valueOf(requireNonNull(bound.values().get(0))))
            .toList();
    long greatest = moduli.stream().reduce(1L, Math::max);
    return moduli.stream().mapToLong(modulus -> greatest / modulus).sum() == greatest;
  }

  private boolean hasLinks(List<Partition> others) {
    return others.stream()
        .allMatch(other -> find(other.oid()).filter(one -> one.link() == other.link()).isPresent());
  }

  private PartitionBound bound(Partition partition) {
    return requireNonNull(bounds.get(partition.oid()));
  }

  private BoundSlice own(Partition partition, PostgresDetails mirror) {
    return BoundSlice.of(bound(partition), columns, mirror);
  }

  /** What a default partition's siblings leave to it. */
  private BoundSlice rest(Partition partition, PostgresDetails mirror) {
    List<Partition> all = children(parent(partition));
    List<Slice> taken =
        all.stream()
            .map(sibling -> own(sibling, mirror))
            .filter(BoundSlice::exact)
            .map(BoundSlice::rows)
            .toList();
    return new BoundSlice(complement(union(taken)), taken.size() == all.size() - 1);
  }

  public static Slice complement(Slice slice) {
    return slice.equals(Slice.none()) ? Slice.all() : new Slice.Not(slice);
  }

  /** Joins the lists and the adjacent ranges of siblings, of which there may be thousands. */
  private static Slice union(List<Slice> siblings) {
    List<Slice> joined = new ArrayList<>();
    Map<List<Object>, Slice.Range> byStart = new LinkedHashMap<>();
    Set<List<Object>> ends = new HashSet<>();
    Slice.@Nullable Values list = null;
    for (Slice slice : siblings) {
      if (slice instanceof Slice.Range range) {
        byStart.put(range.from(), range);
        ends.add(range.until());
      } else if (slice instanceof Slice.Values values) {
        if (list == null) {
          list = new Slice.Values(values.columns(), new LinkedHashSet<>());
        }
        list.tuples().addAll(values.tuples());
      } else {
        joined.add(slice);
      }
    }
    for (Slice.Range first : byStart.values()) {
      if (first.from().isEmpty() || !ends.contains(first.from())) {
        List<Object> until = first.until();
        while (!until.isEmpty() && byStart.containsKey(until)) {
          until = byStart.get(until).until();
        }
        joined.add(new Slice.Range(first.columns(), first.from(), until));
      }
    }
    if (list != null) {
      joined.add(list);
    }
    return Slice.anyOf(joined);
  }
}
