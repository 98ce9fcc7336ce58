package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.sink.TopicAdmin.Compaction;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CompactedTopicTest extends SinkFixture {
  private static final long DAY = Duration.ofDays(1).toMillis();

  @BeforeEach
  void compactTheTopic() {
    topic.compaction = new Compaction(0, DAY);
  }

  @ParameterizedTest(name = "records follow {0}")
  @ValueSource(booleans = {true, false})
  void aDeleteThatIsGoneWithItsTombstoneStopsTheTableUntilItIsBuiltAgain(boolean followed) {
    cluster.kill(mirrorTenRows());
    source.delete(keyIn(0, 0));
    if (followed) {
      source.insert(keyIn(0, 100));
    }
    cluster.clock.advance(Duration.ofDays(2));
    topic.compact();
    topic.removeTombstones();
    topic.compaction = null;
    cluster.start(0, 1);
    cluster.clock.advance(Duration.ofMinutes(6));
    assertStops("may have missed a delete", "drop the Iceberg table");

    cluster.close();
    cluster.catalog.dropTable(FakeCluster.TABLE);
    topic.compaction = new Compaction(30 * DAY, DAY);
    cluster.run(cluster.start(0, 1));
    cluster.assertMirrored();
  }

  @Test
  void aLongQuietTimeIsNoLag() {
    FakeWorker worker = mirrorTenRows();
    cluster.clock.advance(Duration.ofDays(3));
    cluster.run(worker);
    cluster.kill(worker);
    source.delete(3);
    source.rewrite(4);
    source.rewrite(4);
    topic.compact();

    cluster.run(cluster.start(0, 1));

    cluster.assertMirrored();
  }

  @Test
  void aLargeValueIsNotTakenFromARowThatMissedAChange() {
    mirrorTenRows();
    source.rewrite(3);
    source.touch(3);
    topic.compact();

    assertStops("leaves out a large value", "REPLICA IDENTITY FULL");
  }

  @Test
  void itIsOnceTheShardIsPastWhatWasCompacted() {
    mirrorTenRows();
    source.rewrite(3);
    source.rewrite(3);
    topic.compact();
    cluster.runAll();
    source.touch(3);
    cluster.runAll();

    cluster.assertMirrored();
  }

  @ParameterizedTest
  @ValueSource(strings = {"history", "soft-delete"})
  void aTableThatNeedsEveryChangeStopsAndKeepsWhatItHas(String mode) {
    cluster.properties.put("tables", "public.items: {mode: " + mode + "}");
    mirrorTenRows();
    source.rewrite(3);
    source.delete(3);
    topic.compact();
    assertStops("needs every change", "another name under tables");

    cluster.properties.put("source.partial-topics", "true");
    restartWith("tables", "public.items: {mode: " + mode + ", name: again}");

    assertThat(cluster.records()).hasSize(10);
    assertThat(cluster.records("again")).hasSizeGreaterThanOrEqualTo(9);
  }

  @Test
  void markersWithinTheCompactionLagAndDroppedRecordsAreNoLoss() {
    topic.compaction = new Compaction(DAY, DAY);
    cluster.properties.put("tables", "public.items: {mode: history}");
    cluster.properties.put("transforms", "filter");
    FakeWorker worker = mirrorTenRows();
    worker.drops = record -> record.value() == null;
    topic.mark();
    source.delete(3);
    source.insert(3);
    cluster.runAll();
    topic.compaction = new Compaction(0, DAY);
    source.delete(3);
    source.insert(3);
    cluster.runAll();

    assertThat(cluster.records()).hasSize(14);
  }
}
