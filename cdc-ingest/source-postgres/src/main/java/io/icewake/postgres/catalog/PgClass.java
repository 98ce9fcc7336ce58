package io.icewake.postgres.catalog;

import io.icewake.source.TableName;
import java.util.List;
import java.util.Optional;

/**
 * A table or partition, as the catalog's rows have it.
 *
 * @param kind as {@code pg_class.relkind}
 * @param identity as {@code pg_class.relreplident}
 * @param attachXid the transaction that attached a partition
 * @param createdAsPartition whether a partition was created as one
 * @param readable whether the user may select all its columns
 * @param rowSecurity whether row security applies to the user
 * @param filled the columns that were added with a default
 * @param indexes those that are unique at all times, over plain columns and all rows
 */
public record PgClass(
    long oid,
    TableName name,
    char kind,
    boolean unlogged,
    char identity,
    long file,
    long toast,
    long attachXid,
    boolean createdAsPartition,
    boolean readable,
    boolean rowSecurity,
    long estimatedRows,
    List<String> filled,
    List<Index> indexes) {

  /**
   * A unique index.
   *
   * @param constraint the OID of the constraint that it belongs to, or 0
   */
  public record Index(
      long oid,
      long constraint,
      String name,
      boolean primary,
      boolean identity,
      List<String> columns) {}

  /**
   * A column, dropped or not.
   *
   * @param generated as {@code pg_attribute.attgenerated}
   * @param defaultOid of its row in {@code pg_attrdef}, or 0
   */
  record Column(
      int number,
      String name,
      long typeOid,
      int modifier,
      int dimensions,
      long version,
      boolean dropped,
      boolean required,
      String generated,
      long defaultOid) {}

  public boolean isPartitioned() {
    return kind == 'p';
  }

  boolean isForeign() {
    return kind == 'f';
  }

  boolean logsWholeRows() {
    return identity == RelationColumns.ReplicaIdentity.FULL;
  }

  Optional<Index> primaryKey() {
    return indexes.stream().filter(Index::primary).findFirst();
  }

  /** The index whose columns the WAL gives for an old row. */
  Optional<Index> identityIndex() {
    return switch (identity) {
      case 'd' -> primaryKey();
      case 'i' -> indexes.stream().filter(Index::identity).findFirst();
      default -> Optional.empty();
    };
  }

  /** Whether the WAL gives these columns of an old row. None stands for the whole row. */
  boolean logs(List<String> key) {
    return logsWholeRows()
        || (!key.isEmpty()
            && identityIndex().filter(index -> index.columns().containsAll(key)).isPresent());
  }
}
