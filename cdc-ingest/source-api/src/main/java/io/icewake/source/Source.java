package io.icewake.source;

import io.icewake.failure.LogGapException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.writer.Conversion;
import io.icewake.writer.Slice;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/**
 * A database to mirror, safe for use by several threads. It connects when first used and never
 * retries: its methods throw {@link io.icewake.failure.OutageException} if another source opened
 * later may do better, and {@link io.icewake.failure.SetupException} if not.
 */
public interface Source extends AutoCloseable {
  /** Checks the server, the privileges and the included tables. Changes nothing. */
  DiscoveredTables inspect();

  /**
   * Claims the pipeline until this source is closed or its process dies.
   *
   * @return false if another process holds the claim
   */
  boolean claim();

  /** Whether {@link #claim} can refuse. If not, the lease alone keeps a second owner out. */
  default boolean isClaimable() {
    return true;
  }

  /**
   * What a later source needs, beside a position, to read the log. It is stored with each
   * checkpoint, and must serve every position that the log has given so far.
   */
  default Optional<String> schemaHistory() {
    return Optional.empty();
  }

  /** Takes the stored {@link #schemaHistory}, before the log is opened or checked. */
  default void restoreSchemaHistory(String memory) {}

  /**
   * Makes the source keep its log from now on, giving up whatever it kept for this pipeline before.
   *
   * @return where that log starts
   */
  LogPosition initializeLog();

  /** Describes the included tables, and makes the log carry exactly those that can be mirrored. */
  DiscoveredTables discoverTables();

  /**
   * Writes an empty transaction to the log.
   *
   * @return a position after everything that was committed before this call, and which the
   *     heartbeat's own {@link LogEvent.Commit} reaches
   */
  LogPosition heartbeat();

  /** The bytes of log that the source keeps for this pipeline, if it can tell. */
  OptionalLong retainedLogBytes();

  /**
   * The {@link #retainedLogBytes} past which the source gives up that log, if it has such a cap.
   */
  default OptionalLong logCapBytes() {
    return OptionalLong.empty();
  }

  /** Whether a log without {@link #retainedLogBytes} is one that the source no longer keeps. */
  default boolean measuresLog() {
    return true;
  }

  /**
   * Reads the transactions after a position.
   *
   * @throws io.icewake.failure.SetupException if the source no longer has them all, or is not the
   *     server that the position names
   */
  ChangeStream openLog(LogPosition after);

  /**
   * Refuses a position as {@link #openLog} would, but reads no log and changes nothing. While a
   * daemon runs, it may refuse a checkpoint that has just been passed.
   */
  default void checkLog(LogPosition after) {
    if (!continues(after)) {
      throw new LogGapException(
          StandardErrorCode.SOURCE_LOG_GAP,
          "The source's log does not continue the mirror.",
          "Run `icewake resync --all`.");
    }
  }

  /**
   * Holds on to the log that is not yet acknowledged, for a reader beside the pipeline's own.
   * Nothing that is done with it affects the pipeline.
   */
  RetainedLog holdLog();

  /** Opens a snapshot of the present. It may wait for transactions that are under way. */
  SourceSnapshot openSnapshot();

  TableDecoder decoder(SourceTable table);

  /** For a table as a decoder has it, if the source can read slices. It does not connect yet. */
  default Optional<SliceReader> sliceReader(SourceTable table) {
    return Optional.empty();
  }

  /**
   * The rows of the partitions that one description has and a later one lacks, where no decoder has
   * followed the table from the one to the other. In doubt it holds more. Needs no connection.
   */
  default Slice droppedPartitions(SourceTable stored, SourceTable later) {
    return Slice.none();
  }

  /**
   * The name that a table has now, if it has been renamed or moved since a position and is still
   * the same table. If so, and once the {@link #schemaHistory} from after this call is restored,
   * the log from that position gives all its events the id of the {@link #renamed} table.
   *
   * @param id the table's {@link SourceTable#id} at that position
   */
  default Optional<TableName> renamedTo(TableName name, String id, LogPosition since) {
    return Optional.empty();
  }

  /** A stored description under the name that {@link #renamedTo} gave. */
  default SourceTable renamed(SourceTable stored, TableName name) {
    return new SourceTable(name, stored.id(), stored.shape(), stored.details());
  }

  /** The ids of the tables whose changes can reach a polled one by unlogged foreign key actions. */
  default Set<String> ancestors(SourceTable table) {
    return Set.of();
  }

  /**
   * For a source that gives columns no lasting ids: a scan's table, in which each column has the id
   * that its name has in an earlier description. Only a {@link #decoder} can follow a rename there.
   *
   * @return empty if the scan's own ids hold
   */
  default Optional<SourceTable> renumber(SourceTable scanned, SourceTable earlier) {
    return Optional.empty();
  }

  /** What ties the columns of a stored description to those of a later one. Needs no connection. */
  default ColumnMatch columnMatch(SourceTable earlier) {
    return ColumnMatch.ID;
  }

  /** For a {@link ColumnMatch#LOST} description, the columns that the log has added since. */
  default List<String> addedColumns(SourceTable earlier) {
    return List.of();
  }

  /**
   * By column id, the tables whose rows a column's type holds at present, at any depth. A column is
   * listed, if only with no table, whenever its type could come to hold one.
   */
  default Map<Integer, Set<TableName>> rowTypes(SourceTable table) {
    return Map.of();
  }

  /** What must become of a mirror's values, for its columns to be those of a later description. */
  default List<Conversion> conversions(SourceTable stored, SourceTable next) {
    return List.of();
  }

  /** Reads {@link TableDetails#toJson}. Needs no connection. */
  TableDetails details(TableName table, String json);

  /** Reads {@link LogPosition#text}. Needs no connection. */
  LogPosition position(String text);

  /**
   * Whether a position lies in this server's past. After a failover, a table that is ahead of the
   * checkpoint may hold transactions that the new server never had, although {@link #openLog}
   * accepts the checkpoint. Such a table must be copied again.
   */
  default boolean continues(LogPosition position) {
    return true;
  }

  /**
   * Removes what {@link #initializeLog} and {@link #discoverTables} made.
   *
   * @return what was removed and what was left, a sentence each
   */
  List<String> teardown();

  /** Disconnects, and fails any call under way. */
  @Override
  void close();

  /** Log that is held for a second reader. */
  interface RetainedLog extends AutoCloseable {
    /** As {@link Source#openLog}: once, or in turn if snapshots are not exact. */
    ChangeStream open(LogPosition after);

    @Override
    default void close() {}
  }
}
