package io.icewake.it.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Kafka;
import io.icewake.it.harness.Kafka.Worker;
import io.icewake.it.harness.QueryEngine;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** PostgreSQL, Debezium's source connector, topics of four partitions, two workers, and Trino. */
class KafkaConnectIT {
  private static final String ORDERS = "shop.public.orders";
  private static final String LEDGER = "shop.public.ledger";

  private static final int PARTITIONS = 4;

  @RegisterExtension final TestHarness harness = new TestHarness();

  private Database source;
  private Plugins plugins;
  private Path warehouse;
  private Kafka kafka;
  private WarehouseReader mirror;

  /** One that is up at present. */
  private Worker worker;

  @Test
  @Timeout(value = 15, unit = TimeUnit.MINUTES)
  void trinoReadsTheSourcesRowsAfterAWorkerIsKilledUnderLoadAndComesBack() throws Exception {
    source = harness.database();
    Orders.create(source);
    plugins = Plugins.install(harness.folder("plugins"));
    warehouse = harness.folder("warehouse");
    mirror = new WarehouseReader(warehouse);
    try (Kafka started = new Kafka(harness.folder("kafka"))) {
      kafka = started;
      try {
        runThroughAKill();
        checkInTrino();
        growATopic();
      } catch (Exception | AssertionError e) {
        System.err.println(kafka);
        throw e;
      }
    }
  }

  private void runThroughAKill() throws IOException, SQLException {
    kafka.createTopic(ORDERS, PARTITIONS);
    kafka.createTopic(LEDGER, PARTITIONS);
    kafka.createTopic("dead", 1);
    List<Worker> workers = new ArrayList<>();
    workers.add(kafka.worker(plugins.folder(), Kafka.QUICK));
    workers.add(kafka.worker(plugins.folder(), Kafka.QUICK));
    workers.forEach(Worker::awaitReady);
    worker = workers.get(0);
    assertThatThrownBy(() -> worker.put("sink", sink("soon")))
        .hasMessageContaining("is not a duration");
    worker.put("source", plugins.source(source));
    worker.put("sink", sink("2s"));
    await("the snapshot", () -> difference().isEmpty());

    try (Orders load = new Orders(source)) {
      awaitProgress();
      // An orderly stop stores the source's offset. The kill takes it back to here.
      worker.send("POST", "/connectors/source/tasks/0/restart", null);
      awaitProgress();
      source.execute("truncate orders; " + Orders.fill(1, 1000));
      sendWhatIsNoEnvelope();
      awaitProgress();

      String withSource = worker.tasks("source").get(0).path("worker_id").asText();
      Worker victim = workers.remove(worker.id().equals(withSource) ? 0 : 1);
      worker = workers.get(0);
      assertThat(runningOn(victim)).isPositive();
      victim.process().kill();
      source.execute(
          "alter table orders add column region text",
          "update orders set region = 'north' where id < 50");
      await("all tasks on one worker", () -> runningOn(worker) == PARTITIONS);
      awaitProgress();

      Worker back = kafka.worker(plugins.folder(), Kafka.QUICK);
      await("tasks on the worker that is back", () -> runningOn(back) > 0);
      awaitProgress();
      pauseOneOf(worker, back);
    }
    await("the last changes", () -> difference().isEmpty() && ledgerRows() >= sourceLedgerRows());
  }

  /** The one without the source connector, which would hold on to its slot. */
  private void pauseOneOf(Worker first, Worker second) throws SQLException {
    boolean firstHasSource =
        first.tasks("source").get(0).path("worker_id").asText().equals(first.id());
    Worker paused = firstHasSource ? second : first;
    worker = firstHasSource ? first : second;
    assertThat(runningOn(paused)).isPositive();
    // Paused with a lock on the embedded catalog, it would hold up everyone.
    try (Connection catalog =
            DriverManager.getConnection(
                "jdbc:sqlite:" + warehouse.resolve("catalog.db") + "?busy_timeout=30000");
        Statement statement = catalog.createStatement()) {
      statement.execute("begin exclusive");
      paused.process().signal("STOP");
    }
    awaitProgress();
    paused.process().signal("CONT");
    awaitProgress();
  }

