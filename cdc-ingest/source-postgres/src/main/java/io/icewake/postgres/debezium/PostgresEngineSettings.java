package io.icewake.postgres.debezium;

import io.debezium.config.CommonConnectorConfig;
import io.debezium.connector.postgresql.PostgresConnectorConfig;
import java.util.HashMap;
import java.util.Map;

/** The connector's settings. */
final class PostgresEngineSettings {
  /** Stands for an untouched TOAST value. No text of PostgreSQL's has this character. */
  static final String UNCHANGED = "\0";

  /** One TRUNCATE gives a record for each of its tables, whatever is pending. */
  private static final int SPARE_RECORDS = 1 << 16;

  /** The connector waits out this interval for a batch to fill, and before it stops. */
  private static final long LONGEST_POLL_MILLIS = 50;

  private PostgresEngineSettings() {}

  /** Takes a name that no other engine of this process has, since JMX wants one. */
  static Map<String, String> of(
      String name, PostgresConnectorConfig tuned, String slot, String database) {
    Map<String, String> all = new HashMap<>(tuned.getConfig().asMap());
    all.put("name", name);
    all.put("topic.prefix", name);
    all.put("connector.class", SlotConnector.class.getName());
    all.put("database.connection.factory.class", SlotConnector.SourceConnections.class.getName());
    // Required, although that factory needs neither.
    all.put("database.hostname", "unused.invalid");
    all.put("database.user", "unused");
    all.put("database.dbname", database);
    all.put("slot.name", slot);
    all.put("slot.max.retries", "0");
    // Here it only times a probe of the connector's idle connection, whose failure would leave the
    // replication connection open. The stream has the user's interval.
    all.put("status.update.interval.ms", Integer.toString(Integer.MAX_VALUE));
    all.put(CommonConnectorConfig.LOG_POSITION_CHECK_ENABLED.name(), "false");

    all.put("table.include.list", TextTables.SCHEMA + "\\..*");
    all.put("unavailable.value.placeholder", "hex:00");
    all.put("event.converting.failure.handling.mode", "fail");
    all.put("event.processing.failure.handling.mode", "fail");
    all.put("sourceinfo.struct.maker", SlotConnector.SmallSourceBlock.class.getName());
    all.put("provide.transaction.metadata", "true");
    all.put("transaction.metadata.factory", SlotConnector.UncountedTransactions.class.getName());
    all.put("message.prefix.include.list", "(?!)");
    all.put("tombstones.on.delete", "false");
    all.put("extended.headers.enabled", "false");

    // PendingRecords is full before the connector's queue is.
    long records = tuned.getMaxQueueSizeInBytes() / PendingRecords.RECORD_BYTES;
    all.put("max.queue.size.in.bytes", "0");
    all.put("max.queue.size", Long.toString(records + SPARE_RECORDS));
    all.put("max.batch.size", Long.toString(Math.min(tuned.getMaxBatchSize(), records / 8 + 1)));
    long pollMillis = Math.min(tuned.getPollInterval().toMillis(), LONGEST_POLL_MILLIS);
    all.put("poll.interval.ms", Long.toString(pollMillis));
    return all;
  }
}
