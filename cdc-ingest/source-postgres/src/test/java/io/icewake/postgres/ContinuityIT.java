package io.icewake.postgres;

import static io.icewake.postgres.Follower.await;
import static io.icewake.postgres.Follower.changes;
import static io.icewake.postgres.Follower.drain;
import static io.icewake.postgres.Follower.end;
import static io.icewake.postgres.Follower.establish;
import static io.icewake.postgres.Follower.readOn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.SourceReader;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.source.ChangeStream;
import io.icewake.source.Finding.Severity;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ContinuityIT {
  private static Follower withTable(PostgresServer server) {
    Follower follower = new Follower(server);
    follower.asOwner("create table t (id int primary key)");
    return follower;
  }

  private static void assertGap(Source source, LogPosition position, String reason) {
    assertThatThrownBy(
            () -> {
              try (ChangeStream log = source.openLog(position)) {
                drain(source, log);
              }
            })
        .isInstanceOf(SetupException.class)
        .hasMessageContainingAll("slot icewake_", reason, "icewake resync --all");
  }

  @ParameterizedTest
  @EnumSource
  void aReaderDoesNotHoldUpAShutdownAndCarriesOnAfterARestartAndACrash(SourceReader reader) {
    try (PostgresServer server = PostgresServer.start();
        Follower follower = withTable(server).readingWith(reader)) {
      Source first = follower.source();
      ChangeStream log = follower.open(first, establish(first));
      LogPosition position = end(drain(first, log));
      log.acknowledge(position);
      follower.asOwner("insert into t values (1)");
      server.restart();
      assertThatThrownBy(() -> readOn(log)).isInstanceOf(OutageException.class);
      assertThatThrownBy(first::heartbeat).isInstanceOf(OutageException.class);

      Source second = follower.source();
      ChangeStream resumed = follower.open(second, position);
      List<LogEvent> events = drain(second, resumed);
      assertThat(changes(events)).containsExactly("INSERT null [1]");
      follower.asOwner("insert into t values (2)");
      server.crash();
      assertThatThrownBy(() -> readOn(resumed)).isInstanceOf(OutageException.class);
      assertThatThrownBy(follower.source()::claim).isInstanceOf(OutageException.class);
      server.resume();

      Source third = follower.source();
      assertThat(changes(drain(third, follower.open(third, end(events)))))
          .containsExactly("INSERT null [2]");
    }
  }

  @Test
  void anInvalidatedSlotIsRefusedUntilItIsMadeAnew() {
    try (PostgresServer server = PostgresServer.start("max_slot_wal_keep_size = 1MB");
        Follower follower = withTable(server)) {
      Source source = follower.source();
      LogPosition start = establish(source);
      for (int i = 0; i < 3; i++) {
        follower.database.execute(
            "insert into t values (" + i + ")", "select pg_switch_wal()", "checkpoint");
      }

      assertGap(source, start, "invalidated");
      assertThat(source.inspect().findings()).anyMatch(one -> one.fix().contains("resync --all"));
      assertThat(drain(source, follower.open(source, establish(source)))).hasSize(1);
    }
  }

  @Test
  void aRestoredOrDifferentServerIsRefusedEvenWithASlotThatIsBehind() throws Exception {
    try (PostgresServer server = PostgresServer.start();
        Follower follower = withTable(server)) {
      Source source = follower.source();
      LogPosition start = establish(source);
      follower.close();
      server.stop();
      Path image = Path.of(server.data() + ".image");
      Process copying = new ProcessBuilder("cp", "-a", "" + server.data(), "" + image).start();
      assertThat(copying.waitFor()).isZero();
      server.resume();
      follower.asOwner("insert into t select generate_series(1, 5000)");
      source = follower.source();
      LogPosition position = end(drain(source, follower.open(source, start)));
      follower.close();
      server.stop();
      Files.move(server.data(), Path.of(server.data() + ".lost"));
      Files.move(image, server.data());
      server.resume();

      assertGap(follower.source(), position, "restored to an earlier state");
      follower.asOwner("insert into t select generate_series(1, 9000)");
      for (SourceReader reader : SourceReader.values()) {
        assertGap(follower.readingWith(reader).source(), position, "no such transaction");
      }

      try (PostgresServer another = PostgresServer.start();
          Follower stranger = withTable(another)) {
        Source different = stranger.source();
        establish(different);
        assertGap(different, start, "different server");
      }
    }
  }

  @Test
  void aPromotedStandbyCarriesOnFromWhatItHadReceivedAndNoFurther() {
    try (PostgresServer primary = PostgresServer.start(18);
        Follower follower = withTable(primary);
        PostgresServer standby = primary.standby("standby", "hot_standby_feedback = on")) {
      Database copy = standby.database(follower.database.name());
      copy.execute(
          "alter system set primary_conninfo = '%s dbname=postgres'"
              .formatted(copy.value("show primary_conninfo").replace("'", "''")),
          "alter system set sync_replication_slots = on",
          "select pg_reload_conf()");
      await(follower.database, "select bool_and(active) from pg_replication_slots");
      Source source = follower.source();
      assertThat(source.inspect().findings())
          .anyMatch(finding -> finding.fix().contains("synchronized_standby_slots"));
      ChangeStream log = follower.open(source, establish(source));
      LogPosition shared;
      // The standby keeps its slot only once the primary's has caught up with it.
      int attempts = 0;
      do {
        assertThat(attempts++).as("attempts to copy the slot").isLessThan(300);
        follower.database.execute("select pg_log_standby_snapshot(), pg_sleep(0.2)");
        shared = end(drain(source, log));
        log.acknowledge(shared);
      } while (copy.query("select from pg_replication_slots where not temporary").isEmpty());
      Source early = follower.sourceOn(standby);
      assertThat(early.inspect().findings())
          .anyMatch(
              one ->
                  one.severity() == Severity.ERROR
                      && one.message().contains("its copy of the primary's"));
      follower.asOwner("insert into t values (1)");
      List<LogEvent> replicated = drain(source, log);
      await(copy, "select pg_last_wal_replay_lsn() >= '" + end(replicated) + "'");

      standby.promote();
      follower.asOwner("insert into t values (2)");
      LogPosition lost = end(drain(source, log));
      copy.execute("insert into t values (3)", "create table filler as select 1");

      Source promoted = follower.sourceOn(standby);
      assertGap(promoted, lost, "promoted while it lagged");
      assertThat(promoted.continues(lost)).isFalse();
      assertThat(promoted.continues(end(replicated))).isTrue();
      List<LogEvent> events = drain(promoted, follower.open(promoted, shared));
      assertThat(changes(events)).containsExactly("INSERT null [1]", "INSERT null [3]");
      assertThat(events).contains(replicated.get(replicated.size() - 1));
      assertGap(follower.source(), end(events), "does not descend");
    }
  }
}