  private void checkInTrino() {
    QueryEngine.Session trino = QueryEngine.trino().onEmbeddedCatalog(warehouse);
    Comparison.assertSameRows(source, "orders", trino.sql("select * from public.orders"));
    Comparison.assertSameRows(source, "ledger", trino.sql("select id, amount from public.ledger"));
    assertThat(trino.sql("select count(*) from public.\"orders$files\" where content = 2").value())
        .isEqualTo("0");

    Table orders = mirror.table("public.orders");
    assertThat(WarehouseReader.total(orders, "added-equality-deletes")).isZero();
    assertThat(WarehouseReader.total(orders, "added-position-deletes")).isPositive();
    assertThat(WarehouseReader.history(orders))
        .anyMatch(snapshot -> snapshot.operation().equals("replace"));
    assertThat(warehouse.resolve("public/orders/moved"))
        .as("keys changed with large values")
        .isNotEmptyDirectory();
    assertThat(IntStream.range(0, PARTITIONS).mapToLong(each -> kafka.end(LEDGER, each)).sum())
        .as("the source connector sent records again")
        .isGreaterThan(sourceLedgerRows() + 1);
    assertThat(kafka.end("dead", 0)).isPositive();
  }

  private void growATopic() {
    long rows = ledgerRows();
    Kafka.result(kafka.admin().createPartitions(Map.of(LEDGER, NewPartitions.increaseTo(5))).all());
    source.execute("insert into ledger (amount) select n from generate_series(1, 100) n");

    worker
        .process()
        .await("a suspension", () -> kafka.toString().contains("has grown from 4 to 5 partitions"));
    source.execute("update orders set total = total + 1 where id < 200");
    worker.process().await("the other table", () -> difference().isEmpty());

    assertThat(ledgerRows()).isEqualTo(rows);
  }

  private Map<String, String> sink(String interval) throws IOException {
    Map<String, String> settings = plugins.sink(kafka, warehouse);
    settings.put("commit.interval", interval);
    settings.put("tables", "{public.ledger: {mode: history}}");
    settings.put("errors.tolerance", "all");
    settings.put("errors.deadletterqueue.topic.name", "dead");
    return settings;
  }

  private void sendWhatIsNoEnvelope() {
    byte[] text = "{\"schema\": {\"type\": \"string\"}, \"payload\": \"hello\"}".getBytes(UTF_8);
    try (KafkaProducer<byte[], byte[]> producer =
        new KafkaProducer<>(
            Map.of("bootstrap.servers", kafka.address()),
            new ByteArraySerializer(),
            new ByteArraySerializer())) {
      producer.send(
          new ProducerRecord<>(LEDGER, text), (sent, failure) -> assertThat(failure).isNull());
    }
  }

  /** Waits until the tables have changes that the source has yet to make. */
  private void awaitProgress() {
    long wanted = sourceLedgerRows() + 200;
    await("more of the ledger", () -> ledgerRows() >= wanted);
  }

  private void await(String what, BooleanSupplier condition) {
    worker
        .process()
        .await(
            what,
            () -> {
              assertThat(failures()).isEmpty();
              return condition.getAsBoolean();
            });
  }

  private String failures() {
    return Stream.concat(worker.tasks("sink").stream(), worker.tasks("source").stream())
        .map(task -> task.path("trace").asText())
        .reduce("", String::concat);
  }

  private long runningOn(Worker which) {
    List<JsonNode> tasks = worker.tasks("sink");
    return tasks.stream()
        .filter(task -> task.path("state").asText().equals("RUNNING"))
        .filter(task -> task.path("worker_id").asText().equals(which.id()))
        .count();
  }

  private String difference() {
    return mirror
        .find("public.orders")
        .map(table -> Comparison.difference(source, "orders", WarehouseReader.rows(table)))
        .orElse("no table");
  }

  private long ledgerRows() {
    return mirror
        .find("public.ledger")
        .map(table -> Long.parseLong(table.currentSnapshot().summary().get("total-records")))
        .orElse(0L);
  }

  private long sourceLedgerRows() {
    return Long.parseLong(source.value("select count(*) from ledger"));
  }
}
