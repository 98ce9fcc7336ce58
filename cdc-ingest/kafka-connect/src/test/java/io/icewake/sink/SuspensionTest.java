package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.kafka.common.metrics.PluginMetrics;
import org.apache.kafka.connect.connector.ConnectorContext;
import org.apache.kafka.connect.data.Schema;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SuspensionTest extends SinkFixture {
  @ParameterizedTest
  @CsvSource({
    "record, cannot be read",
    "type, from int to string",
    "partitions, has grown",
    "outage, Refused",
    "bug, Not a Parquet file"
  })
  void oneTablesTroubleLeavesTheTasksOtherTablesAlone(String trouble, String words) {
    cluster.properties.put("retry.give-up-after", "30s");
    FakeSource people = cluster.addTable("people");
    FakeWorker worker = mirrorTenRows();
    worker.assign(List.of(FakeCluster.partitionOf("people")));
    switch (trouble) {
      case "record" -> topic.send(0, FakeSource.key(1), "no envelope", null);
      case "type" -> source.setColumn("n", Schema.OPTIONAL_STRING_SCHEMA);
      case "partitions" -> topic.growTo(3);
      case "outage" -> failCommits(new UncheckedIOException(new IOException("Refused")));
      default -> failCommits(new IllegalStateException("Not a Parquet file"));
    }
    source.insert(keyIn(0, 100));

    assertThat(lastLogged(" is suspended. ")).startsWith(FakeTopic.NAME + "-0");
    StatusOfConnector connector = new StatusOfConnector();
    SuspensionReports watch =
        new SuspensionReports(cluster.services(SinkSettings.read(cluster.properties, 1L << 30)));
    assertThat(watch.poll(connector)).as("a report that may have lapsed").isFalse();
    people.insert(1, 2, 3);
    cluster.runAll();

    assertThat(cluster.records("people")).hasSize(3);
    assertThat(cluster.records()).hasSize(10);
    assertThat((Long) worker.metric("suspended-partitions")).isPositive();
    assertThat(watch.poll(connector)).isTrue();
    assertThat(connector.failure).hasMessageContainingAll(FakeTopic.NAME + " is suspended", words);
    if (!cluster.aroundCommits.isEmpty()) {
      cluster.aroundCommits.clear();
      cluster.runAll();
      cluster.runAll();
      cluster.assertMirrored();
      assertThat(worker.metric("suspended-partitions")).isEqualTo(0L);
      watch.poll(connector);
      cluster.runAll();
      assertThat(watch.poll(connector)).isFalse();
    }
  }

  private static final class StatusOfConnector implements ConnectorContext {
    private Exception failure;

    @Override
    public void raiseError(Exception e) {
      failure = e;
    }

    @Override
    public void requestTaskReconfiguration() {
      throw new UnsupportedOperationException();
    }

    @Override
    public PluginMetrics pluginMetrics() {
      throw new UnsupportedOperationException();
    }
  }

  private void failCommits(RuntimeException failure) {
    for (int i = 0; i < 1000; i++) {
      cluster.aroundCommits.add(
          commit -> {
            throw failure;
          });
    }
  }
}
