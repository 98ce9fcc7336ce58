package io.icewake.postgres.catalog;

import io.icewake.failure.ErrorCode;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import java.util.List;

/**
 * The included tables at one moment.
 *
 * @param members what the publication must know of each of the inventory's tables
 * @param unreadable tables that are left out only for want of a privilege, and safe to publish
 * @param fixable other left-out tables, safe to publish only after their finding's statements
 */
public record IncludedTables(
    DiscoveredTables discovered,
    List<Member> members,
    List<Member> unreadable,
    List<Member> fixable,
    ChildTables children) {
  /** A table to publish. */
  public record Member(TableName name, long oid, boolean partitioned) {}

  /** The warning for a table that is not mirrored. */
  public static Finding leftOut(ErrorCode code, TableName table, String reason, String fix) {
    return Finding.warning(code, table + " is left out: " + reason + ".", fix).on(table);
  }
}
