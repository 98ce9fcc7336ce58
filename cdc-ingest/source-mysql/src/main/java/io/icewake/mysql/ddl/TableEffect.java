package io.icewake.mysql.ddl;

import io.icewake.source.SchemaChangeEvent;
import java.util.List;

/** What a statement did to a table, other than change rows one by one. */
public sealed interface TableEffect {
  /** May be {@link SchemaChangeEvent#EVERY_TABLE}. */
  String tableId();

  /** The same effect on the table of another id. */
  TableEffect of(String other);

  record Truncated(String tableId) implements TableEffect {
    @Override
    public TableEffect of(String other) {
      return new Truncated(other);
    }
  }

  /** An ALTER TABLE, with the tokens that follow the table's name. */
  record Altered(String tableId, List<SqlToken> clauses, SessionSettings session)
      implements TableEffect {
    @Override
    public TableEffect of(String other) {
      return new Altered(other, clauses, session);
    }

    /** Whether it may have changed a column's name, ordinal or type. */
    public boolean touchesColumns() {
      return new TokenCursor(clauses).splitAtCommas().stream().anyMatch(Altered::isOfColumns);
    }

    private static boolean isOfColumns(TokenCursor clause) {
      return clause.has("CONVERT", "TO")
          || (clause.takeAny("ADD", "DROP", "MODIFY", "CHANGE", "RENAME")
              && !clause.take("PARTITION")
              && !AlterTable.OTHER_OBJECT.matcher(clause.keyword()).matches());
    }

    public boolean touchesPartitions() {
      return AlterPartitions.start(clauses) < clauses.size();
    }

    public boolean touchesConstraints() {
      return new TokenCursor(clauses).mentions(one -> one.keyword().matches("FOREIGN|CONSTRAINT"));
    }

    public boolean mayDropForeignKey() {
      TokenCursor cursor = new TokenCursor(clauses);
      return cursor.has("DROP", "FOREIGN") || cursor.has("DROP", "CONSTRAINT");
    }

    public boolean namesEngine() {
      return new TokenCursor(clauses).has("ENGINE");
    }
  }

  /** Given a name that was free, and left its own free. Both names are included ones. */
  record Renamed(String tableId, String to) implements TableEffect {
    @Override
    public TableEffect of(String other) {
      return new Renamed(other, to);
    }
  }

  /** Dropped, or renamed away in any other way. */
  record Removed(String tableId) implements TableEffect {
    @Override
    public TableEffect of(String other) {
      return new Removed(other);
    }
  }

  /** A table was created under its name, or renamed to it. */
  record Replaced(String tableId) implements TableEffect {
    @Override
    public TableEffect of(String other) {
      return new Replaced(other);
    }
  }

  /** The target of a CREATE TABLE IF NOT EXISTS, which is logged either way. */
  record CreatedIfAbsent(String tableId) implements TableEffect {
    @Override
    public TableEffect of(String other) {
      return new CreatedIfAbsent(other);
    }
  }

  /** Its columns and rows are unknown. */
  record Redefined(String tableId, String reason) implements TableEffect {
    @Override
    public TableEffect of(String other) {
      return new Redefined(other, reason);
    }
  }

  /** Its rows changed, and the binlog does not say how. */
  record Rewritten(String tableId, String reason) implements TableEffect {
    @Override
    public TableEffect of(String other) {
      return new Rewritten(other, reason);
    }
  }
}
