package io.icewake.plugin;

import io.icewake.connect.ChangeEnvelope;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.plugin.database.DatabaseQueries;
import io.icewake.plugin.loader.ConnectorRun;
import io.icewake.source.Finding;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** What differs between relational connectors and MongoDB's. */
interface ConnectorDialect extends AutoCloseable {
  /** Finds the ends of transactions in one stream, and the offsets that are safe to resume at. */
  interface TransactionFramer {
    /** Tells the log what a record means. */
    void accept(SourceRecord record, @Nullable ChangeEnvelope change, StreamListener log);

    /** The stream has ended. */
    default void close() {}
  }

  /**
   * The log's side of {@link TransactionFramer}. Nothing but a change shows before the next commit.
   */
  interface StreamListener {
    void change(ChangeEnvelope change);

    /** The table's rows may have changed with no event. */
    void rewrite(TableName table);

    /** Passes on an event that no position counts. */
    void signal(SchemaChangeEvent event);

    void resumeAfter(SourceRecord record);

    /** Everything up to a time of {@link ConnectorDialect#now} has been passed on. */
    void advanceWatermark(long time);

    void commit();
  }

  /** The included tables, with no connector running. */
  List<CapturedTable> tables();

  /** The included tables, as a connector that has got going knows them. */
  default List<CapturedTable> tables(ConnectorRun run) {
    return tables();
  }

  /** The included tables, no older than the start of this source. */
  default List<CapturedTable> pollSchemas(ConnectorLog log) {
    return tables();
  }

  /** Adds to the connector's settings what this kind of source needs. */
  default Map<String, String> configure(Map<String, String> properties) {
    return properties;
  }

  /** What a user should know of this kind of source. */
  List<Finding> findings();

  /** The present, on a clock that the log's records can be held against. */
  ConnectorPosition.Watermark now();

  TransactionFramer newFramer(ConnectorOffset from, ConnectorSchemaHistory history);

  /** The decoder for a table, given the one that any connector's would have. */
  default TableDecoder decoder(TableDecoder plain) {
    return plain;
  }

  default DatabaseQueries database() {
    return DatabaseQueries.NONE;
  }

  @Override
  default void close() {}
}
