package io.icewake.postgres;

import static io.icewake.postgres.Follower.await;
import static io.icewake.postgres.Follower.changes;
import static io.icewake.postgres.Follower.drain;
import static io.icewake.postgres.Follower.end;
import static io.icewake.postgres.Follower.establish;
import static io.icewake.postgres.Follower.readOn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.icewake.config.SourceReader;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.source.ChangeStream;
import io.icewake.source.Finding;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.testing.Database;
import java.lang.management.ManagementFactory;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.junit.jupiter.api.Test;

/** All that holds for the tuned reader, through Debezium's engine, and what only that one has. */
class EngineLogIT extends LogIT {
  EngineLogIT(Follower follower) {
    super(follower.readingWith(SourceReader.DEBEZIUM));
  }

  /** The engine flushes offsets once its waiting batch is taken. */
  @Override
  List<LogEvent> readUntilAcknowledgementsPass(ChangeStream log) {
    return log.poll(Duration.ofSeconds(90));
  }

  @Test
  void theConnectorCarriesOrdinaryRowsAndKeepsThePlaceOfThoseThatItWouldDrop() throws JMException {
    follower.database.execute("create publication everything for all tables");
    Source source =
        follower.sourceAt(follower.url() + "?application_name=lake", "publication: everything");
    assertThat(source.inspect().findings())
        .extracting(Finding::message)
        .anyMatch(message -> message.matches(".*debezium.* \\d+\\.\\d+\\.\\d+.*"));
    LogPosition start = establish(source);
    follower.asOwner(
        "create table bare ()",
        "insert into t values (1, 'a'); insert into bare default values; insert into t values (2, '')",
        "alter table t drop v; insert into t values (3); alter table t add w int, add x int",
        "update t set id = 4, x = 5 where id = 3",
        "select pg_logical_emit_message(false, E'a\\nb', 'x'), pg_logical_emit_message(true, '', '')");
    List<LogEvent> events;
    try (ChangeStream log = source.openLog(start)) {
      events = drain(source, log);

      assertThat(changes(events))
          .containsExactly(
              "INSERT null [1, a]",
              "INSERT null []",
              "INSERT null [2, ]",
              "INSERT null [3]",
              "UPDATE [3, null, null] [4, null, 5]");
      assertThat(connectorMetric("TotalNumberOfCreateEventsSeen")).isEqualTo(3L);
      assertThat(
              follower.database.value(
                  "select string_agg(distinct application_name, ',') from pg_stat_activity where usename = '%s'"
                      .formatted(follower.user)))
          .isEqualTo("lake");
    }

    Source tuned = follower.readingWith(SourceReader.NATIVE).source("publication: everything");
    assertThat(Follower.readTo(follower.open(tuned, start), end(events)))
        .usingRecursiveComparison()
        .isEqualTo(events);
  }

  @Test
  void aHeartbeatsAcknowledgementReachesTheSlotThroughTheEngineWhileTablesAreQuiet() {
    Source source = follower.source();
    ChangeStream log = follower.open(source, establish(source));
    LogPosition end = end(drain(source, log));

    log.acknowledge(end);

    await(
        follower.database,
        "select confirmed_flush_lsn = '%s' from pg_replication_slots where slot_name = '%s'"
            .formatted(end, follower.slot));
    assertThat(follower.slotColumn("active")).isEqualTo("t");
  }

  @Test
  void anEncodingThatCouldStopTheConnectorIsRefusedAndLatin1IsRead() {
    Source refused = sourceInEncoding("WIN1252");
    assertThat(refused.inspect().findings())
        .filteredOn(finding -> finding.severity() == Finding.Severity.ERROR)
        .singleElement()
        .satisfies(error -> assertThat(error.advice()).contains("WIN1252", "reader: native"));
    assertThatThrownBy(() -> refused.openLog(establish(refused)))
        .isInstanceOf(SetupException.class)
        .hasMessageContaining("reader: native");

    Source source = sourceInEncoding("LATIN1");
    ChangeStream log = follower.open(source, establish(source));
    follower.database.execute("insert into t values (1, 'é')");
    assertThat(changes(drain(source, log))).containsExactly("INSERT null [1, é]");
  }

