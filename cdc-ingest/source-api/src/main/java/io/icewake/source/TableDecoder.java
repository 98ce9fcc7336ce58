package io.icewake.source;

import io.icewake.failure.Problem;
import io.icewake.writer.RowChange;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Follows one table through the log, from a description that was true at some position. One thread
 * uses it at a time.
 */
public interface TableDecoder {
  /** The table as of the last thing followed. The same instance until something changes. */
  SourceTable table();

  /**
   * Takes account of a row's schema. Call it before decoding a row whose schema is another instance
   * than the last one's.
   *
   * @return why the mirror's rows can no longer be trusted, if so; the decoder then carries on with
   *     its best match of columns, which serves a table that only appends
   */
  Optional<String> follow(RowSchema schema);

  /**
   * Takes account of this table's description, under the same id, from {@link
   * Source#discoverTables}, between two transactions and once the log has passed a heartbeat sent
   * after the schema poll. One that the log has overtaken is ignored.
   *
   * @return as for {@link #follow}
   */
  Optional<String> reconcile(SourceTable polled);

  /**
   * Looks at a row's values for a sign of a change that neither log nor catalog shows.
   *
   * @return as for {@link #follow}
   */
  default Optional<String> inspect(DataChangeEvent row) {
    return Optional.empty();
  }

  /**
   * Takes account of a schema change. The next row's schema must be followed anew.
   *
   * @return as for {@link #follow}
   */
  default Optional<String> apply(SchemaChangeEvent event) {
    return Optional.empty();
  }

  /**
   * Whether a row of the log is none of the table's own, as with the history that MariaDB keeps in
   * a system-versioned table. Ask it after {@link #inspect}, and do not {@link #decode} such a row.
   */
  default boolean skips(DataChangeEvent row) {
    return false;
  }

  /** For a source whose log lacks what foreign keys change. */
  default Optional<ForeignKeyDecoder> foreignKeys() {
    return Optional.empty();
  }

  /**
   * Makes the types of these columns depend on nothing but their declaration, whatever their
   * values. That may change {@link #table}.
   */
  default void pinTypes(Set<Integer> columns) {}

  /** The ids in {@link #table} that are only the best match, although the source's ids last. */
  default Guess guess() {
    return Guess.NONE;
  }

  /**
   * Columns whose values in the log may be another column's.
   *
   * @param dropped those that the source has since dropped
   */
  record Guess(Set<Integer> dropped, Set<Integer> lasting) {
    public static final Guess NONE = new Guess(Set.of(), Set.of());
  }

  /**
   * Whether some rows so far were read from the table, and may be newer than the log. The table
   * then commits nothing, and holds the checkpoint, until the log has passed them.
   */
  default boolean isAheadOfLog() {
    return false;
  }

  /** Why the table should be copied again, although the decoder misses no change. */
  default Optional<String> copyWanted() {
    return Optional.empty();
  }

  /**
   * Whether a {@linkplain #decode decoded} change gives its row a key that another row may have.
   *
   * @return what to report if one does
   */
  default Optional<Problem> collision(RowChange change) {
    return Optional.empty();
  }

  /**
   * The value that the rows from before a column was added have in it, as {@link #decode} would
   * give it. Ask it when {@link #table} has just gained the column, with no reason given for a
   * copy.
   */
  default @Nullable Object initialDefault(int column) {
    return null;
  }

  /** What it has noticed of the table's partitions since the last call, in that order. */
  default List<PartitionChange> takePartitionChanges() {
    return List.of();
  }

  /** The change in the shape of {@link #table}. Any value may be {@link RejectedValue}. */
  RowChange decode(DataChangeEvent row);
}
