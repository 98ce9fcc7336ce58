package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.catalog.InternalTables;
import io.icewake.sink.TopicAdmin.Compaction;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.junit.jupiter.api.Test;

class SinkTaskTest extends SinkFixture {
  @Test
  void theGroupHearsOnlyOfOffsetsThatTheTableHas() {
    FakeWorker worker = mirrorTenRows();
    Map<Integer, Long> stored = Map.of(0, end(0), 1, end(1));
    source.insert(20, 21, 22, 23);

    worker.poll(100);

    assertThat(worker.committable()).isEqualTo(stored);
    cluster.kill(worker);
    cluster.run(cluster.start(0, 1));
    cluster.assertMirrored();
  }

  @Test
  void anIdleTaskMakesNoSnapshot() {
    mirrorTenRows();
    long head = cluster.table().currentSnapshot().snapshotId();
    cluster.runAll();
    assertThat(cluster.table().currentSnapshot().snapshotId()).isEqualTo(head);
  }

  @Test
  void aShardThatIsAheadOfATruncateNeverShowsReadersTheLossOfItsNewRows() {
    FakeWorker withTruncate = cluster.start(0);
    FakeWorker ahead = cluster.start(1);
    source.insert(IntStream.range(0, 10).toArray());
    cluster.runAll();
    source.truncate();
    int kept = keyIn(1, 100);
    source.insert(kept);
    cluster.run(ahead);
    long before = cluster.table().currentSnapshot().sequenceNumber();

    cluster.run(withTruncate, ahead);

    cluster.assertMirrored();
    for (Snapshot snapshot : cluster.table().snapshots()) {
      if (snapshot.sequenceNumber() > before) {
        assertThat(IcebergGenerics.read(cluster.table()).useSnapshot(snapshot.snapshotId()).build())
            .anyMatch(row -> row.getField("id").equals(kept));
      }
    }
  }

  @Test
  void aTruncateReachesAPartitionWithNoRecordLeftAndFilesThatAnotherEngineMixed() {
    cluster.kill(mirrorTenRows());
    cluster.compactElsewhere();
    cluster.run(cluster.start(0), cluster.start(1));
    source.insert(keyIn(1, 100));
    cluster.runAll();
    cluster.close();
    topic.expire();

    source.truncate();
    cluster.run(cluster.start(0), cluster.start(1));

    assertThat(cluster.records()).isEmpty();
  }

  @Test
  void aHistoryHasATruncateOnceAlsoIfItComesFirstAndAgainElsewhere() {
    cluster.properties.put("tables", "public.items: {mode: history}");
    source.truncate();
    cluster.run(cluster.start(0), cluster.start(1));
    source.insert(keyIn(1, 0));
    cluster.runAll();

    source.partitionOfTruncate = () -> 1;
    source.repeat(2);
    cluster.runAll();

    assertThat(cluster.records())
        .extracting(row -> row.getField("_op"))
        .containsExactlyInAnyOrder("truncate", "insert");
  }

  @Test
  void aKeyChangeWaitsForTheTaskWithTheOldRowAndGivesUpWithoutIt() {
    cluster.kill(mirrorTenRows());
    source.changeKey(keyIn(0, 0), keyIn(1, 100));
    FakeWorker waiting = cluster.start(1);

    cluster.run(waiting);
    assertThat(waiting.paused).containsExactly(FakeTopic.partition(1));
    cluster.clock.advance(Duration.ofMinutes(11));
    assertStops("lacks a large value", "REPLICA IDENTITY FULL");

    cluster.close();
    cluster.run(cluster.start(1), cluster.start(0));
    cluster.assertMirrored();
  }

  @Test
  void aTombstoneDeletesOnlyWhereItsDeleteWasCompactedAway() {
    topic.compaction = new Compaction(0, Duration.ofDays(1).toMillis());
    FakeWorker worker = mirrorTenRows();
    source.delete(3);
    source.insert(3);
    cluster.runAll();
    source.repeat(3);
    source.delete(4);
    cluster.runAll();
    cluster.assertMirrored();

    source.delete(5);
    topic.compact();
    cluster.run(worker);

    cluster.assertMirrored();
  }

