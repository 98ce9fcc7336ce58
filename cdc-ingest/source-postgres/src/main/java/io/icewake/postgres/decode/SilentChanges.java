package io.icewake.postgres.decode;

import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.RelationColumns;
import io.icewake.postgres.catalog.RelationDefinition;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.postgresql.core.Oid;

/**
 * Finds what may have changed any of a table's rows with no event in the WAL. New columns are for
 * {@link AddedColumns}, and partitions for {@link PartitionTracker}.
 */
final class SilentChanges {
  static final String KEY_CHANGED = "its key or replica identity changed";

  private static final Set<Long> PLAIN_TEXT = Set.of((long) Oid.TEXT, (long) Oid.VARCHAR);

  private SilentChanges() {}

  /** Compares two definitions of a table, the earlier one first. */
  static Optional<String> between(RelationDefinition before, RelationDefinition now) {
    boolean republished = !now.membership().continues(before.membership());
    // REINDEX CONCURRENTLY hands a constraint on to a new index.
    boolean replaced =
        before.keyIndex() != now.keyIndex()
            && (before.keyConstraint() == 0 || before.keyConstraint() != now.keyConstraint());
    return between(before.columns(), now.columns())
        .or(() -> rewrite(before, now))
        .or(() -> lostTrace(before, now))
        .or(() -> attachment(before.columns(), now.columns()))
        .or(() -> types(before, now))
        .or(() -> when(replaced, "the index of its key was replaced"))
        .or(() -> when(republished, "it was out of the publication for a time"));
  }

  private static Optional<String> between(RelationColumns before, RelationColumns now) {
    return now.attributes().stream()
        .flatMap(column -> column(before, column).stream())
        .findFirst()
        .or(() -> when(!sameKey(before, now), KEY_CHANGED));
  }

  static boolean sameKey(RelationColumns one, RelationColumns other) {
    return one.identity().equals(other.identity()) && one.key().equals(other.key());
  }

  /** Why the mirror's values of this column would be wrong. */
  static Optional<String> column(RelationColumns before, PgAttribute column) {
    PgAttribute old = before.find(column.number()).orElse(null);
    if (old == null) {
      return when(
          column.number() <= before.highest(), "the log began to carry column " + column.name());
    }
    return when(!keepsValues(old, column), "the type of column " + column.name() + " changed");
  }

  /** Whether the values of a column print and are stored alike in its later type. */
  static boolean keepsValues(PgAttribute old, PgAttribute column) {
    boolean printsAlike =
        old.baseOid() == column.baseOid()
            || (PLAIN_TEXT.contains(old.baseOid()) && PLAIN_TEXT.contains(column.baseOid()));
    return printsAlike && old.type().widensTo(column.type());
  }

  /**
   * TRUNCATE and VACUUM FULL give a table a new file too, and are harmless. They keep its TOAST
   * table, as ALTER TABLE does not. And ALTER TYPE replaces its column's default.
   */
  private static Optional<String> rewrite(RelationDefinition before, RelationDefinition now) {
    if (before.file() == now.file()) {
      return Optional.empty();
    }
    if (before.toast() != 0 && before.toast() == now.toast()) {
      return Optional.empty();
    }
    return now.columns().attributes().stream()
        .filter(column -> column.number() <= before.columns().highest())
        .filter(column -> !before.columns().attributes().contains(column))
        .filter(column -> !now.hasSameDefault(column.number(), before))
        .findFirst()
        .map(column -> "it was rewritten, and column " + column.name() + " was altered")
        .or(() -> when(!now.membership().listed(), "it was rewritten, and may have been unlogged"));
  }

  /**
   * Dropping a column erases the trace of its default or rewrite. A table with no key still needs
   * those values, to find the rows that changed before the drop.
   */
  private static Optional<String> lostTrace(RelationDefinition before, RelationDefinition now) {
    RelationColumns old = before.columns();
    boolean cameAndWent =
        IntStream.rangeClosed(old.highest() + 1, now.columns().highest())
            .anyMatch(
                number -> now.columns().find(number).isEmpty() && !now.unsent().contains(number));
    boolean dropped =
        old.attributes().stream().anyMatch(column -> now.columns().find(column.number()).isEmpty());
    return when(
        old.key().isEmpty() && (cameAndWent || (dropped && before.file() != now.file())),
        "it has no key, and a column that may have changed was dropped");
  }

  /**
   * While a table is a partition, the WAL gives its rows to its root. Detaching it leaves one
   * trace: every column has been altered, and none is different.
   */
  private static Optional<String> attachment(RelationColumns before, RelationColumns now) {
    boolean touched = !now.attributes().isEmpty();
    for (PgAttribute column : now.attributes()) {
      touched &=
          before
              .find(column.number())
              .filter(old -> old.looksLike(column) && !old.equals(column))
              .isPresent();
    }
    return when(touched, "it may have been a partition for a time");
  }

  private static Optional<String> types(RelationDefinition before, RelationDefinition now) {
    for (Map.Entry<Long, List<Integer>> type : before.typeParts().entrySet()) {
      List<Integer> parts = now.typeParts().get(type.getKey());
      if (parts != null && !Set.copyOf(parts).containsAll(type.getValue())) {
        return Optional.of("an enum or composite type that it uses was altered");
      }
    }
    return Optional.empty();
  }

  static Optional<String> when(boolean condition, String cause) {
    return condition ? Optional.of(cause) : Optional.empty();
  }
}
