package io.icewake.postgres;

import static io.icewake.postgres.Follower.await;
import static io.icewake.postgres.Follower.changes;
import static io.icewake.postgres.Follower.drain;
import static io.icewake.postgres.Follower.end;
import static io.icewake.postgres.Follower.establish;
import static io.icewake.postgres.Follower.readOn;
import static io.icewake.postgres.Follower.readTo;
import static io.icewake.postgres.Follower.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.OutageException;
import io.icewake.postgres.wal.OversizedChange;
import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.postgres.wal.RelationMessage;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.testing.TcpProxy;
import io.icewake.writer.Unchanged;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Followers.class)
class LogIT {
  final Follower follower;

  LogIT(Follower follower) {
    this.follower = follower;
  }

  @Test
  void rowsCarryTheServersTextWhateverTheRolesDefaults() {
    follower.asOwner(
        "create table v (id int primary key, a timestamptz, b interval, c bytea, d float8, e int[],"
            + " f regclass)");
    for (String setting :
        List.of(
            "DateStyle = German",
            "TimeZone = 'Asia/Tokyo'",
            "IntervalStyle = iso_8601",
            "bytea_output = escape",
            "extra_float_digits = -5",
            "quote_all_identifiers = on",
            "idle_session_timeout = 300")) {
      follower.database.execute("alter role " + follower.user + " set " + setting);
    }
    Source source = follower.source();
    ChangeStream log = follower.open(source, establish(source));
    follower.asOwner(
        "insert into v values (1, '2024-03-02 01:00+00', '1 day', 'A', 0.1234567890123, '{1,null}',"
            + " 'v')",
        "select pg_sleep(0.5)");

    assertThat(rows(drain(source, log)).get(0).after())
        .containsExactly(
            "1",
            "2024-03-02 01:00:00+00",
            "1 day",
            "\\x41",
            "0.1234567890123",
            "{1,NULL}",
            "public.v");
  }

  @Test
  void anUntouchedLargeValueDiffersFromOneThatEqualsDebeziumsPlaceholder() {
    follower.asOwner("alter table t alter v set storage external");
    Source source = follower.source();
    ChangeStream log = follower.open(source, establish(source));
    follower.asOwner(
        "insert into t values (1, repeat('é', 9000))",
        "update t set id = 2",
        "update t set v = '__debezium_unavailable_value'",
        "update t set v = null");

    assertThat(rows(drain(source, log)))
        .extracting(row -> row.after()[1])
        .containsExactly("é".repeat(9000), Unchanged.VALUE, "__debezium_unavailable_value", null);
  }

  @Test
  void aReplacementCharacterIsReadAgainFromItsMessageAndKept() {
    follower.asOwner("alter table t replica identity full");
    Source source = follower.source();
    ChangeStream log = follower.open(source, establish(source));
    follower.asOwner("insert into t values (1, chr(65533))", "update t set v = v || 'a'");

    String odd = Character.toString(0xFFFD);
    assertThat(changes(drain(source, log)))
        .containsExactly(
            "INSERT null [1, " + odd + "]", "UPDATE [1, %1$s] [1, %1$sa]".formatted(odd));
  }

  @Test
  void oddNamesAndDroppedTypesAndTablesAreReadAsTheLogDescribedThem() {
    follower.database.execute("create publication \"All's, \"\"x\" for all tables");
    Source source = follower.source("publication: 'All''s, \"x'");
    LogPosition start = establish(source);
    follower.asOwner(
        "create type mood as enum ('ok')",
        "create table \"a.\"\"b\" (id int primary key, \"ID\" numeric(5,2), \"é \"\"\" mood)",
        "insert into \"a.\"\"b\" values (1, 2, 'ok')");
    String table = follower.database.value("select '\"a.\"\"b\"'::regclass::oid");
    long type = Long.parseLong(follower.database.value("select 'mood'::regtype::oid"));
    follower.asOwner("drop table \"a.\"\"b\"", "drop type mood");

    PgOutputRow row = rows(drain(source, follower.open(source, start))).get(0);

    assertThat(row.tableId()).isEqualTo(table);
    assertThat(row.after()).containsExactly("1", "2.00", "ok");
    assertThat(((RelationMessage) row.schema()).description())
        .isEqualTo(
            new RelationMessage(
                new TableName("public", "a.\"b"),
                'd',
                List.of(
                    new RelationMessage.Column("id", 23, -1, true),
                    new RelationMessage.Column("ID", 1700, (5 << 16 | 2) + 4, false),
                    new RelationMessage.Column("é \"", type, -1, false)),
                null));
  }

