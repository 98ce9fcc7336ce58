package io.icewake.source;

import io.icewake.writer.Slice;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads parts of one table as they are at present. Each call is a short transaction of its own that
 * takes no lock but a plain query's, and sees all that was committed up to some moment during the
 * call. Rows and keys are in the table's {@link SourceTable#shape}, as {@link TableDecoder#decode}
 * would give them. One thread uses it at a time.
 *
 * <p>Each call throws a {@link ScanException} that {@link ScanException#isTemporary} if the table
 * is locked, or is no longer as it was described in a way that the log would not show by then.
 */
public interface SliceReader {
  /**
   * Whether the source orders the key just as Iceberg does, and has an index that finds a {@link
   * Slice.Range} of it. If not, only {@link Slice.Values} of the key and {@link Slice#all} are
   * read.
   */
  boolean ordersKeyAsIceberg();

  /**
   * Walks the key's index, in the source's own order.
   *
   * @param after the key to start behind; empty for the start of the table
   * @return of the keys behind that, each {@code step}th, and at most {@code count} of them;
   *     nothing if the table has no index or no literals for that
   */
  Optional<List<List<Object>>> keysAfter(List<Object> after, int step, int count);

  /** Digests of the columns with these ids, if the source can compute them. */
  Optional<Digester> digester(List<Integer> columns);

  /**
   * Reads the rows of a slice, and perhaps some more, such as those that a collation takes as
   * equal. It sees every transaction that the log had given before the call. A server may log a
   * transaction long before it shows it, as under synchronous replication.
   *
   * @throws ScanException also if it cannot soon be sure of that
   */
  void read(Slice slice, Consumer<@Nullable Object[]> rows);

  /**
   * Some rows in a few numbers.
   *
   * @param sum of each row's {@link Digester#hash}, wrapping around
   * @param bytes about their size
   */
  record Digest(long rows, long sum, long bytes) {}

  /** One function of a row, in SQL and in Java. If they disagree, a slice is read for nothing. */
  interface Digester {
    /** Has the source compute the digest of each slice, and sends no row. */
    List<Digest> digests(List<Slice> slices);

    /**
     * Takes a mirrored row's values of the digested columns, in their order. Any thread may call
     * it.
     */
    long hash(@Nullable Object[] values);
  }
}
