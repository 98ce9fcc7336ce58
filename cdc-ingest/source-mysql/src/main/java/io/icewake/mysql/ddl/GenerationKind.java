package io.icewake.mysql.ddl;

import com.fasterxml.jackson.annotation.JsonCreator;

/** Whether the server computes a column, and what the result depends on. */
public enum GenerationKind {
  NONE,
  /** The other columns of the row decide it. */
  DETERMINISTIC,
  /** Virtual, and different for each session that reads it. It has no one value to mirror. */
  SESSION_VIRTUAL,
  /** Stored as it was once computed. A rebuild of the table may compute another value. */
  UNSTABLE_STORED,
  /** The start of a system-versioned row's period. */
  ROW_START,
  /** The end of that period, which tells a current row from history. */
  ROW_END,
  /** Generated, by an expression that the catalog has yet to show. */
  UNCLASSIFIED;

  /** Format 1 stored only whether a column is generated. */
  @JsonCreator
  static GenerationKind stored(Object value) {
    if (value instanceof Boolean generated) {
      return generated ? UNCLASSIFIED : NONE;
    }
    return valueOf(value.toString());
  }

  /** MariaDB 11.5 moves the end of current rows from 2038 to 2106 when it rebuilds a table. */
  boolean mayChangeInRebuild() {
    return this == UNSTABLE_STORED || this == ROW_END || this == UNCLASSIFIED;
  }
}