  @Test
  void aPartitionsRowsComeUnderItsRootWithOneRelationMessageUntilItChanges() {
    follower.asOwner(
        "create table p (id int primary key, v text) partition by range (id)",
        "create table leaf (v text, id int not null)",
        "alter table p attach partition leaf default");
    Source source = follower.source();
    ChangeStream log = follower.open(source, establish(source));
    follower.asOwner("insert into p values (1, 'a'), (2, 'b'), (3, 'c')");
    // DDL that commits while the server sends earlier rows can make it describe their table again.
    List<PgOutputRow> rows = new ArrayList<>(rows(drain(source, log)));
    follower.asOwner("alter table p add w int; insert into p values (4)");
    rows.addAll(rows(drain(source, log)));

    assertThat(rows)
        .extracting(PgOutputRow::tableId)
        .containsOnly(follower.database.value("select 'p'::regclass::oid"));
    assertThat(rows.get(0).after()).containsExactly("1", "a");
    assertThat(rows.get(0).schema().partition().oid())
        .isEqualTo(Long.parseLong(follower.database.value("select 'leaf'::regclass::oid")));
    assertThat(rows.get(1).schema().partition()).isNull();
    assertThat(rows.get(2).schema()).isSameAs(rows.get(1).schema());
    assertThat(rows.get(3).schema().columns()).hasSize(3);
  }

  @Test
  void oneTruncateGivesAnEventForEachOfItsTables() {
    follower.asOwner("create table u (id int primary key)");
    Source source = follower.source();
    ChangeStream log = follower.open(source, establish(source));
    follower.asOwner("truncate t, u");

    assertThat(drain(source, log))
        .filteredOn(LogEvent.Truncate.class::isInstance)
        .map(event -> ((LogEvent.Truncate) event).tableId())
        .containsExactly(
            follower.database.value("select 't'::regclass::oid"),
            follower.database.value("select 'u'::regclass::oid"));
  }

  @Test
  void aTransactionWithAnOriginOrWithOnlyRowsOfNoColumnsIsReadLikeAnyOther() {
    follower.database.execute("create publication everything for all tables");
    Source source =
        follower.source("publication: everything", "debezium: {max.queue.size.in.bytes: 65536}");
    ChangeStream log = follower.open(source, establish(source));

    follower.database.execute(
        "create table bare ()",
        "create table quotes (\"\"\"\" int, \"'\" int, \"``\" int, \"\"\"a\"\"\" int, a int)",
        "select pg_replication_origin_create('%s')".formatted(follower.slot),
        "select pg_replication_origin_session_setup('%s')".formatted(follower.slot),
        "select pg_replication_origin_xact_setup('1/1', now());"
            + " insert into quotes values (1, 2, 3, 4, 5)",
        "insert into bare select from generate_series(1, 200)",
        "select pg_replication_origin_session_reset()",
        "select pg_replication_origin_drop('%s')".formatted(follower.slot));

    List<String> changes = changes(drain(source, log));
    assertThat(changes.get(0)).isEqualTo("INSERT null [1, 2, 3, 4, 5]");
    assertThat(changes.subList(1, changes.size())).hasSize(200).containsOnly("INSERT null []");
  }

  @Test
  void aReplayFromAnyCommitHasTheSameLaterCommitsAtTheSamePositions() throws SQLException {
    Source source = follower.source();
    LogPosition start = establish(source);
    ChangeStream log = follower.open(source, start);
    try (Connection slow = follower.database.connect()) {
      slow.createStatement().execute("begin; insert into t values (0)");
      follower.asOwner("insert into t values (1)", "insert into t values (2)");
      follower.asOwner("select pg_logical_emit_message(false, 'other', 'x')");
      slow.createStatement().execute("commit");
    }
    List<LogEvent> first = drain(source, log);
    log.close();
    List<LogEvent> commits = first.stream().filter(LogEvent.Commit.class::isInstance).toList();
    assertThat(commits).hasSize(4);

    for (int i = 0; i < 3; i++) {
      String stored = ((LogEvent.Commit) commits.get(i)).position().text();
      try (ChangeStream replay = source.openLog(source.position(stored))) {
        List<LogEvent> events = readTo(replay, end(first));
        assertThat(events)
            .filteredOn(LogEvent.Commit.class::isInstance)
            .isEqualTo(commits.subList(i + 1, 4));
        assertThat(changes(events)).isEqualTo(changes(first).subList(i + 1, 3));
      }
    }
  }

  @Test
  void theSlotMovesOnlyWhenAcknowledgedAndClosingSendsTheLastAcknowledgement() {
    Source source = follower.source("debezium: {status.update.interval.ms: 20}");
    LogPosition start = establish(source);
    ChangeStream log = follower.open(source, start);
    follower.asOwner("insert into t values (1)");
    LogPosition end = end(drain(source, log));
    await(follower.database, "select bool_or(write_lsn >= '" + end + "') from pg_stat_replication");
    assertThat(follower.slotColumn("confirmed_flush_lsn")).isEqualTo(start.toString());
    assertThat(source.retainedLogBytes().orElseThrow()).isPositive();

    log.acknowledge(end);
    log.acknowledge(start);
    log.close();

    assertThat(follower.slotColumn("confirmed_flush_lsn")).isEqualTo(end.toString());
  }

