package io.icewake.postgres.catalog;

import java.util.List;
import java.util.Optional;

/**
 * A table's columns at one moment, in order of number, which is also their order in the WAL.
 *
 * @param highest the greatest column number known to have been given out by then
 * @param key column numbers; empty for a table with no key
 */
public record RelationColumns(
    List<PgAttribute> attributes, int highest, ReplicaIdentity identity, List<Integer> key) {

  /**
   * What the WAL says of an old row.
   *
   * @param kind as {@code pg_class.relreplident}
   * @param numbers its columns, ascending; empty if it is the whole row
   */
  public record ReplicaIdentity(char kind, List<Integer> numbers) {
    public static final char FULL = 'f';
  }

  /** Whether it has a column with the number and the declared type of this one. */
  public boolean hasWithType(PgAttribute column) {
    return find(column.number())
        .filter(one -> one.hasType(column.typeOid(), column.modifier()))
        .isPresent();
  }

  public Optional<PgAttribute> find(int number) {
    return attributes.stream().filter(attribute -> attribute.number() == number).findFirst();
  }
}
