package io.icewake.it.sink;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Kafka;
import io.icewake.it.harness.Kafka.Worker;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Tables of one task meet a trouble each, and the fixes in the messages are followed. */
class SinkSuspensionsIT {
  private static final List<String> TABLES =
      List.of("calm", "renamed", "filled", "floats", "compacted", "people");
  private static final String TOPIC = "shop.public.";
  private static final String RULES = "{'public.*': {columns: {'*': keep, ssn: drop}}}";

  @RegisterExtension final TestHarness harness = new TestHarness();

  private Database source;
  private Kafka kafka;
  private WarehouseReader mirror;
  private Worker worker;
  private Map<String, String> sink;

  @Test
  @Timeout(value = 10, unit = TimeUnit.MINUTES)
  void eachTableStopsByItselfBeforeARowIsWrongAndItsFixWorks() throws Exception {
    source = harness.database();
    createTables();
    Plugins plugins = Plugins.install(harness.folder("plugins"));
    Path warehouse = harness.folder("warehouse");
    mirror = new WarehouseReader(warehouse);
    try (Kafka started = new Kafka(harness.folder("kafka"))) {
      kafka = started;
      try {
        start(plugins, warehouse);
        makeTroubleWhileTheSinkIsStopped();
        followTheFixes(awaitSuspensions(), warehouse);
      } catch (Exception | AssertionError e) {
        System.err.println(kafka);
        throw e;
      }
    }
  }

  private void createTables() {
    source.execute(
        "create schema ops",
        "create table ops.signals (id text primary key, type text, data text)",
        "create type mood as enum ('calm', 'cross')");
    for (String table : TABLES) {
      source.execute(
          "create table %s (id int primary key, name text, code char(4), score float8)"
              .formatted(table),
          "insert into %s select n, 'n' || n, 'ab', n from generate_series(1, 10) n"
              .formatted(table));
    }
    source.execute("alter table people add ssn text default 'secret'");
  }

  /** The sink names no converter, so it has the worker's, which is Connect's own. */
  private void start(Plugins plugins, Path warehouse) throws IOException {
    worker = kafka.worker(plugins.folder(), Kafka.QUICK);
    for (String table : TABLES) {
      NewTopic topic = new NewTopic(TOPIC + table, table.equals("renamed") ? 2 : 1, (short) 1);
      if (table.equals("compacted")) {
        topic.configs(
            Map.of(
                "cleanup.policy", "compact",
                "segment.ms", "100",
                "delete.retention.ms", "0",
                "min.cleanable.dirty.ratio", "0"));
      }
      Kafka.result(kafka.admin().createTopics(List.of(topic)).all());
    }
    worker.awaitReady();
    Map<String, String> debezium = plugins.source(source);
    debezium.put("signal.data.collection", "ops.signals");
    worker.put("source", debezium);
    sink = plugins.sink(kafka, warehouse);
    sink.remove("value.converter");
    sink.put("tasks.max", "1");
    sink.put("commit.interval", "1s");
    sink.put("tables", RULES);
    sink.put("transforms", "drop");
    sink.put("transforms.drop.type", "org.apache.kafka.connect.transforms.Filter");
    sink.put("transforms.drop.predicate", "tombstone");
    sink.put("predicates", "tombstone");
    sink.put(
        "predicates.tombstone.type",
        "org.apache.kafka.connect.transforms.predicates.RecordIsTombstone");
    worker.put("sink", sink);
    TABLES.forEach(this::awaitMirrored);
    assertThat(columns("people")).doesNotContain("ssn");
  }

  private void makeTroubleWhileTheSinkIsStopped() {
    // The transform drops the partition's last record, and Kafka then deletes it.
    TopicPartition calm = new TopicPartition(TOPIC + "calm", 0);
    source.execute("delete from calm where id = 1");
    worker.process().await("the tombstone's offset", () -> storedOffset(calm) == 12);
    worker.send("PUT", "/connectors/sink/stop", null);
    worker.process().await("a stop", () -> worker.tasks("sink").isEmpty());
    Kafka.result(kafka.admin().deleteRecords(Map.of(calm, RecordsToDelete.beforeOffset(12))).all());
    source.execute(
        "alter table renamed rename name to title",
        "update renamed set score = 2 where id < 6",
        "alter table filled add state text default 'new', add tags text[] default '{a}', add rate numeric default 1.5, add raw bytea default 'a', add price money default 1, add at timetz default '10:00+00', add mood mood default 'calm', add seen timestamptz default now(), add plain int",
        "update filled set score = 2 where id = 1",
        "update floats set score = 'NaN' where id = 1",
        "alter table people drop ssn",
        "update people set score = 2 where id = 1",
        "delete from compacted where id = 1");
    worker
        .process()
        .await(
            "Kafka's compaction of the delete",
            () -> {
              source.execute("update compacted set score = score + 1 where id = 2");
              return kafka.end(TOPIC + "compacted", 0) > 12
                  && firstOffsetFrom("compacted", 10) > 11;
            });
    worker.send("PUT", "/connectors/sink/resume", null);
  }

