package io.icewake.postgres.catalog;

import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.util.List;
import java.util.Optional;

/**
 * One table, whether or not it can be mirrored.
 *
 * @param refusal why it cannot, if so
 * @param leaves the relations that hold its rows: itself, or its partitions
 */
public record DescribedTable(
    SourceTable table, Optional<Finding> refusal, boolean partitioned, List<Leaf> leaves) {

  /**
   * A relation that holds rows.
   *
   * @param readable whether the user gets all its rows by its own name
   */
  public record Leaf(long oid, TableName name, boolean readable) {}

  public RelationDefinition definition() {
    return PostgresDetails.of(table).catalog();
  }
}
