package io.icewake.sink;

import static org.apache.kafka.common.config.ConfigDef.Importance.HIGH;
import static org.apache.kafka.common.config.ConfigDef.Importance.LOW;
import static org.apache.kafka.common.config.ConfigDef.Importance.MEDIUM;
import static org.apache.kafka.common.config.ConfigDef.NO_DEFAULT_VALUE;
import static org.apache.kafka.common.config.ConfigDef.Type.BOOLEAN;
import static org.apache.kafka.common.config.ConfigDef.Type.PASSWORD;
import static org.apache.kafka.common.config.ConfigDef.Type.STRING;

import io.icewake.connect.EnvelopeDecoder;
import java.util.List;
import org.apache.kafka.common.config.ConfigDef;

/**
 * The connector's properties, as Kafka Connect lists them. Those of the settings file have no
 * default here, so that the file's reader alone gives them their meaning.
 */
final class SinkOptions {
  static final String PIPELINE = "pipeline";
  static final String WAREHOUSE = "target.warehouse";
  static final String CATALOG = "target.catalog";
  static final String CATALOG_TYPE = CATALOG + ".type";
  static final String BUFFER = "commit.buffer";
  static final String DELETES = "index.deletes";
  static final String INDEX_MEMORY = "index.memory";
  static final String TABLES = "tables";
  static final String HASH_SECRET = "hash-secret";
  static final String KAFKA = "kafka.";
  static final String PARTIAL_TOPICS = "source.partial-topics";
  static final String PLACEHOLDER = "source.unavailable-value";

  /** Each is followed by the id that a message gives one change of a table's columns. */
  static final String RENAMED = "source.renamed.";

  static final String RESENT = "source.resent.";

  private static final List<String> SECRETS =
      List.of(
          CATALOG + ".token",
          CATALOG + ".credential",
          CATALOG + ".rest.auth.basic.password",
          CATALOG + ".jdbc.password",
          CATALOG + ".s3.secret-access-key",
          CATALOG + ".s3.session-token",
          KAFKA + "sasl.jaas.config",
          KAFKA + "ssl.key.password",
          KAFKA + "ssl.keystore.password",
          KAFKA + "ssl.keystore.key",
          KAFKA + "ssl.truststore.password");

  private final ConfigDef all = new ConfigDef();

  static ConfigDef definition() {
    return new SinkOptions().all;
  }

  private SinkOptions() {
    required(
        KAFKA + "bootstrap.servers",
        "The brokers that have the topics. Tasks ask them for each topic's id, partitions and first offsets. Any other client property may follow kafka.");
    required(
        WAREHOUSE, "Where the tables go, such as s3://bucket/folder. Every worker must reach it.");
    all.define(
        CATALOG_TYPE,
        STRING,
        null,
        HIGH,
        "rest, jdbc, hive, glue or hadoop. Any other of Iceberg's catalog properties may follow target.catalog. With none, the catalog is a SQLite file in a local warehouse.");
    all.define(CATALOG + ".uri", STRING, null, HIGH, "The catalog's address.");
    text(PIPELINE, "The name under which the tables are owned. Default: the connector's name.");
    text("target.namespace", "With {schema}, {database} and {name}. Default: {schema}.");
    text(
        "target.format-version",
        "2 for position delete files, 3 for deletion vectors. Default: 2.");
    text("commit.interval", "The time between a partition's commits. Default: 10s.");
    text(
        BUFFER,
        "For each task. Default: 256MiB, or a fifth of the heap divided by tasks.max if that is less.");
    text(
        INDEX_MEMORY,
        "For each task. Default: 1GiB, or a third of the heap divided by tasks.max if that is less.");
    text(DELETES, "Always position.");
    text("maintenance.enabled", "Whether tasks compact, expire and sweep. Default: true.");
    text(
        "maintenance.keep-snapshots",
        "How long a replaced snapshot stays. Default: 1d, within maintenance.max-snapshots.");
    text(
        "maintenance.max-snapshots",
        "How many snapshots a table keeps. Default: 200, or no limit if maintenance.keep-snapshots is set.");
    text(
        "maintenance.keep-for-consumers",
        "How long snapshots wait for a consumer of the change feed. Default: 2d.");
    text("retry.give-up-after", "How long a task waits for an outside service. Default: 10m.");
    text(
        "source.on-bad-value",
        "For a value that its column cannot hold: record or stop. Default: record.");
    text(
        TABLES,
        "The tables section of the settings file, as YAML or JSON, such as {public.orders: {mode: history}}.");
    all.define(HASH_SECRET, PASSWORD, null, MEDIUM, "The key with which columns are hashed.");
    all.define(
        PARTIAL_TOPICS,
        BOOLEAN,
        false,
        LOW,
        "Whether a new table may start from a topic whose first records Kafka has deleted.");
    all.define(
        PLACEHOLDER,
        STRING,
        EnvelopeDecoder.DEFAULT_PLACEHOLDER,
        new ConfigDef.NonEmptyString(),
        LOW,
        "The source connector's unavailable.value.placeholder.");
    SECRETS.forEach(name -> all.define(name, PASSWORD, null, LOW, "Passed on, and never logged."));
  }

  private void required(String name, String meaning) {
    all.define(name, STRING, NO_DEFAULT_VALUE, new ConfigDef.NonEmptyString(), HIGH, meaning);
  }

  private void text(String name, String meaning) {
    all.define(name, STRING, null, MEDIUM, meaning);
  }
}
