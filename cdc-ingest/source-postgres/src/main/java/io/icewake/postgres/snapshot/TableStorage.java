package io.icewake.postgres.snapshot;

import io.icewake.postgres.catalog.RelationDefinition;
import java.util.List;

/**
 * Where a table's rows lie, how they are told apart, and how their changes reach the WAL's reader.
 *
 * @param partitions the OID, the file and the attaching transaction of each
 */
public record TableStorage(
    long file,
    List<List<Long>> partitions,
    List<Integer> key,
    long keyIndex,
    RelationDefinition.Membership membership) {

  public static TableStorage of(RelationDefinition table) {
    return new TableStorage(
        table.file(),
        table.partitions().stream().map(one -> List.of(one.oid(), one.file(), one.link())).toList(),
        table.columns().key(),
        table.keyIndex(),
        table.membership());
  }
}
