package io.icewake.source;

import io.icewake.writer.RowBuilder;
import io.icewake.writer.Slice;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Tables as they were at one position of the log. */
public interface SourceSnapshot extends AutoCloseable {
  /** The snapshot holds exactly the transactions at or before this. */
  LogPosition position();

  /**
   * If not, a scan may also see some of the transactions up to a {@link Source#heartbeat} that
   * follows its end.
   */
  default boolean isExact() {
    return true;
  }

  /**
   * Prepares to read a table, and keeps it from being rewritten until the scan is closed.
   *
   * @throws ScanException if this snapshot cannot give the table's rows
   */
  Scan scan(TableName table);

  /**
   * As {@link #scan}, for a table that one connection had better read whole. Up to {@code
   * source.copy-threads} such scans may be open at once, but none beside any other scan.
   *
   * @return empty if its {@link Scan#bytes} would be more than this, or the source cannot tell
   */
  default Optional<Scan> scanIfSmall(TableName table, long maxBytes) {
    return Optional.empty();
  }

  /** Ends the snapshot, and fails any read under way. Any thread may call it. */
  @Override
  void close();

  /**
   * The mirror that a scan's rows are for.
   *
   * @param stored the table as the mirror knows it, if it has any rows
   * @param pinned see {@link TableDecoder#pinTypes}
   * @param keepsRows whether it keeps rows that the scan lacks
   * @param resync whether the user asked for the copy, so that a column may get a better type
   * @param unmeasured unless this is all rows, {@code stored} is this table as the log has it at
   *     the snapshot, and its types hold the values of all other rows, which need not be read to
   *     choose them
   */
  record ScanTarget(
      @Nullable SourceTable stored,
      Set<Integer> pinned,
      boolean keepsRows,
      boolean resync,
      Slice unmeasured) {
    public ScanTarget(
        @Nullable SourceTable stored, Set<Integer> pinned, boolean keepsRows, boolean resync) {
      this(stored, pinned, keepsRows, resync, Slice.all());
    }
  }

  /** One table in a snapshot. */
  interface Scan extends AutoCloseable {
    SourceTable table();

    /** About the size of its rows. Only {@link #scanIfSmall} need tell. */
    default long bytes() {
      return 0;
    }

    /**
     * Chooses the types that depend on the values or on what is stored. Call it once, before
     * anything is read.
     *
     * @return the {@link #table} from now on; empty if the source has no such choice
     */
    default Optional<SourceTable> chooseTypes(ScanTarget target) {
      return Optional.empty();
    }

    /**
     * Whether a statement at the source is waiting for the scan's lock. Unless the scan is closed
     * within about a second, its reads then fail.
     */
    default boolean isAwaited() {
      return false;
    }

    /** Parts that together hold each row once, and that different threads may read at once. */
    List<Chunk> chunks();

    /**
     * Chunks that hold at least the rows of a slice, and as few others as the source can manage:
     * only the partitions that it touches, or only the keys that it lists.
     *
     * @return empty if it could only read the whole table
     */
    default Optional<List<Chunk>> chunks(Slice slice) {
      return Optional.empty();
    }

    /**
     * What an earlier scan of this table left unread, in this server's past. Together with what
     * that scan read, the chunks hold each row that no logged change has touched between the two
     * snapshots, once. The table may have been altered since.
     *
     * @param bookmarks from {@link Chunk#bookmark}
     * @return empty if they no longer tell, as after a rewrite that has moved the rows
     */
    default Optional<List<Chunk>> resume(List<String> bookmarks) {
      return Optional.empty();
    }

    @Override
    void close();
  }

  /** Some of a table's rows. */
  interface Chunk {
    /**
     * Hands over each row as {@link TableDecoder#decode} would give it.
     *
     * @throws ScanException if this snapshot cannot give the rows
     */
    void readInto(RowBuilder rows);

    /** As {@link #readInto}, with each row in an array of its own. */
    default void read(Consumer<@Nullable Object[]> rows) {
      readInto(new ArrayRowBuilder(rows));
    }

    /** Names the chunk for {@link Scan#resume}, if the source can do that. It holds no SQL. */
    default Optional<String> bookmark() {
      return Optional.empty();
    }

    /**
     * As {@link #readInto}, but a chunk with a {@link #bookmark} reads in short statements, at
     * least one, and stops after the first at whose end it is told to pause or its scan {@link
     * Scan#isAwaited}. Call it once.
     *
     * @return the rest of the chunk, if any, which has a bookmark too
     */
    default Optional<Chunk> readUntil(RowBuilder rows, BooleanSupplier pause) {
      readInto(rows);
      return Optional.empty();
    }
  }
}
