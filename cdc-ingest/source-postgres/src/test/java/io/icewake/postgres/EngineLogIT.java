package io.icewake.postgres;

import static io.icewake.postgres.Follower.await;
import static io.icewake.postgres.Follower.changes;
import static io.icewake.postgres.Follower.drain;
import static io.icewake.postgres.Follower.end;
import static io.icewake.postgres.Follower.establish;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.SourceReader;
import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.source.ChangeStream;
import io.icewake.source.Finding;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.testing.Database;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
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
        "update t set id = 4, x = 5 where id = 3");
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
  void noTypeOrNameInTheCatalogStopsTheConnectorAndTextKeepsItsEncoding() {
    Database database = follower.database;
    database
        .server()
        .database("postgres")
        .execute(
            "drop database " + database.name(),
            "create database "
                + database.name()
                + " encoding WIN1252 locale 'C' template template0");
    database.execute(
        "create table t (id int primary key, v text)",
        "create type mood as enum (E'a\\x9d'); create type nothing as enum (); create domain d as mood",
        "do $$ begin execute format('create table %I ()', E'b\\x9d'); end $$");
    Source source = follower.sourceAt(database.url(), "include: [public.t]");
    ChangeStream log = follower.open(source, establish(source));

    database.execute("insert into t values (1, 'a'), (2, E'\\x80'), (3, E'\\x9d')");

    assertThat(Follower.rows(drain(source, log)))
        .map(row -> ServerEncoding.printable(row.after()[1]))
        .containsExactly("a", "€", "\\x9d");
  }

  private static Object connectorMetric(String name) throws JMException {
    MBeanServer beans = ManagementFactory.getPlatformMBeanServer();
    ObjectName streaming = new ObjectName("debezium.postgres:context=streaming,*");
    return beans.getAttribute(beans.queryNames(streaming, null).iterator().next(), name);
  }
}
