package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A task on real threads, with a commit to one table that hangs. */
class SlowTableTest extends SinkFixture {
  private static final List<TopicPartition> ITEMS =
      List.of(FakeTopic.partition(0), FakeTopic.partition(1));

  private final CompletableFuture<Void> reached = new CompletableFuture<>();
  private final CompletableFuture<Void> released = new CompletableFuture<>();
  private FakeWorker worker;

  @BeforeEach
  void hangInACommit() {
    cluster.properties.put("commit.buffer", "1MiB");
    cluster.kill(mirrorTenRows());
    cluster.threads = true;
    cluster.patience = Duration.ofMillis(1);
    cluster.aroundCommits.add(
        commit -> {
          reached.complete(null);
          released.join();
          commit.run();
        });
    source.insert(20, 21, 22);
    worker = cluster.start(0, 1);
    pollUntil(reached::isDone);
  }

  @AfterEach
  void release() {
    released.complete(null);
  }

  @Test
  void aFullInboxPausesThePartitionsInsteadOfHoldingUpThePoll() {
    Map<Integer, Long> stored = worker.committable();
    source.insert(IntStream.range(100, 1100).toArray());

    for (int poll = 0; poll < 100; poll++) {
      worker.poll(10);
    }

    assertThat(worker.paused).hasSize(2);
    assertThat(worker.position(ITEMS.get(0))).as("read ahead").isLessThan(100);
    assertThat(worker.committable()).isEqualTo(stored);
    releaseAndCatchUp();
  }

  @Test
  void anotherTableGoesOnCommitting() {
    FakeSource people = cluster.addTable("people");
    worker.assign(List.of(FakeCluster.partitionOf("people")));
    source.insert(IntStream.range(100, 1100).toArray());

    for (int id = 1; id <= 3; id++) {
      int rows = id;
      people.insert(id);
      pollUntil(
          () ->
              cluster.catalog.tableExists(TableIdentifier.of("public", "people"))
                  && cluster.records("people").size() == rows);
    }

    assertThat(worker.paused).containsExactlyInAnyOrderElementsOf(ITEMS);
    assertThat(cluster.records()).hasSize(10);
    worker.revoke(List.of(FakeCluster.partitionOf("people")));
    releaseAndCatchUp();
  }

  @Test
  void aRebalanceDoesNotWaitForItAndMayGiveThePartitionsBack() {
    source.insert(30, 31, 32);
    worker.poll(100);

    worker.revoke(ITEMS);
    worker.assign(ITEMS);
    source.delete(30);
    worker.poll(100);

    assertThat(worker.committable()).isEmpty();
    releaseAndCatchUp();
  }

  private void releaseAndCatchUp() {
    released.complete(null);
    pollUntil(() -> worker.committable().equals(Map.of(0, end(0), 1, end(1))));
    cluster.assertMirrored();
  }

  private void pollUntil(BooleanSupplier condition) {
    long deadline = System.nanoTime() + Duration.ofMinutes(1).toNanos();
    while (!condition.getAsBoolean()) {
      assertThat(deadline - System.nanoTime()).as("the time left").isPositive();
      cluster.clock.advance(Duration.ofSeconds(1));
      worker.poll(100);
      LockSupport.parkNanos(Duration.ofMillis(2).toNanos());
    }
  }
}
