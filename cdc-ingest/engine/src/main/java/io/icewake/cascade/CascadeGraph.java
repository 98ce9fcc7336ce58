package io.icewake.cascade;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;

/** The tables that have received every event so far, in the order of their foreign keys. */
public final class CascadeGraph {
  private final Map<String, ChildTable> byId = new LinkedHashMap<>();
  private final List<ChildTable> all;

  public CascadeGraph(Collection<ChildTable> tables) {
    all = List.copyOf(tables);
    all.forEach(table -> byId.put(table.id(), table));
  }

  /**
   * Applies the events that the tables hold, parents first. A table that still holds some
   * afterwards {@link ChildTable#isWaiting}.
   *
   * @param awaited tells, by id, whether a table outside the graph will still receive those events
   * @param failures receives each table whose writer has taken only some of its events
   */
  public void resolve(
      Predicate<String> awaited, BiConsumer<ChildTable, RuntimeException> failures) {
    if (all.stream().anyMatch(ChildTable::isHolding)) {
      for (List<ChildTable> group : topologicalOrder()) {
        try {
          if (group.stream().anyMatch(ChildTable::isHolding)) {
            new CascadeResolver(group, byId, awaited).run();
          }
        } catch (RuntimeException e) {
          // The tables of a cycle share their steps, so none of them is complete.
          group.forEach(table -> byId.remove(table.id()));
          group.forEach(table -> failures.accept(table, e));
        }
      }
    }
    all.forEach(table -> table.setWaiting(table.isHolding()));
  }

  /**
   * A table, and all whose journals it has relied on since the last barrier, directly or not. The
   * set is larger than that of any other member, unless they form a cycle.
   */
  public Set<ChildTable> reliedOnBy(ChildTable table) {
    return above(table, ChildTable::reliedOn);
  }

  /** Groups the tables that form a cycle, and puts each group after its ancestors. */
  private List<List<ChildTable>> topologicalOrder() {
    Map<Set<ChildTable>, List<ChildTable>> groups = new LinkedHashMap<>();
    for (ChildTable table : all) {
      groups
          .computeIfAbsent(above(table, ChildTable::intermediates), none -> new ArrayList<>())
          .add(table);
    }
    return groups.entrySet().stream()
        .sorted(Comparator.comparingInt(group -> group.getKey().size()))
        .map(Map.Entry::getValue)
        .toList();
  }

  private Set<ChildTable> above(ChildTable table, Function<ChildTable, Set<String>> next) {
    Set<ChildTable> found = new HashSet<>(Set.of(table));
    Deque<ChildTable> waiting = new ArrayDeque<>(found);
    while (!waiting.isEmpty()) {
      for (String id : next.apply(waiting.remove())) {
        ChildTable other = byId.get(id);
        if (other != null && found.add(other)) {
          waiting.add(other);
        }
      }
    }
    return found;
  }
}
