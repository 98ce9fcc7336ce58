package io.icewake.mysql.ddl;

import io.icewake.source.SchemaChangeEvent;
import java.util.List;

/** What a statement did to a table, other than change rows one by one. */
public sealed interface TableEffect {
  /** May be {@link SchemaChangeEvent#EVERY_TABLE}. */
  String tableId();

  record Truncated(String tableId) implements TableEffect {}

  /** An ALTER TABLE, with the tokens that follow the table's name. */
  record Altered(String tableId, List<SqlToken> clauses, SessionSettings session)
      implements TableEffect {}

  /** Dropped, or renamed away. */
  record Removed(String tableId) implements TableEffect {}

  /** A table was created under its name, or renamed to it. */
  record Replaced(String tableId) implements TableEffect {}

  /** The target of a CREATE TABLE IF NOT EXISTS, which is logged either way. */
  record CreatedIfAbsent(String tableId) implements TableEffect {}

  /** Its columns and rows are unknown. */
  record Redefined(String tableId, String reason) implements TableEffect {}

  /** Its rows changed, and the binlog does not say how. */
  record Rewritten(String tableId, String reason) implements TableEffect {}
}
