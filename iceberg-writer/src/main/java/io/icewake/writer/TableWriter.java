package io.icewake.writer;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one Iceberg table in step with a stream of changes. One thread uses it at a time, and
 * different tables' writers may run at once.
 *
 * <p>Nothing shows in the table, schema changes included, until {@link #commit}. After any
 * exception the writer is spent: close it, open another, and feed that from its {@link #stamp}.
 *
 * @see TableStateException
 * @see StaleWriterException
 */
public interface TableWriter extends AutoCloseable {
  /** The stamp of the last commit, or empty if this pipeline has not created it yet. */
  Optional<Stamp> stamp();

  /**
   * Starts a new copy. The first commit after it creates the table if need be. It is the one way on
   * from a table that another writer has changed, and takes any change of columns, key or mode.
   *
   * @param time when the source had these rows
   * @param slice the rows that the copy replaces; its rows outside the slice are ignored
   * @param archived present rows that stay although the copy lacks them
   */
  Load load(TableShape shape, Instant time, Slice slice, Slice archived);

  /** Starts a copy of the whole table. */
  default Load load(TableShape shape, Instant time) {
    return load(shape, time, Slice.all(), Slice.none());
  }

  /**
   * As {@link #load}, for a source table that has taken the last one's place. Its column ids say
   * nothing of the stored rows, so columns are matched by name. The slices name the new ids.
   */
  Load loadReplacement(TableShape shape, Instant time, Slice slice, Slice archived);

  /** Starts a copy of the whole of such a table. */
  default Load loadReplacement(TableShape shape, Instant time) {
    return loadReplacement(shape, time, Slice.all(), Slice.none());
  }

  /**
   * Makes the present rows in a slice equal to these rows. Only what differs is written, as
   * ordinary changes that wait for the next commit. Values are compared by their bits. Memory is
   * bounded, and the cost follows the size of the slice.
   *
   * @param archived present rows that stay although {@code rows} lacks them
   * @param rows in the writer's shape, and read more than once in the same order; those outside the
   *     slice are ignored
   * @param time when the source had these rows
   * @return how many rows were inserted, changed or removed; empty, with nothing changed, for a
   *     history that cannot tell its present rows and for a table that has a key twice
   */
  OptionalLong replace(
      Slice slice, Slice archived, Iterable<@Nullable Object[]> rows, Instant time);

  /**
   * Gives each present row in a slice, with every change so far, in the writer's shape. A key that
   * is stored twice is given twice. The consumer must not call the writer.
   *
   * @return false for a history that cannot tell its present rows
   */
  boolean scan(Slice slice, Consumer<@Nullable Object[]> rows);

  /** As {@link Load#markGap}, outside a copy. */
  void markGap(Instant time);

  /**
   * Gives every stored row, a table's past included, a value in columns that the last {@link
   * #reshape} added. It writes the table's files again, and may be called in the middle of a
   * transaction. A history's {@code truncate} and {@code gap} rows stay null, and so do its {@code
   * delete} rows if the table has a key.
   *
   * @param values by {@link Column#id}
   */
  void fill(Map<Integer, Object> values);

  /**
   * Sets the shape of the rows that follow; needed before the first change unless a copy came
   * first. Columns are matched by id, so they can be added, renamed, widened and dropped, also in
   * the middle of a transaction.
   *
   * @return false, with nothing changed, if only a new copy can reach this shape; a history table
   *     reaches any shape, and keeps a column whose type cannot follow under another name
   */
  boolean reshape(TableShape shape);

  /**
   * Writes all rows again with the values of some columns converted, a table's past included. It
   * may be called in the middle of a transaction, and {@link #reshape} or a copy must follow. A
   * conversion that would lose a value is left out, and no file is written if no value or type
   * changes.
   *
   * @param beforeCopy whether a copy follows, which takes a table that another writer has changed
   */
  void convert(List<Conversion> conversions, boolean beforeCopy);

  /**
   * Declares that no live row has this row's key, ahead of the change that gives it one. If one
   * does, this call or a later one up to the commit throws {@link DuplicateKeyException} with this
   * description and fix.
   */
  void requireAbsent(@Nullable Object[] row, String description, String fix);

  /** The same, for a duplicate key with no fix to name. */
  default void requireAbsent(@Nullable Object[] row, String description) {
    requireAbsent(row, description, "");
  }

  /**
   * Takes one change.
   *
   * @param sourceTimeMicros when its transaction committed
   */
  void apply(RowChange change, long sourceTimeMicros);

  /**
   * Opens a search of the present rows by some columns, given by their positions in the shape.
   *
   * @param repeated keeps the values that one query reads, so that the next reads none again
   * @return empty for a history that cannot tell its present rows
   */
  Optional<RowSearch> search(List<Integer> columns, boolean repeated);

  /** The heap that {@link #spill} would free. Cheap enough to ask after every change. */
  long bufferedBytes();

  /** Moves buffered rows to files that the next commit publishes. The hottest keys may stay. */
  void spill();

  /** Whether rows, columns, partitioning or properties wait for a commit. */
  boolean hasChanges();

  /**
   * Writes the buffered rows now, if that takes much work or memory. What is left for {@link
   * #commit} then mostly waits for the network, so that many tables can commit at once. Optional.
   */
  void prepareCommit();

  /**
   * Publishes everything since the last commit as one snapshot. With no changed rows, an existing
   * table gets no snapshot, and only its metadata changes.
   */
  Stamp commit(String position, Map<String, String> notes);

  /**
   * Takes account of what other engines have done to the table, and hands back index memory that
   * busier tables need. A commit does the same; this is for idle tables.
   */
  void refresh();

  /**
   * The next piece of maintenance, or empty if none is due or the last job is neither finished nor
   * abandoned. Cheap when nothing is due.
   *
   * @param thorough do now what would otherwise wait; asked again and again, it works through what
   *     the table had when first asked, and ends in empty even while commits go on
   */
  Optional<MaintenanceJob> planMaintenance(MaintenanceOptions options, boolean thorough);

  /**
   * The next job that is due and whose {@link MaintenanceJob#memoryBytes} are within a limit. It
   * keeps a table's small files merged while a large job waits for its turn.
   */
  Optional<MaintenanceJob> planSmallMaintenance(MaintenanceOptions options, long limit);

  /**
   * Publishes a job that has run, and none of the changes that wait for a commit, so it may be
   * called at any point between two changes. A job that a truncate, a copy or another engine has
   * overtaken is dropped. The {@link #stamp} keeps its position, and may name a new snapshot.
   */
  void finishMaintenance(MaintenanceJob job);

  WriterStats stats();

  /** Drops whatever is not committed. */
  @Override
  void close();
}
