package io.icewake.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.it.harness.Kafka;
import io.icewake.it.harness.Kafka.Worker;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.sink.IcewakeSinkConnector;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.kafka.clients.admin.MemberDescription;

/** The Kafka Connect sink with 1, 2 and 4 tasks on one real worker, draining the same topic. */
record SinkTasks(Plan plan, Report report) {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String TABLE = "public.orders";
  private static final List<String> WORKER = List.of("-Xms2g", "-Xmx2g", "-XX:+UseParallelGC");

  void run() throws IOException {
    int keys = plan.sized(200_000, 2000);
    SinkTopic text = new SinkTopic("text", true, keys, keys / 2);
    SinkTopic integer = new SinkTopic("integer", false, keys, keys / 2);
    // The daemon's libraries include those of the sink's archive, and need no full build.
    Path plugins = plan.newFolder("plugins");
    Folders.copy(
        TestHarness.CHECKOUT.resolve("cdc-ingest/target/icewake/lib"), plugins.resolve("icewake"));
    URL sink = IcewakeSinkConnector.class.getProtectionDomain().getCodeSource().getLocation();
    Files.copy(Path.of(URI.create(sink.toString())), plugins.resolve("icewake/sink.jar"));
    try (Kafka kafka = new Kafka(plan.newFolder("kafka"))) {
      Worker worker = kafka.worker(plugins, WORKER);
      long textSum = text.fill(kafka);
      long integerSum = integer.fill(kafka);
      worker.awaitReady();
      report.progress("warming the worker up");
      new Drain(kafka, worker, text, "warm", 2).run(textSum);
      report.note(
          "%,d keys and then %,d updates, in 4 partitions. One run each."
              .formatted(keys, keys / 2));
      report.table(
          "keys, tasks",
          "changes/s",
          "changes/s per task",
          "CPU µs per change",
          "index KB, largest task",
          "index bytes per key");
      for (int tasks : List.of(1, 2, 4)) {
        report.row(
            "UUID, " + tasks, new Drain(kafka, worker, text, "text" + tasks, tasks).run(textSum));
      }
      report.row("integer, 4", new Drain(kafka, worker, integer, "integer4", 4).run(integerSum));
    }
  }

  private final class Drain {
    private final Kafka kafka;
    private final Worker worker;
    private final SinkTopic topic;
    private final String name;
    private final int tasks;
    private final Path warehouse;

    Drain(Kafka kafka, Worker worker, SinkTopic topic, String name, int tasks) throws IOException {
      this.kafka = kafka;
      this.worker = worker;
      this.topic = topic;
      this.name = name;
      this.tasks = tasks;
      this.warehouse = plan.newFolder("warehouse");
    }

    /** Timed from the table's creation to its last commit, as this process sees them. */
    double[] run(long versions) throws IOException {
      IdleWait.await();
      worker.put(
          name,
          Map.of(
              "connector.class",
              "io.icewake.sink.IcewakeSinkConnector",
              "tasks.max",
              Integer.toString(tasks),
              "topics",
              topic.name(),
              "kafka.bootstrap.servers",
              kafka.address(),
              "target.warehouse",
              warehouse.toString(),
              "commit.interval",
              "2s",
              "commit.buffer",
              "64MiB",
              "index.memory",
              "128MiB"));
      WarehouseReader mirror = new WarehouseReader(warehouse);
      worker
          .process()
          .await(
              "the table",
              () -> Files.exists(warehouse.resolve("public")) && mirror.find(TABLE).isPresent());
      ProcessHandle process = ProcessHandle.of(worker.process().pid()).orElseThrow();
      long cpu = IdleWait.cpuNanos(process);
      long start = System.nanoTime();
      awaitEnd(mirror);
      double rate = topic.changes() / Numbers.secondsSince(start);
      double micros = (IdleWait.cpuNanos(process) - cpu) / 1e3 / topic.changes();

      // A commit notes the size that the index had before it.
      topic.nudge(kafka);
      awaitEnd(mirror);
      Table table = mirror.table(TABLE);
      long[] indexes =
          members().stream().mapToLong(member -> indexBytes(table, member)).sorted().toArray();
      assertThat(indexes).hasSize(tasks);
      worker.send("DELETE", "/connectors/" + name, null);
      check(table, versions);
      double perKey = (double) Arrays.stream(indexes).sum() / topic.keys();
      return new double[] {rate, rate / tasks, micros, indexes[tasks - 1] / 1e3, perKey};
    }

    private void awaitEnd(WarehouseReader mirror) {
      long end = topic.end(kafka);
      worker
          .process()
          .await("the end of the topic", () -> storedOffsets(mirror.table(TABLE)) == end);
    }

    private List<MemberDescription> members() {
      String group = "connect-" + name;
      return List.copyOf(
          Kafka.result(kafka.admin().describeConsumerGroups(List.of(group)).all())
              .get(group)
              .members());
    }

    private void check(Table table, long versions) throws IOException {
      long rows = 0;
      long sum = 0;
      try (CloseableIterable<Record> records =
          IcebergGenerics.read(table).select("version").build()) {
        for (Record record : records) {
          rows++;
          sum += (Long) record.getField("version");
        }
      }
      assertThat(List.of(rows, sum))
          .as("Wrong rows")
          .containsExactly((long) topic.keys(), versions);
    }
  }

  private static long storedOffsets(Table table) {
    return IntStream.range(0, SinkTopic.PARTITIONS)
        .mapToLong(partition -> shard(table, partition).path("position").asLong())
        .sum();
  }

  private static long indexBytes(Table table, MemberDescription task) {
    return task.assignment().topicPartitions().stream()
        .map(partition -> shard(table, partition.partition()).path("notes").path("sink").asText())
        .mapToLong(notes -> parse(notes).required("indexBytes").asLong())
        .sum();
  }

  private static JsonNode shard(Table table, int partition) {
    return parse(table.properties().getOrDefault("icewake.shard." + partition, "{}"));
  }

  private static JsonNode parse(String json) {
    try {
      return JSON.readTree(json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
