package io.icewake.writer.table;

import static io.icewake.writer.feed.Point.Edge.LATEST;
import static io.icewake.writer.table.FeedTest.lines;
import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.index.DeleteStrategy;
import io.icewake.writer.Column;
import io.icewake.writer.MaintenanceOptions;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.ChangeSet;
import io.icewake.writer.feed.ConsumerLag;
import io.icewake.writer.feed.ConsumerLag.State;
import io.icewake.writer.feed.Subscription;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ConsumersTest {
  private final TableFixture bench = new TableFixture();

  @BeforeEach
  void start() {
    bench.limits = new MaintenanceOptions(Duration.ZERO, 1, 8 << 20, Duration.ofDays(1));
    bench.start(SHAPE, row(1, "a"), row(2, "a"));
  }

  @AfterEach
  void close() {
    bench.close();
  }

  @Test
  void maintenanceKeepsWhatTheSlowestNeedsAndLetsGoOnceThatIsRead() {
    assertThat(consume("slow")).containsExactly("READ null [1, a]", "READ null [2, a]");
    consume("quick");
    Instant unreadSince = bench.clock.instant();
    for (String value : List.of("b", "c")) {
      updateAndAge(value, Duration.ofHours(1));
      assertThat(consume("quick")).hasSize(1);
    }

    assertThat(feed().consumers().list())
        .extracting(lag -> lag.name() + " " + lag.commits() + " " + lag.since())
        .containsExactly("quick 0 null", "slow 2 " + unreadSince);
    assertThat(consume("slow")).containsExactly("UPDATE [1, a] [1, b]", "UPDATE [1, b] [1, c]");
    age(Duration.ofHours(1));
    assertThat(bench.table().snapshots()).hasSize(1);
  }

  @Test
  void aConsumerPastTheAgeKeepsItsPlaceAloneAndGoesOnByANetDifference() {
    consume("late");
    updateAndAge("b", Duration.ofHours(23));
    assertThat(lag().state()).isEqualTo(State.READING);
    updateAndAge("c", Duration.ofHours(2));
    updateAndAge("d", Duration.ofHours(1));
    age(Duration.ofHours(1));

    assertThat(lag().state()).isEqualTo(State.EXPIRED);
    assertThat(bench.table().snapshots()).hasSize(2);
    assertThatThrownBy(() -> consume("late")).hasMessageContaining("oldest point");
    ChangeFeed feed = feed();
    Subscription late = feed.consumers().open("late");
    ChangeSet net = feed.net(late.place().orElseThrow(), LATEST).orElseThrow();
    assertThat(lines(List.of(net))).containsExactly("UPDATE [1, a] [1, d]");
    late.finish(net);
    assertThat(lag().state()).isEqualTo(State.READING);
  }

  @Test
  void aQuietTableNeverMakesItsConsumerLate() {
    bench.update(1, "b");
    bench.commit();
    consume("rare");
    age(Duration.ofDays(5));
    updateAndAge("c", Duration.ofHours(1));

    assertThat(consume("rare")).containsExactly("UPDATE [1, b] [1, c]");
  }

  @Test
  void aFirstReadIsKeptWhileItLastsAndCountsOnlyOnceFinished() {
    Subscription consumer = feed().consumers().open("new");
    List<ChangeSet> first = consumer.unread();
    updateAndAge("b", Duration.ofHours(1));
    updateAndAge("c", Duration.ofHours(1));

    assertThat(lag().state()).isEqualTo(State.STARTING);
    assertThat(feed().consumers().open("new").place()).isEmpty();
    assertThat(lines(feed().consumers().open("new").unread())).isEqualTo(lines(first));
    assertThat(lines(first)).containsExactly("READ null [1, a]", "READ null [2, a]");
    consumer.finish(first.get(0));
    assertThat(bench.table().refs()).containsOnlyKeys("main", "icewake-consumer-new");
    assertThat(lines(consumer.unread())).hasSize(2);
  }

  @Test
  void ofTwoProcessesWithOneNameTheSecondToFinishFails() {
    consume("twin");
    updateAndAge("b", Duration.ZERO);
    Subscription other = feed().consumers().open("twin");
    ChangeSet same = other.unread().get(0);
    consume("twin");

    assertThatThrownBy(() -> other.finish(same)).hasMessageContaining("moved by another process");
    assertThatThrownBy(other::unread).hasMessageContaining("moved by another process");
    assertThat(lag().commits()).isZero();
  }

  @Test
  void aMoveOutlastsTheWritersCommitAnEchoAndALateLanding() {
    consume("one");
    bench.update(1, "b");
    bench.commit();
    bench.catalog.aroundNextCommit(
        move -> {
          bench.update(1, "c");
          bench.commit();
          move.run();
        });
    assertThat(consume("one")).containsExactly("UPDATE [1, a] [1, b]");
    bench.catalog.aroundNextCommit(
        move -> {
          move.run();
          throw new CommitFailedException("It landed, but the reply says otherwise");
        });
    assertThat(consume("one")).containsExactly("UPDATE [1, b] [1, c]");

    bench.update(1, "d");
    bench.commit();
    Subscription consumer = feed().consumers().open("one");
    ChangeSet set = consumer.unread().get(0);
    Runnable[] late = new Runnable[1];
    bench.catalog.aroundNextCommit(
        move -> {
          late[0] = move;
          throw new CommitStateUnknownException(new IOException("No reply"));
        });
    assertThatThrownBy(() -> consumer.finish(set)).isInstanceOf(CommitStateUnknownException.class);
    late[0].run();
    consumer.finish(set);
    assertThat(consumer.unread()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3})
  void aCommitThatLosesToMovingTagsAgainAndAgainLandsWithItsFirstFiles(int format) {
    consume("busy");
    long[] places = {bench.table().currentSnapshot().snapshotId(), 0};
    bench.update(2, "b");
    places[1] = bench.commit().snapshotId();
    bench.use(DeleteStrategy.ADAPTIVE, format);
    bench.partitionBy = List.of("v");
    bench.reopen(
        TableFixture.keyed(
            TableFixture.ID, TableFixture.VALUE, new Column(3, "n", TableFixture.ID.type())));
    for (int move = 1; move <= 15; move++) {
      long place = places[move % 2];
      bench.catalog.aroundNextCommit(
          commit -> {
            bench.table().manageSnapshots().replaceTag("icewake-consumer-busy", place).commit();
            commit.run();
          });
      bench.catalog.aroundNextCommit(Runnable::run);
    }
    bench.catalog.calls.clear();

    bench.update(1, "c", 7);
    bench.commit();

    assertThat(bench.catalog.calls).containsOnlyOnce("write manifest list");
    assertThat(bench.table().spec().isPartitioned()).isTrue();
    assertThat(consume("busy")).containsExactly("UPDATE [1, a, null] [1, c, 7]");
    bench.delete(1, null, null);
    bench.commit();
    assertThat(bench.rows()).containsExactly(TableFixture.values(2, "b", null));
  }

  @Test
  void aRemovedTagIsReportedUntilTheConsumerIsDropped() {
    consume("gone");
    bench.table().manageSnapshots().removeTag("icewake-consumer-gone").commit();
    updateAndAge("b", Duration.ZERO);

    assertThat(lag().state()).isEqualTo(State.LOST);
    assertThatThrownBy(() -> consume("gone")).hasMessageContaining("lost its place");
    assertThat(feed().consumers().drop("gone")).isTrue();
    assertThat(feed().consumers().drop("gone")).isFalse();
    assertThat(consume("gone")).hasSize(2).allMatch(line -> line.startsWith("READ"));
  }

  private void updateAndAge(String value, Duration time) {
    bench.update(1, value);
    bench.commit();
    age(time);
  }

  private void age(Duration time) {
    bench.maintain(true);
    bench.clock.advance(time);
    bench.maintain(true);
  }

  private List<String> consume(String name) {
    Subscription consumer = feed().consumers().open(name);
    List<ChangeSet> sets = consumer.unread();
    List<String> lines = lines(sets);
    sets.forEach(consumer::finish);
    return lines;
  }

  private ConsumerLag lag() {
    return feed().consumers().list().get(0);
  }

  private ChangeFeed feed() {
    return new ChangeFeed(bench.table(), 1 << 20);
  }
}
