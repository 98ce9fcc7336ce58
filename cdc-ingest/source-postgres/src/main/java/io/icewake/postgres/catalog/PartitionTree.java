package io.icewake.postgres.catalog;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A table with everything that the catalog has about it.
 *
 * @param partitions at any depth
 * @param columns the table's columns, dropped ones too, in order
 * @param sendsStored whether the WAL carries stored generated columns
 * @param partialPublications other publications that carry its updates without every column
 */
record PartitionTree(
    PgClass table,
    List<PgClass> partitions,
    List<PgClass.Column> columns,
    RelationDefinition.Membership membership,
    boolean sendsStored,
    List<String> partialPublications) {

  /** The relations that hold rows. */
  List<PgClass> leaves() {
    return Stream.concat(Stream.of(table), partitions.stream())
        .filter(relation -> !relation.isPartitioned())
        .toList();
  }

  /** The relations whose replica identity matters: the table itself and its leaves. */
  List<PgClass> identityHolders() {
    return Stream.concat(Stream.of(table), partitions.stream().filter(one -> !one.isPartitioned()))
        .toList();
  }

  List<PgClass.Column> sent() {
    return columns.stream().filter(field -> !field.dropped() && isSent(field)).toList();
  }

  List<PgClass.Column> unsent() {
    return columns.stream().filter(field -> !field.dropped() && !isSent(field)).toList();
  }

  /** See {@link RelationDefinition#defaults}. */
  Map<Integer, Long> defaults() {
    return columns.stream()
        .filter(field -> field.defaultOid() != 0 && field.generated().isEmpty())
        .collect(Collectors.toMap(PgClass.Column::number, PgClass.Column::defaultOid));
  }

  /** The sent column of this name. */
  Optional<PgClass.Column> find(String name) {
    return columns.stream()
        .filter(field -> field.name().equals(name) && !field.dropped() && isSent(field))
        .findFirst();
  }

  boolean sends(List<String> names) {
    return names.stream().allMatch(name -> find(name).isPresent());
  }

  /** The numbers of those of these columns that are sent. */
  List<Integer> numbers(List<String> names) {
    return names.stream().flatMap(name -> find(name).stream()).map(PgClass.Column::number).toList();
  }

  private boolean isSent(PgClass.Column field) {
    return field.generated().isEmpty() || (sendsStored && field.generated().equals("s"));
  }
}
