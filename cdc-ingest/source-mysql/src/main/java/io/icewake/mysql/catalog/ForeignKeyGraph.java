package io.icewake.mysql.catalog;

import io.icewake.mysql.types.MysqlType;
import io.icewake.source.ForeignKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/**
 * The foreign keys by which a change of other tables can reach one table, with what it takes to
 * read the referenced values in those tables' rows. Columns' names are in lower case.
 *
 * @param columns of each parent, by its id and in their order
 * @param computedFrom the names in the expressions of the table's own generated columns
 * @param asOf a position up to which it has every change
 * @param doubt why the mirror may lack an action; else empty
 */
public record ForeignKeyGraph(
    List<Link> links,
    Map<String, List<String>> columns,
    List<String> computedFrom,
    String asOf,
    String doubt) {

  /**
   * One foreign key.
   *
   * @param name empty if it is not known
   * @param types of the referenced columns; empty if the parent's rows cannot be read
   */
  public record Link(String name, ForeignKey key, List<MysqlType> types) {}

  public static ForeignKeyGraph none(String asOf) {
    return new ForeignKeyGraph(List.of(), Map.of(), List.of(), asOf, "");
  }

  /** Each once, although a table may have the same key under several names. */
  public List<ForeignKey> keys() {
    return links.stream().map(Link::key).distinct().toList();
  }

  /** The ids of the ancestors. A table that refers to itself is one of its own. */
  public Set<String> parents() {
    return links.stream().map(link -> link.key.parent()).collect(Collectors.toSet());
  }

  /** A parent's columns; none if it is no parent, or does not exist. */
  public List<String> columnsOf(String parent) {
    return columns.getOrDefault(parent, List.of());
  }

  /** Whether two have the same keys and columns, whatever the keys are called. */
  public boolean matches(ForeignKeyGraph other) {
    return outline().equals(other.outline()) && columns.equals(other.columns);
  }

  public ForeignKeyGraph at(String position) {
    return new ForeignKeyGraph(links, columns, computedFrom, position, doubt);
  }

  public ForeignKeyGraph withDoubt(String reason) {
    return new ForeignKeyGraph(links, columns, computedFrom, asOf, reason);
  }

  /** This with some keys in place of its own, but only those that lead to the table. */
  public ForeignKeyGraph with(String table, List<Link> others) {
    List<ForeignKey> leading = ForeignKey.leadingTo(table, others.stream().map(Link::key).toList());
    List<Link> kept = others.stream().filter(link -> leading.contains(link.key)).toList();
    Map<String, List<String>> parents = new HashMap<>(columns);
    parents.keySet().retainAll(leading.stream().map(ForeignKey::parent).toList());
    return new ForeignKeyGraph(kept, parents, computedFrom, asOf, doubt);
  }

  /** This and another together. */
  public ForeignKeyGraph plus(ForeignKeyGraph other) {
    List<Link> all = new ArrayList<>(links);
    other.links.stream().filter(link -> !all.contains(link)).forEach(all::add);
    Map<String, List<String>> parents = new HashMap<>(columns);
    parents.putAll(other.columns);
    return new ForeignKeyGraph(all, parents, computedFrom, asOf, doubt);
  }

  /** This once a table has other columns, and its old ones have these names. */
  public ForeignKeyGraph altered(
      String table, boolean isOwn, List<String> next, UnaryOperator<String> renamed) {
    List<Link> followed = new ArrayList<>();
    for (Link link : links) {
      ForeignKey key = link.key;
      ForeignKey named =
          new ForeignKey(
              key.child(),
              rename(key.columns(), key.child().equals(table), renamed),
              key.parent(),
              rename(key.parentColumns(), key.parent().equals(table), renamed),
              key.onDelete(),
              key.onUpdate(),
              key.collations());
      followed.add(new Link(link.name, named, link.types));
    }
    Map<String, List<String>> parents = new HashMap<>(columns);
    parents.replace(table, next);
    return new ForeignKeyGraph(
        followed, parents, rename(computedFrom, isOwn, renamed), asOf, doubt);
  }

  /** This once a table has another id. */
  public ForeignKeyGraph withId(String old, String next) {
    UnaryOperator<String> id = table -> table.equals(old) ? next : table;
    List<Link> followed = new ArrayList<>();
    for (Link link : links) {
      ForeignKey key = link.key;
      ForeignKey moved =
          new ForeignKey(
              id.apply(key.child()),
              key.columns(),
              id.apply(key.parent()),
              key.parentColumns(),
              key.onDelete(),
              key.onUpdate(),
              key.collations());
      followed.add(new Link(link.name, moved, link.types));
    }
    Map<String, List<String>> parents = new HashMap<>();
    columns.forEach((table, names) -> parents.put(id.apply(table), names));
    // A parent that had the new id is gone, and the binlog has yet to show that.
    boolean collides = columns.containsKey(next);
    return new ForeignKeyGraph(
        followed,
        parents,
        computedFrom,
        asOf,
        collides ? "it has taken the name of a table that it referred to" : doubt);
  }

  /** A name that InnoDB has chosen for a key changes with the table's. */
  public ForeignKeyGraph withoutGeneratedNames() {
    List<Link> unnamed =
        links.stream()
            .map(link -> link.name.contains("_ibfk_") ? new Link("", link.key, link.types) : link)
            .toList();
    return new ForeignKeyGraph(unnamed, columns, computedFrom, asOf, doubt);
  }

  private static List<String> rename(
      List<String> names, boolean applies, UnaryOperator<String> renamed) {
    return applies ? names.stream().map(renamed).toList() : names;
  }

  private Set<Link> outline() {
    return links.stream()
        .map(link -> new Link("", link.key, link.types))
        .collect(Collectors.toSet());
  }
}
