package io.icewake.mysql.ddl;

import io.icewake.mysql.types.TypeKind;
import java.util.Optional;
import java.util.Set;

/**
 * Says why an ALTER TABLE may have changed the values of old rows, which the binlog does not carry.
 * A change passes only if it is known to keep every value.
 */
record ValueChanges(TableDefinition before, SessionSettings session, boolean mariadb) {
  private static final String RECOMPUTED = "its generated columns may have been computed anew";

  /** For MODIFY and CHANGE. */
  Optional<String> ofColumn(ColumnDefinition old, ColumnClause clause) {
    ColumnDefinition next = clause.field();
    TypeKind kind = old.type().kind();
    if (!old.type().widensTo(next.type())) {
      return Optional.of("the type of column " + next.name() + " was changed");
    }
    // Even with the same type, another collation changes what an expression makes of it.
    if (before.hasGeneratedColumns() || next.generation() != GenerationKind.NONE) {
      return Optional.of(RECOMPUTED);
    }
    boolean fillsNulls =
        !before.key().contains(old.id())
            && old.nullable()
            && !clause.surelyNullable()
            && (!session.strict() || kind == TypeKind.TIMESTAMP);
    boolean pads =
        kind == TypeKind.CHAR && next.type().kind() != TypeKind.CHAR && session.padsChar();
    // Only a strict mode refuses two labels that the collation takes for one.
    boolean mergesLabels = (kind == TypeKind.ENUM || kind == TypeKind.SET) && !session.strict();
    boolean numbers = next.counts() && !old.counts();
    // The definition lacks a vector's length, to which MariaDB pads it.
    return fillsNulls || pads || mergesLabels || numbers || kind == TypeKind.VECTOR
        ? Optional.of("the values of column " + next.name() + " may have been changed")
        : Optional.empty();
  }

  /** For a new default collation, which MariaDB gives to the literals in expressions. */
  Optional<String> ofDefaultCollation() {
    return before.hasGeneratedColumns() ? Optional.of(RECOMPUTED) : Optional.empty();
  }

  /** For DROP. An expression reads whichever column takes the name in the same statement. */
  Optional<String> ofDroppedColumns(Set<Integer> dropped, TableDefinition after) {
    boolean replaced =
        before.fields().stream()
            .anyMatch(old -> dropped.contains(old.id()) && after.find(old.name()).isPresent());
    return replaced && after.hasGeneratedColumns() ? Optional.of(RECOMPUTED) : Optional.empty();
  }

  /**
   * For a statement that may have copied the rows to a new table. A session can make any ALTER or
   * OPTIMIZE do so, by a setting that the binlog does not show.
   */
  Optional<String> ofRebuild() {
    for (ColumnDefinition field : before.fields()) {
      if (field.generation().mayChangeInRebuild()) {
        return Optional.of("a rebuild may have computed column " + field.name() + " anew");
      }
      // MySQL copies a TIMESTAMP through local time, in which the hour after daylight time repeats.
      if (!mariadb && session.usedShiftingZone() && field.type().kind() == TypeKind.TIMESTAMP) {
        return Optional.of(
            "a rebuild in a time zone with daylight time may have moved column " + field.name());
      }
    }
    return Optional.empty();
  }
}
