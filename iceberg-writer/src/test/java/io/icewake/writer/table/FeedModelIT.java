package io.icewake.writer.table;

import static io.icewake.writer.feed.Point.Edge.LATEST;
import static io.icewake.writer.feed.Point.Edge.OLDEST;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexOptions;
import io.icewake.writer.TableMode;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.ChangeSet;
import io.icewake.writer.feed.FeedException;
import io.icewake.writer.feed.Point;
import io.icewake.writer.feed.Subscription;
import io.icewake.writer.table.ModelRun.Key;
import io.icewake.writer.table.ModelRun.Setup;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Applies the feed while {@link ModelRun} changes, copies, reshapes, compacts and expires a table.
 * {@code -Dicewake.seed=N} plays other schedules.
 */
class FeedModelIT {
  private static final long SEED = Long.getLong("icewake.seed", 0);

  private final Set<String> seen = new HashSet<>();

  @ParameterizedTest
  @CsvSource({"MIXED,2", "MIXED,3", "ADAPTIVE,2", "ADAPTIVE,3", "POSITION,2", "POSITION,3"})
  void theFeedTurnsAnySnapshotIntoAnyLaterOne(DeleteStrategy strategy, int format) {
    Random random = new Random(SEED * 100 + strategy.ordinal() + 10L * format);
    for (int run = 0; run < 3; run++) {
      TableMode mode = run < 2 ? TableMode.MIRROR : TableMode.values()[format - 1];
      Key key = run == 0 ? Key.INTEGER : Key.values()[1 + (run + strategy.ordinal()) % 3];
      Setup setup =
          new Setup(
              random.nextLong(),
              strategy,
              format,
              mode,
              key,
              random.nextBoolean(),
              1 << 20,
              IndexOptions.Mode.ON,
              90,
              mode == TableMode.HISTORY ? 25 : 45);
      try (ModelRun model = new ModelRun(setup)) {
        model.afterCommit = new Referee(model.bench, new Random(setup.seed()), run == 0);
        model.run();
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError(setup.toString(), e);
      }
    }
    assertThat(seen).contains("added-position-deletes", "icewake.maintenance", "slow consumer");
    assertThat(seen.contains("added-equality-deletes")).isEqualTo(strategy == DeleteStrategy.MIXED);
  }

  private final class Referee implements Runnable {
    private final TableFixture bench;
    private final Random random;
    private final boolean everyPair;
    private final Map<Long, Replica> states = new HashMap<>();
    private final Set<Long> checked = new HashSet<>();
    private Replica slow = Replica.EMPTY;
    private Table table;

    Referee(TableFixture bench, Random random, boolean everyPair) {
      this.everyPair = everyPair;
      this.bench = bench;
      this.random = random;
    }

    @Override
    public void run() {
      table = bench.table();
      ChangeFeed feed = new ChangeFeed(table, random.nextBoolean() ? 4 << 10 : 8 << 20);
      // Each step leads from its parent's state to its own, and so does any chain of steps.
      for (ChangeSet commit : feed.commits(OLDEST, LATEST)) {
        if (checked.add(commit.to().snapshotId())) {
          check(state(commit.from()), commit);
          seen.addAll(commit.to().summary().keySet());
          checkNet(feed, commit.to());
        }
      }
      if (random.nextInt(3) == 0) {
        consume(feed);
      }
    }

    /** From every earlier snapshot that is left, or from three of them. */
    private void checkNet(ChangeFeed feed, Snapshot last) {
      List<Snapshot> earlier = new ArrayList<>();
      table.snapshots().forEach(earlier::add);
      earlier.removeIf(first -> first.sequenceNumber() >= last.sequenceNumber());
      earlier.sort(Comparator.comparingLong(Snapshot::sequenceNumber));
      Collections.shuffle(earlier, random);
      for (Snapshot first : earlier.stream().limit(everyPair ? Long.MAX_VALUE : 3).toList()) {
        Point end = new Point.Id(last.snapshotId());
        check(state(first), feed.net(new Point.Id(first.snapshotId()), end).orElseThrow());
      }
    }

    private void consume(ChangeFeed feed) {
      Subscription consumer = feed.consumers().open("slow");
      List<ChangeSet> sets;
      try {
        sets = consumer.unread();
      } catch (FeedException e) {
        assertThat(bench.expiredElsewhere).as("another engine took its commits").isTrue();
        sets = feed.net(consumer.place().orElseThrow(), LATEST).stream().toList();
      }
      for (ChangeSet set : sets.subList(0, Math.min(sets.size(), 6))) {
        slow = check(slow, set);
        consumer.finish(set);
        seen.add("slow consumer");
      }
    }

    private Replica check(Replica before, ChangeSet set) {
      Replica expected = state(set.to()).in(set.schema());
      assertThat(before.after(set))
          .as("%s to %s", set.from(), set.to())
          .isEqualTo(
              bench.mode == TableMode.HISTORY ? expected.unfilled(before, set.schema()) : expected);
      return expected;
    }

    private Replica state(Snapshot snapshot) {
      return snapshot == null
          ? Replica.EMPTY
          : states.computeIfAbsent(snapshot.snapshotId(), id -> Replica.of(table, snapshot));
    }
  }
}