  @Test
  void aFullQueueHoldsTheServerBackWhileReportsAndAcknowledgementsGoOn() {
    Source source =
        follower.sourceAt(
            follower.url() + "?socketTimeout=2",
            "debezium: {max.queue.size.in.bytes: 65536, status.update.interval.ms: 50}");
    ChangeStream log = follower.open(source, establish(source));
    LogPosition early = end(drain(source, log));
    follower.asOwner("insert into t select g, repeat('x', 1000) from generate_series(1, 40000) g");
    LogPosition end = source.heartbeat();
    String sender =
        "select %s from pg_stat_replication where pid = " + follower.slotColumn("active_pid");
    String later = follower.database.value("select now() + '3 s'");
    await(follower.database, sender.formatted("reply_time > '" + later + "'"));
    assertThat(follower.database.value(sender.formatted("write_lsn < '" + end + "'")))
        .isEqualTo("t");

    log.acknowledge(early);
    List<LogEvent> events = new ArrayList<>(readUntilAcknowledgementsPass(log));

    await(
        follower.database,
        "select bool_or(confirmed_flush_lsn = '%s') from pg_replication_slots".formatted(early));
    events.addAll(readTo(log, end));
    assertThat(rows(events)).hasSize(40000);
  }

  /** The tuned reader needs no poll. */
  List<LogEvent> readUntilAcknowledgementsPass(ChangeStream log) {
    return List.of();
  }

  @Test
  void aValueOf64MibPasses() {
    Source source = follower.source();
    ChangeStream log = follower.open(source, establish(source));
    follower.asOwner("insert into t values (1, repeat('0123456789abcdef', 4 * 1024 * 1024))");

    String value = (String) rows(drain(source, log)).get(0).after()[1];

    assertThat(value.equals("0123456789abcdef".repeat(4 << 20))).isTrue();
  }

  @Test
  void aChangePastTheLimitAsksForANewCopyAndTheLogGoesOn() {
    follower.asOwner("create table big (id int primary key, b bytea compression lz4)");
    Source source = follower.source();
    LogPosition start = establish(source);
    follower.asOwner(
        "insert into big values (1, repeat(repeat('x', 1024), 151 * 1024)::bytea)",
        "insert into t values (1)");

    List<LogEvent> events = drain(source, follower.open(source, start));

    SourceTable big = source.discoverTables().tables().get(0);
    assertThat(events)
        .filteredOn(OversizedChange.class::isInstance)
        .map(OversizedChange.class::cast)
        .singleElement()
        .satisfies(
            change -> {
              assertThat(change.tableId())
                  .isEqualTo(follower.database.value("select 'big'::regclass::oid"));
              assertThat(source.decoder(big).apply(change).orElseThrow())
                  .contains("302 MiB", "300 MiB");
            });
    assertThat(changes(events)).containsExactly("INSERT null [1, null]");
  }

  @Test
  void anEndedSenderIsAnOutage() {
    Source source = follower.source();
    ChangeStream log = follower.open(source, establish(source));
    follower.slotColumn("pg_terminate_backend(active_pid)");

    assertThatThrownBy(() -> readOn(log)).isInstanceOf(OutageException.class);
  }

  @Test
  void anIdleServerIsNoOutageButASilentOneIs() throws Exception {
    try (TcpProxy proxy = new TcpProxy(follower.database.server().port())) {
      Source source =
          follower.sourceAt(
              follower.url().replace(":" + follower.database.server().port(), ":" + proxy.port())
                  + "?socketTimeout=2",
              "debezium: {status.update.interval.ms: 100}");
      ChangeStream log = follower.open(source, establish(source));
      assertThat(log.poll(Duration.ofSeconds(3))).isEmpty();

      proxy.fallSilent();

      assertThatThrownBy(() -> readOn(log))
          .isInstanceOf(OutageException.class)
          .hasMessageContaining("silent for 2 s");
      assertThatThrownBy(source::heartbeat).isInstanceOf(OutageException.class);
    }
  }

  @Test
  void heldLogOutlivesThePipelinesAcknowledgementsAndLeavesNothingBehind() {
    Source source = follower.source();
    LogPosition start = establish(source);
    ChangeStream log = follower.open(source, start);
    follower.asOwner("insert into t values (1)");
    LogPosition end = end(drain(source, log));
    Source beside = follower.source();

    try (Source.RetainedLog held = beside.holdLog()) {
      log.acknowledge(end);
      log.close();
      try (ChangeStream side = held.open(start)) {
        List<LogEvent> events = drain(beside, side);
        side.acknowledge(end(events));
        assertThat(changes(events)).containsExactly("INSERT null [1, null]");
      }
    }
    beside.holdLog();
    beside.close();

    await(follower.database, "select count(*) = 0 from pg_replication_slots where temporary");
    assertThat(follower.slotColumn("confirmed_flush_lsn")).isEqualTo(end.toString());
  }
}