  private String awaitSuspensions() {
    worker
        .process()
        .await("the connector's failure", () -> status().path("state").asText().equals("FAILED"));
    source.execute("insert into calm values (11, 'n', 'ab', 1)");
    awaitMirrored("calm");
    awaitMirrored("people");
    String trace = status().path("trace").asText();
    assertThat(trace)
        .contains("name went and title came", "a floating-point 0", "may have missed a delete")
        .doesNotContain("calm is suspended", "plain is new");
    for (String column : List.of("state", "tags", "rate", "raw", "price", "at", "mood", "seen")) {
      assertThat(trace).contains(" " + column + " is new, and may have a default");
    }
    assertThat(columns("renamed")).doesNotContain("title");
    assertThat(columns("filled")).doesNotContain("state");
    return trace;
  }

  private void followTheFixes(String trace, Path warehouse) throws SQLException {
    source.execute(
        "insert into ops.signals values ('1', 'execute-snapshot', '{\"type\": \"blocking\", \"data-collections\": [\"public.filled\"]}')");
    follow(trace, "public.renamed is suspended.*(source.renamed.\\w+)=(\\{.*\\})");
    follow(trace, "public.filled is suspended.*(source.resent.\\w+)=(true)");
    follow(trace, "public.floats is suspended.*(value.converter)=([\\w.]+)");
    ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, TOPIC + "compacted");
    List<AlterConfigOp> raised =
        Stream.of("min.compaction.lag.ms", "delete.retention.ms")
            .map(
                name ->
                    new AlterConfigOp(new ConfigEntry(name, "3600000"), AlterConfigOp.OpType.SET))
            .toList();
    Kafka.result(kafka.admin().incrementalAlterConfigs(Map.of(topic, raised)).all());
    try (Connection catalog =
            DriverManager.getConnection(
                "jdbc:sqlite:" + warehouse.resolve("catalog.db") + "?busy_timeout=30000");
        Statement statement = catalog.createStatement()) {
      assertThat(
              statement.executeUpdate("delete from iceberg_tables where table_name = 'compacted'"))
          .isOne();
    }
    worker.put("sink", sink);
    TABLES.forEach(this::awaitMirrored);
    assertThat(status().path("state").asText()).isEqualTo("RUNNING");
  }

  private void follow(String trace, String pattern) {
    Matcher setting = Pattern.compile(pattern).matcher(trace);
    assertThat(setting.find()).as(trace).isTrue();
    sink.put(setting.group(1), setting.group(2));
  }

  private void awaitMirrored(String table) {
    String columns = table.equals("people") ? "id, name, code, score" : "*";
    source.execute("create view ops.%s as select %s from %1$s".formatted(table, columns));
    worker
        .process()
        .awaitNothingLeft(
            () -> {
              assertThat(worker.tasks("sink")).noneMatch(task -> task.has("trace"));
              return mirror
                  .find("public." + table)
                  .map(
                      found ->
                          Comparison.difference(
                              source, "ops." + table, WarehouseReader.rows(found)))
                  .orElse("no table " + table);
            });
    source.execute("drop view ops." + table);
  }

  private List<String> columns(String table) {
    return mirror.table("public." + table).schema().columns().stream()
        .map(NestedField::name)
        .toList();
  }

  private JsonNode status() {
    return worker.send("GET", "/connectors/sink/status", null).path("connector");
  }

  /** The group's offset, which is the one that the table has. */
  private long storedOffset(TopicPartition partition) {
    OffsetAndMetadata stored =
        Kafka.result(
                kafka
                    .admin()
                    .listConsumerGroupOffsets("connect-sink")
                    .partitionsToOffsetAndMetadata())
            .get(partition);
    return stored == null ? 0 : stored.offset();
  }

  private long firstOffsetFrom(String table, long offset) {
    TopicPartition partition = new TopicPartition(TOPIC + table, 0);
    try (KafkaConsumer<byte[], byte[]> consumer =
        new KafkaConsumer<>(
            Map.of("bootstrap.servers", kafka.address()),
            new ByteArrayDeserializer(),
            new ByteArrayDeserializer())) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, offset);
      return consumer.poll(Duration.ofSeconds(5)).records(partition).stream()
          .mapToLong(record -> record.offset())
          .findFirst()
          .orElse(offset);
    }
  }
}
