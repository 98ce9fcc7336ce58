package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TopicChangesTest extends SinkFixture {
  @Test
  void addedPartitionsStopEveryTaskBeforeAMovedKeyIsCommitted() {
    mirrorTenRows();
    Map<Integer, Map<String, Object>> before = Map.copyOf(source.rows);
    topic.growTo(3);
    IntStream.range(0, 10).forEach(source::rewrite);

    assertStops("has grown from 2 to 3 partitions", "drop the Iceberg table");

    assertThatThrownBy(() -> cluster.start(2)).hasMessageContaining("has grown from 2 to 3");
    cluster.assertRows(before, false);
  }

  @ParameterizedTest(name = "wider {0}, in a partition with rows {1}")
  @CsvSource({"true, true", "true, false", "false, true"})
  void keysThatMoveWithTheirSchemaStopTheTaskBeforeARowIsThereTwice(boolean wider, boolean used) {
    int id = keyIn(0, 0);
    source.insert(used ? new int[] {id, keyIn(1, 0)} : new int[] {id});
    cluster.run(cluster.start(0, 1));
    cluster.close();
    Schema type = wider ? Schema.INT64_SCHEMA : SchemaBuilder.int32().defaultValue(0).build();
    Object value = wider ? (Object) (long) id : (Object) id;
    source.setColumn("id", type);

    Struct key = new Struct(SchemaBuilder.struct().field("id", type).build()).put("id", value);
    topic.send(1, key, source.value("u", Map.of("id", value, "n", 7)), null);
    cluster.start(0, 1);

    assertStops("have changed their schema", "To build the table anew");
    assertThat(cluster.records()).hasSameSizeAs(source.rows.values());
  }

  @Test
  void aPartitionThatLostItsEndStopsARunningTask() {
    mirrorTenRows();
    topic.loseEnd(0, 2);
    source.insert(keyIn(0, 100));
    assertStops("Kafka has lost records");
  }

  @Test
  void aTransactionsMarkerKeepsNoShardFromFollowingATruncate() {
    cluster.kill(mirrorTenRows());
    FakeWorker ahead = cluster.start(1);
    source.truncate();
    source.insert(keyIn(1, 100));
    topic.mark();
    cluster.run(ahead);
    cluster.clock.advance(Duration.ofMinutes(6));
    cluster.run(ahead);

    cluster.run(cluster.start(0), ahead);

    cluster.assertMirrored();
  }

  @Test
  void aPartialTopicExcusesNoLaterLossInAPartitionThatWasEmpty() {
    cluster.properties.put("source.partial-topics", "true");
    source.insert(keyIn(0, 0));
    cluster.run(cluster.start(0, 1));
    cluster.close();
    source.insert(keyIn(1, 0));
    topic.expire();

    assertThatThrownBy(() -> cluster.start(0, 1)).hasMessageContaining("Kafka has deleted offsets");
  }

  @Test
  void aTopicThatGrewBeforeTheTableBeganIsRefused() {
    source.insert(IntStream.range(0, 30).toArray());
    topic.growTo(3);
    cluster.start(0, 1, 2);
    assertStops("had fewer than 3 partitions");
  }

  @Test
  void aTopicThatIsMadeAnewStopsTheTaskUntilTheTableIsDropped() {
    mirrorTenRows();
    topic.makeAnew();
    source.rows.clear();
    source.insert(keyIn(0, 0), keyIn(1, 0));

    assertStops("was deleted and made anew");
    cluster.close();
    cluster.start(0, 1);
    assertStops("If the topic was made anew, drop the table");

    cluster.close();
    cluster.catalog.dropTable(FakeCluster.TABLE);
    cluster.run(cluster.start(0, 1));
    cluster.assertMirrored();
  }

  @Test
  void offsetsThatRetentionTookStopARunningTaskAndAStartingOne() {
    mirrorTenRows();
    source.insert(keyIn(0, 100));
    topic.expire();
    source.insert(keyIn(0, 200));

    assertStops("Kafka has deleted offsets", "retention");
    assertThatThrownBy(() -> cluster.start(0)).hasMessageContaining("Kafka has deleted offsets");
  }

  @Test
  void aTransactionsMarkerThatRetentionTookIsNoLoss() {
    FakeWorker worker = mirrorTenRows();
    topic.mark();
    cluster.clock.advance(Duration.ofMinutes(6));
    cluster.run(worker);
    cluster.kill(worker);
    topic.expire();

    source.insert(20, 21);
    cluster.run(cluster.start(0, 1));

    cluster.assertMirrored();
  }

  @Test
  void aTopicWithoutItsBeginningIsTakenOnlyIfAskedFor() {
    source.insert(IntStream.range(0, 10).toArray());
    topic.expire();
    source.rows.clear();
    source.insert(20, 21);
    cluster.start(0, 1);
    assertStops("source.partial-topics");

    cluster.close();
    cluster.properties.put("source.partial-topics", "true");
    cluster.run(cluster.start(0, 1));
    cluster.assertMirrored();
  }

  @Test
  void aTopicWithTwoTablesIsRefused() {
    mirrorTenRows();
    source.table = "others";
    source.insert(20);
    assertStops("carries both public.items and public.others");
  }

  @Test
  void aLastRecordThatATransformDroppedIsNoLossOnceRetentionTakesIt() {
    FakeWorker worker = mirrorTenRows();
    worker.drops = record -> record.value() == null;
    source.delete(3);
    cluster.run(worker);
    worker.committable();
    cluster.run(worker);
    cluster.kill(worker);
    topic.expire();
    source.insert(20, 21);

    cluster.run(cluster.start(0, 1));

    cluster.assertMirrored();
  }

  @Test
  void connectsOffsetsFromBeforeASeekSkipNoRecord() {
    cluster.kill(mirrorTenRows());
    source.insert(20, 21, 22);

    FakeWorker worker = cluster.start(0, 1);
    worker.committable();
    cluster.run(worker);

    cluster.assertMirrored();
  }

  @Test
  void aProducersRetryThatBeginsWithATombstoneDeletesNoRow() {
    cluster.kill(mirrorTenRows());
    int id = keyIn(0, 0);
    source.delete(id);
    source.insert(id);
    cluster.run(cluster.start(0, 1));
    cluster.close();
    topic.retry(0, 2);

    cluster.run(cluster.start(0, 1));

    cluster.assertMirrored();
  }
}
