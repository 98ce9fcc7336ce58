package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.data.Schema;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tasks under a seeded schedule of changes and faults. {@code -Dsink.seeds} runs more of them. */
class SinkModelIT {
  private static final int PARTITIONS = 3;
  private static final List<String> MODES = List.of("mirror", "soft-delete", "history");

  private Random random;
  private FakeCluster cluster;
  private FakeSource source;
  private int addedColumns;
  private int droppedColumns;

  static IntStream seeds() {
    int first = Integer.getInteger("sink.first-seed", 0);
    return IntStream.range(first, first + Integer.getInteger("sink.seeds", 9));
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void theTableEndsWithEachChangeOnce(int seed) {
    run(seed, false);
  }

  /** Polls, seeks and rebalances then overtake the work that earlier ones have left. */
  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void soItDoesWhenTheInboxesLag(int seed) {
    run(seed, true);
  }

  private void run(int seed, boolean lagging) {
    random = new Random(seed * 7919L);
    String mode = MODES.get(seed % 3);
    // A truncate stops a table whose shards were mixed at the wrong moment, so a run has one kind.
    boolean truncates = seed / 3 % 2 == 0;
    try (FakeCluster started = new FakeCluster(PARTITIONS)) {
      cluster = started;
      cluster.lagging = lagging;
      source = cluster.source;
      source.partitionOfTruncate = () -> random.nextInt(PARTITIONS);
      cluster.properties.put("tables", "{public.items: {mode: %s}}".formatted(mode));
      cluster.properties.put("target.format-version", random.nextBoolean() ? "2" : "3");
      cluster.properties.put("commit.buffer", random.nextBoolean() ? "4KiB" : "1MiB");
      cluster.properties.put("maintenance.max-snapshots", "10");
      cluster.properties.put("retry.give-up-after", "1d");
      cluster.start(0);
      cluster.start(1, 2);
      for (int step = 0; step < 120; step++) {
        change(truncates);
        disturb(!truncates);
        cluster.clock.advance(Duration.ofSeconds(random.nextInt(4)));
        FakeWorker worker = anyWorker();
        worker.poll(1 + random.nextInt(12));
        if (random.nextInt(4) == 0) {
          worker.committable();
        }
        for (int pieces = lagging ? random.nextInt(6) : 0; pieces > 0; pieces--) {
          cluster.work(random);
        }
      }
      cluster.lagging = false;
      cluster.finishWork();
      cluster.aroundCommits.clear();
      for (int round = 0; round < 20 && (round == 0 || !hasCaughtUp()); round++) {
        cluster.runAll();
      }
      assertThat(hasCaughtUp()).isTrue();
      check(mode);
    }
  }

  private void change(boolean truncates) {
    int id = random.nextInt(24);
    int other = random.nextInt(24);
    int kind = random.nextInt(100);
    if (kind < 3 && truncates) {
      source.truncate();
    } else if (kind == 3) {
      source.setColumn("added" + addedColumns++, Schema.OPTIONAL_INT32_SCHEMA);
    } else if (kind == 4) {
      source.setColumn("n", Schema.OPTIONAL_INT64_SCHEMA);
    } else if (kind == 5 && addedColumns > droppedColumns) {
      // With no record between them, a drop and an add look like a rename.
      insertInEachPartition();
      source.setColumn("added" + droppedColumns++, null);
      insertInEachPartition();
    } else if (!source.rows.containsKey(id)) {
      source.insert(IntStream.range(id, id + 4).filter(n -> !source.rows.containsKey(n)).toArray());
    } else if (kind < 40 && !source.rows.containsKey(other)) {
      source.changeKey(id, other);
    } else if (kind < 60) {
      source.touch(id);
    } else if (kind < 70) {
      source.rewrite(id);
    } else {
      source.delete(id);
    }
  }

  private void insertInEachPartition() {
    for (int partition = 0; partition < PARTITIONS; partition++) {
      int id = 100;
      while (source.rows.containsKey(id)
          || cluster.topic.partitionOf(FakeSource.key(id)) != partition) {
        id++;
      }
      source.insert(id);
    }
  }

  private void disturb(boolean compacts) {
    FakeWorker worker = anyWorker();
    int[] owned =
        worker.assignment().stream().mapToInt(TopicPartition::partition).sorted().toArray();
    switch (random.nextInt(40)) {
      case 0 -> {
        cluster.kill(worker);
        cluster.start(owned);
      }
      case 1 -> {
        // It wakes, and does not yet know that it has lost its partitions.
        FakeWorker successor = cluster.start(owned);
        for (int poll = 0; poll < 4; poll++) {
          cluster.clock.advance(Duration.ofSeconds(6));
          (random.nextBoolean() ? worker : successor).poll(8);
        }
        worker.revoke(worker.assignment());
        cluster.kill(worker);
      }
      case 2 -> {
        List<TopicPartition> moved =
            IntStream.of(owned).limit(1).mapToObj(FakeTopic::partition).toList();
        worker.revoke(moved);
        anyWorker().assign(moved);
      }
      case 3 -> source.repeat(1 + random.nextInt(25));
      case 4 -> {
        boolean lands = random.nextBoolean();
        cluster.aroundCommits.add(
            commit -> {
              if (lands) {
                commit.run();
              }
              throw new CommitStateUnknownException(new IOException("No reply"));
            });
      }
      case 5 -> {
        if (compacts
            && cluster.aroundCommits.isEmpty()
            && cluster.catalog.tableExists(FakeCluster.TABLE)) {
          cluster.compactElsewhere();
        }
      }
      default -> {}
    }
  }

  private FakeWorker anyWorker() {
    return cluster.workers.get(random.nextInt(cluster.workers.size()));
  }

  private boolean hasCaughtUp() {
    return cluster.workers.stream()
        .allMatch(
            worker ->
                worker.assignment().stream()
                    .allMatch(
                        partition ->
                            worker.committable().getOrDefault(partition.partition(), 0L)
                                == cluster.topic.end(partition)));
  }

  private void check(String mode) {
    assertThat(cluster.table().currentSnapshot().summary())
        .containsEntry("total-equality-deletes", "0");
    if (mode.equals("history")) {
      List<String> events =
          cluster.records().stream()
              .sorted(Comparator.comparing(row -> (Long) row.getField("_sequence")))
              .map(
                  row ->
                      row.getField("_op") + " " + row.getField("id") + " " + row.getField("body"))
              .toList();
      assertThat(byKey(events)).isEqualTo(byKey(source.events));
    } else {
      cluster.assertMirrored();
      cluster.assertRows(mode.equals("mirror") ? Map.of() : source.gone, true);
    }
  }

  private static Map<String, List<String>> byKey(List<String> events) {
    return events.stream()
        .map(event -> event.replace(FakeSource.LARGE, ""))
        .collect(Collectors.groupingBy(event -> event.split(" ", -1)[1]));
  }
}
