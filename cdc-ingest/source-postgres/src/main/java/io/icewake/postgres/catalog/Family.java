package io.icewake.postgres.catalog;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A table with everything that the catalog has about it.
 *
 * @param partitions at any depth
 * @param fields the table's columns, dropped ones too, in order
 * @param sendsStored whether the log carries stored generated columns
 * @param partialPublications other publications that carry its updates without every column
 */
record Family(
    Relation table,
    List<Relation> partitions,
    List<Relation.Field> fields,
    Definition.Membership membership,
    boolean sendsStored,
    List<String> partialPublications) {

  /** The relations that hold rows. */
  List<Relation> leaves() {
    return Stream.concat(Stream.of(table), partitions.stream())
        .filter(relation -> !relation.isPartitioned())
        .toList();
  }

  /** The relations whose replica identity matters: the table itself and its leaves. */
  List<Relation> identified() {
    return Stream.concat(Stream.of(table), partitions.stream().filter(one -> !one.isPartitioned()))
        .toList();
  }

  List<Relation.Field> sent() {
    return fields.stream().filter(field -> !field.dropped() && isSent(field)).toList();
  }

  List<Relation.Field> unsent() {
    return fields.stream().filter(field -> !field.dropped() && !isSent(field)).toList();
  }

  /** The sent column of this name. */
  Optional<Relation.Field> find(String name) {
    return fields.stream()
        .filter(field -> field.name().equals(name) && !field.dropped() && isSent(field))
        .findFirst();
  }

  boolean sends(List<String> names) {
    return names.stream().allMatch(name -> find(name).isPresent());
  }

  /** The numbers of those of these columns that are sent. */
  List<Integer> numbers(List<String> names) {
    return names.stream().flatMap(name -> find(name).stream()).map(Relation.Field::number).toList();
  }

  private boolean isSent(Relation.Field field) {
    return field.generated().isEmpty() || (sendsStored && field.generated().equals("s"));
  }
}
