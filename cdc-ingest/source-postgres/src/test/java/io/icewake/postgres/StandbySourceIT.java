package io.icewake.postgres;

import static io.icewake.postgres.Follower.await;
import static io.icewake.postgres.Follower.changes;
import static io.icewake.postgres.Follower.drain;
import static io.icewake.postgres.Follower.end;
import static io.icewake.postgres.Follower.readOn;
import static io.icewake.postgres.Follower.readTo;
import static io.icewake.postgres.Follower.tables;
import static io.icewake.postgres.snapshot.TestTables.T;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.SourceReader;
import io.icewake.failure.LogGapException;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.postgres.snapshot.TestTables;
import io.icewake.source.ChangeStream;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.TableName;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class StandbySourceIT {
  private static final String FEEDBACK = "hot_standby_feedback = on";
  private static PostgresServer primary;

  private final Follower follower = new Follower(primary);
  private PostgresServer standby;
  private Database replica;

  @BeforeAll
  static void startPrimary() {
    primary = PostgresServer.start(18, "autovacuum = off");
  }

  @AfterAll
  static void stopPrimary() {
    if (primary != null) {
      primary.close();
    }
  }

  @AfterEach
  void stopStandby() {
    follower.close();
    if (standby != null) {
      standby.close();
    }
    follower.database.drop();
    String slots = "pg_replication_slots";
    await(primary.database("postgres"), "not exists (select from " + slots + " where active)");
    primary
        .database("postgres")
        .execute("select pg_drop_replication_slot(slot_name) from " + slots);
  }

  @ParameterizedTest
  @EnumSource
  void heartbeatsMoveTheSlotAndTheirPositionsAreGivenAgainAfterAPromotion(SourceReader reader) {
    follower.readingWith(reader);
    Source source = startStandby(FEEDBACK);
    LogPosition start = establish(source);
    ChangeStream log = follower.open(source, start);
    assertThat(changes(drain(source, log))).isEmpty();
    assertThat(changes(drain(source, log))).isEmpty();

    onPrimary("create table unpublished as select 1");
    LogPosition checkpoint = end(drain(source, log));
    assertThat(checkpoint).isGreaterThan(start);
    log.acknowledge(checkpoint);
    await(replica, "select confirmed_flush_lsn = '" + checkpoint + "' from pg_replication_slots");
    assertThat(source.retainedLogBytes().orElseThrow()).isPositive();

    onPrimary("insert into t values (1)", "insert into unpublished values (2)");
    LogPosition between = source.heartbeat();
    assertThat(changes(readTo(log, between))).containsExactly("INSERT null [1]");
    onPrimary("insert into t values (2)", "insert into unpublished values (3)");
    LogPosition last = end(drain(source, log));

    standby.promote();
    replica.execute("insert into t values (3)");
    assertThatThrownBy(() -> readOn(log)).isInstanceOf(OutageException.class);
    assertThatThrownBy(source::heartbeat).hasMessageContaining("promoted");
    assertThatThrownBy(source::openSnapshot).hasMessageContaining("promoted");
    follower.close();

    Source promoted = follower.sourceOn(standby);
    ChangeStream again = follower.open(promoted, promoted.position(checkpoint.text()));
    for (LogPosition stored : List.of(between, last)) {
      assertThat(promoted.continues(promoted.position(stored.text()))).isTrue();
    }
    List<LogEvent> events = drain(promoted, again);
    assertThat(events)
        .filteredOn(LogEvent.Commit.class::isInstance)
        .extracting(commit -> ((LogEvent.Commit) commit).position())
        .contains(between, last);
    assertThat(changesUpTo(events, between)).containsExactly("INSERT null [1]");
    assertThat(changesUpTo(events, last)).hasSize(2);
    assertThat(changes(events)).hasSize(3);
    replica.execute(
        "set role owner_" + follower.user + "; create table later (id int primary key)");
    assertThat(tables(promoted.discoverTables())).containsExactly("later", "t");
  }

  @Test
  void aSnapshotHasExactlyTheTransactionsUpToItsPositionOnAQuietOrABusyPrimary() {
    Source source = startStandby(FEEDBACK);
    ChangeStream log = follower.open(source, establish(source));
    Map<LogPosition, Integer> counts = new LinkedHashMap<>();
    Runnable count =
        () -> {
          try (SourceSnapshot snapshot = source.openSnapshot()) {
            counts.put(snapshot.position(), TestTables.rows(snapshot.scan(T)).size());
          }
        };
    count.run();
    CompletableFuture<Void> writing =
        CompletableFuture.runAsync(
            () ->
                onPrimary(
                    "do $$ begin for i in 1..1000 loop insert into t values (i); commit; perform pg_sleep(0.001); end loop; end $$"));
    while (!writing.isDone()) {
      count.run();
    }
    writing.join();
    assertThat(standby.log()).doesNotContain("icewake_view_");

    // A replay that never rests leaves only a slot to tell the position.
    replica.execute("select pg_wal_replay_pause()");
    follower.asOwner("insert into t values (0)");
    CompletableFuture<Void> counting = CompletableFuture.runAsync(count);
    await(replica, "select count(*) = 1 from pg_replication_slots where temporary");
    replica.execute("select pg_wal_replay_resume()");
    follower.database.execute("select pg_log_standby_snapshot()");
    counting.join();

    List<LogEvent> events = drain(source, log);
    assertThat(counts).hasSizeGreaterThan(2).containsValue(1001);
    counts.forEach((position, rows) -> assertThat(changesUpTo(events, position)).hasSize(rows));
  }

  @Test
  void aConflictWithRecoveryIsARetryForAScanAndAGapForTheSlot() {
    Source source = startStandby("max_standby_streaming_delay = 100");
    assertThat(source.inspect().findings())
        .anyMatch(one -> one.fix().contains("hot_standby_feedback = on") && one.sql().isEmpty());
    LogPosition start = establish(source);
    onPrimary("insert into t select generate_series(1, 1000)");
    try (SourceSnapshot snapshot = source.openSnapshot();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      List<SourceSnapshot.Chunk> chunks = scan.chunks();
      onPrimary("delete from t", "vacuum (truncate false) t");
      assertThatThrownBy(() -> TestTables.rows(chunks))
          .isInstanceOfSatisfying(ScanException.class, e -> assertThat(e.isTemporary()).isTrue());
    }
    ChangeStream log = follower.open(source, start);
    assertThat(changes(drain(source, log))).hasSize(2000);

    follower.database.execute("alter table t add v int", "vacuum pg_class");
    assertThatThrownBy(() -> readOn(log)).isInstanceOf(OutageException.class);
    onPrimary();
    assertThatThrownBy(() -> follower.sourceOn(standby).openLog(start))
        .isInstanceOf(LogGapException.class)
        .hasMessageContainingAll("conflict with recovery", "resync --all");
  }

  @Test
  void thePrimaryMustPublishAndAScanGivesWayToItsDdl() {
    Source source = startStandby(FEEDBACK, "max_standby_streaming_delay = -1");
    assertThatThrownBy(source::initializeLog)
        .isInstanceOf(SetupException.class)
        .hasMessageContaining("on the primary");
    establish(source);
    onPrimary("create table later (id int primary key)");
    DiscoveredTables found = source.discoverTables();
    assertThat(tables(found)).containsExactly("t");
    assertThat(found.leftOut().get(new TableName("public", "later")).fix())
        .contains("on the primary: ALTER PUBLICATION");

    try (SourceSnapshot snapshot = source.openSnapshot();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      onPrimary("alter table t add v int");
      assertThat(scan.isAwaited()).isTrue();
    }

    replica.execute("alter system set primary_conninfo = ''", "select pg_reload_conf()");
    await(replica, "not exists (select from pg_stat_wal_receiver)");
    source.discoverTables();
    assertThat(source.discoverTables().findings())
        .anyMatch(one -> one.message().contains("not streaming"));
    assertThat(source.teardown())
        .anyMatch(line -> line.contains("Dropped the slot"))
        .anyMatch(line -> line.contains("on the primary: DROP PUBLICATION"));
  }

  @Test
  void aStandbyBeforeVersion16IsRefused() {
    try (PostgresServer old = PostgresServer.start(15);
        Follower other = new Follower(old);
        PostgresServer oldStandby = old.standby("standby")) {
      assertThat(other.sourceOn(oldStandby).inspect().findings())
          .anyMatch(
              one ->
                  one.severity() == Finding.Severity.ERROR && one.message().contains("version 16"));
    }
  }

  private Source startStandby(String... settings) {
    follower.asOwner("create table t (id int primary key)");
    standby = primary.standby("standby", settings);
    replica = standby.database(follower.database.name());
    return follower.sourceOn(standby);
  }

  /** Runs the script of {@code check --sql} on the primary, and makes the slot. */
  private LogPosition establish(Source source) {
    DiscoveredTables found = source.inspect();
    follower.database.execute(
        Stream.concat(found.findings().stream(), found.leftOut().values().stream())
            .flatMap(finding -> finding.sql().stream())
            .distinct()
            .toArray(String[]::new));
    onPrimary();
    CompletableFuture<LogPosition> start =
        CompletableFuture.supplyAsync(() -> Follower.establish(source));
    while (!start.isDone()) {
      follower.database.execute("select pg_log_standby_snapshot(), pg_sleep(0.05)");
    }
    return start.join();
  }

  /** Returns once the standby has replayed the transactions. */
  private void onPrimary(String... transactions) {
    follower.asOwner(transactions);
    follower.database.execute("select pg_logical_emit_message(false, 'flush', '', true)");
    String end = follower.database.value("select pg_current_wal_flush_lsn()");
    await(replica, "pg_last_wal_replay_lsn() >= '" + end + "'");
  }

  private static List<String> changesUpTo(List<LogEvent> events, LogPosition end) {
    List<LogEvent> before = new ArrayList<>();
    int complete = 0;
    for (LogEvent event : events) {
      before.add(event);
      if (event instanceof LogEvent.Commit commit && !end.isBefore(commit.position())) {
        complete = before.size();
      }
    }
    return changes(before.subList(0, complete));
  }
}