  @Test
  void theConnectorDoesNotCreateASlotThatIsDroppedAsItStarts() throws SQLException {
    Source source = follower.source();
    LogPosition start = establish(source);
    CompletableFuture<ChangeStream> opening;
    try (Connection blocker = follower.database.connect()) {
      // This catalog is read after the source has checked the slot, and before the stream starts.
      blocker.createStatement().execute("begin; lock pg_description");
      opening = CompletableFuture.supplyAsync(() -> follower.open(source, start));
      await(follower.database, "select count(*) > 0 from pg_locks where not granted");
      follower.slotColumn("pg_drop_replication_slot(slot_name)");
    }

    assertThatThrownBy(opening::join).cause().hasMessageContaining("the slot does not exist");
    assertThat(
            follower.database.query(
                "select from pg_replication_slots where database = current_database()"))
        .isEmpty();
  }

  @Test
  void aRowTakesNoMoreMemoryForTheOtherTablesOfItsTransaction() {
    follower.database.execute(
        "create publication everything for all tables", forEachTable("create table t# (id int)"));
    Source source = follower.source("publication: everything");
    ChangeStream log = follower.open(source, source.initializeLog());
    String rows = "insert into t1 select generate_series(1, 5000)";

    long alone = bytesAllocatedToRead(source, log, rows);
    long amongMany =
        bytesAllocatedToRead(source, log, forEachTable("insert into t# values (0)") + rows);

    assertThat(amongMany).isLessThan(2 * alone);
  }

  @Test
  void noThreadConnectionOrMBeanOutlivesAStreamThatFailsOrIsClosed() throws JMException {
    Source source = follower.source();
    LogPosition start = establish(source);
    source.heartbeat();
    String sessions =
        "select count(*) from pg_stat_activity where usename = '%s'".formatted(follower.user);
    Set<Thread> threads = Thread.getAllStackTraces().keySet();

    try (ChangeStream log = source.openLog(start)) {
      drain(source, log);
      assertThat(follower.database.value(sessions + " and state like 'idle in%'")).isEqualTo("0");
      follower.slotColumn("pg_terminate_backend(active_pid)");
      assertThatThrownBy(() -> readOn(log)).isInstanceOf(OutageException.class);
    }
    source.openLog(start).close();

    // The source's own two stay.
    await(follower.database, "(" + sessions + ") = 2");
    ObjectName beans = new ObjectName("debezium.*:*");
    assertThat(ManagementFactory.getPlatformMBeanServer().queryNames(beans, null)).isEmpty();
    assertThat(Thread.getAllStackTraces().keySet())
        .filteredOn(thread -> !threads.contains(thread))
        .filteredOn(thread -> !thread.getName().matches("PostgreSQL-JDBC.*|process reaper.*"))
        .allSatisfy(
            thread -> {
              thread.join(10_000);
              assertThat(thread.isAlive()).as(thread.getName()).isFalse();
            });
  }

  private static String forEachTable(String sql) {
    return IntStream.rangeClosed(1, 300)
        .mapToObj(number -> sql.replace("#", Integer.toString(number)) + ";")
        .collect(Collectors.joining());
  }

  /** By the connector's thread, which makes the records. */
  private long bytesAllocatedToRead(Source source, ChangeStream log, String transaction) {
    long thread =
        Thread.getAllStackTraces().keySet().stream()
            .filter(one -> one.getName().endsWith("change-event-source-coordinator"))
            .findFirst()
            .orElseThrow()
            .getId();
    ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
    long before = threads.getThreadAllocatedBytes(thread);
    follower.database.execute(transaction);
    drain(source, log);
    return threads.getThreadAllocatedBytes(thread) - before;
  }

  private Source sourceInEncoding(String encoding) {
    Database database = follower.database;
    follower.close();
    database.drop();
    database
        .server()
        .database("postgres")
        .execute(
            "create database %s encoding %s locale 'C' template template0"
                .formatted(database.name(), encoding));
    database.execute(
        "create table t (id int primary key, v text)",
        "create type nothing as enum (); create domain d as nothing");
    return follower.sourceAt(database.url());
  }

  private static Object connectorMetric(String name) throws JMException {
    MBeanServer beans = ManagementFactory.getPlatformMBeanServer();
    ObjectName streaming = new ObjectName("debezium.postgres:context=streaming,*");
    return beans.getAttribute(beans.queryNames(streaming, null).iterator().next(), name);
  }
}
