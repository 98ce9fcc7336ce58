package io.icewake.plugin;

import io.icewake.connect.Envelope;
import io.icewake.plugin.host.ConnectorTask;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** What differs between relational connectors and MongoDB's. */
interface Family extends AutoCloseable {
  /**
   * A table that the connector captures.
   *
   * @param identifier what the connector's settings call it
   * @param layout null if it cannot be mirrored
   * @param finding why not; or else something worth saying
   */
  record Table(
      TableName name,
      String identifier,
      @Nullable Layout layout,
      @Nullable Finding finding,
      long estimatedRows) {}

  /** Finds the ends of transactions in one stream, and the offsets that are safe to resume at. */
  interface Boundaries {
    /** Tells the log what a record means. */
    void follow(SourceRecord record, @Nullable Envelope change, Progress log);
  }

  /** The log's side of {@link Boundaries}. Nothing but a change shows before the next commit. */
  interface Progress {
    void change(Envelope change);

    /** The table's rows may have changed with no event. */
    void rewrite(TableName table, String reason);

    void resumeAfter(SourceRecord record);

    /** Everything up to a time of {@link Family#now} has been passed on. */
    void reach(long time);

    void commit();
  }

  /** The included tables, with no task at hand. */
  List<Table> tables();

  /** The included tables, as a task that has got going knows them. */
  List<Table> tables(ConnectorTask task);

  /** The included tables, no older than the start of this source. */
  default List<Table> survey(ConnectorLog log) {
    return tables();
  }

  /** What a user should know of this kind of source. */
  List<Finding> findings();

  /** The present, on a clock that the log's records can be held against. */
  long now();

  Boundaries boundaries();

  /** Whether a second task can stream beside the daemon's, and tell exactly how far it is. */
  boolean hasSideLog();

  /** What a snapshot of one table needs beyond the common settings. */
  default Map<String, String> snapshotSettings(Table table) {
    return Map.of();
  }

  @Override
  default void close() {}
}