  @Test
  void anUnreadableRecordStopsTheTaskUnlessThereIsAQueueThatTakesIt() {
    mirrorTenRows();
    long offset = end(0);
    topic.send(0, FakeSource.key(1), "a secret, and no envelope", null);
    topic.send(0, null, source.value("c", Map.of("id", 99)), null);
    source.insert(keyIn(0, 100));
    assertThatThrownBy(cluster::runAll)
        .hasMessageContainingAll("Offset " + offset + " of", "errors.tolerance")
        .hasMessageNotContaining("a secret");

    cluster.close();
    cluster.reporter = (record, cause) -> CompletableFuture.failedFuture(new IOException("full"));
    cluster.start(0, 1);
    assertStops("dead-letter queue did not take");

    cluster.close();
    List<Long> queue = new ArrayList<>();
    cluster.reporter =
        (record, cause) -> {
          queue.add(record.kafkaOffset());
          return CompletableFuture.completedFuture(null);
        };
    cluster.run(cluster.start(0, 1));
    assertThat(queue).containsExactly(offset, offset + 1);
    cluster.assertMirrored();
  }

  @Test
  void hiddenColumnsReachNoRowAndCannotBeRenamedOrUnhiddenPastTheirRules() {
    cluster.properties.put("tables", "public.items: {columns: {body: hash, n: drop}}");
    cluster.properties.put("hash-secret", "long and random");
    mirrorTenRows();
    int from = keyIn(0, 0);
    Object hash = bodyOf(from);
    source.changeKey(from, keyIn(1, 100));
    cluster.runAll();
    assertThat(bodyOf(keyIn(1, 100))).isEqualTo(hash).asString().matches("[0-9a-f]{64}");

    source.rename(Map.of("n", "m"));
    source.insert(200);
    assertThat(heldBack()).contains("a column held back: m");
    restartWith("tables", "public.items: {columns: {body: hash, n: drop, m: drop}}");
    assertThat(cluster.records()).hasSize(11);
    assertThat(cluster.columns()).containsExactly("id", "body");

    cluster.properties.remove("tables");
    assertThatThrownBy(() -> cluster.start(0)).hasMessageContaining("Change them back");
  }

  @Test
  void aTypeThatIcebergCannotFollowStopsTheTaskWithTheSinksOwnFix() {
    mirrorTenRows();
    source.setColumn("n", Schema.OPTIONAL_STRING_SCHEMA);
    source.insert(20);
    assertStops("\"n\" has changed from int to string", "To build the table anew");
  }

  @Test
  void aTableThatIsBuiltAgainWithAHashTakesNoPlainValueThatItsForerunnerHandedOver() {
    mirrorTenRows();
    source.changeKey(keyIn(0, 0), keyIn(1, 100));
    cluster.runAll();
    cluster.close();
    cluster.catalog.dropTable(FakeCluster.TABLE, false);

    cluster.properties.put("tables", "public.items: {columns: {body: hash}}");
    cluster.properties.put("hash-secret", "long and random");
    cluster.run(cluster.start(0, 1));

    assertThat(bodyOf(keyIn(1, 100))).asString().matches("[0-9a-f]{64}");
  }

  @Test
  void aValueThatItsColumnCannotHoldIsRecordedOnce() {
    FakeWorker worker = mirrorTenRows();
    source.setColumn(
        "price", Decimal.builder(0).parameter("connect.decimal.precision", "2").optional().build());
    Struct value = source.value("u", Map.of("id", 1, "price", new BigDecimal("12345")));
    for (int sent = 0; sent < 2; sent++) {
      topic.send(topic.partitionOf(FakeSource.key(1)), FakeSource.key(1), value, null);
      cluster.run(worker);
      cluster.kill(worker);
      worker = cluster.start(0, 1);
    }

    assertThat(
            IcebergGenerics.read(cluster.catalog.loadTable(InternalTables.REJECTED_VALUES)).build())
        .extracting(row -> row.getField("value"))
        .containsExactly("12345");
  }

  @Test
  void anOutageIsWaitedOutUntilTheLimitAndShowsNoSecret() {
    cluster.properties.put("target.catalog.token", "t0ps3cret");
    cluster.properties.put("retry.give-up-after", "2m");
    mirrorTenRows();
    for (int i = 0; i < 100; i++) {
      cluster.aroundCommits.add(
          commit -> {
            throw new UncheckedIOException(new IOException("No route for t0ps3cret"));
          });
    }
    source.insert(20);

    cluster.runAll();
    cluster.clock.advance(Duration.ofMinutes(1));

    assertThatThrownBy(cluster::runAll)
        .hasMessageContainingAll("has failed since", "No route for ***")
        .hasNoCause();
  }
}
