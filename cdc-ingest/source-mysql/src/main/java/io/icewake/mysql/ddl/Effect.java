package io.icewake.mysql.ddl;

import java.util.List;

/**
 * What a statement did to a table, other than change rows one by one.
 *
 * @param table the table's id, or {@link LogEvent.Notice#EVERY_TABLE}
 * @param reason why a new copy is needed, for the sorts that always need one
 * @param clauses of an ALTER TABLE
 * @param session in which an ALTER TABLE ran
 */
public record Effect(
    String table, Sort sort, String reason, List<SqlToken> clauses, SessionSettings session) {
  /** The sorts of effect. */
  public enum Sort {
    TRUNCATED,
    ALTERED,
    /** Dropped, or renamed away. */
    REMOVED,
    /** The target of a CREATE TABLE IF NOT EXISTS, which is logged either way. */
    CREATED_IF_ABSENT,
    /** Its columns and rows are unknown. */
    REDEFINED,
    /** Its rows changed, and the log does not say how. */
    REWRITTEN
  }

  public static Effect of(String table, Sort sort, String reason) {
    return new Effect(table, sort, reason, List.of(), SessionSettings.NONE);
  }
}
