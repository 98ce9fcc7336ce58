package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.mysql.binlog.BinlogSchemaChange;
import io.icewake.mysql.ddl.TableEffect.Rewritten;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Writes that the log has under the name of another table than the one that they change. */
class IndirectWritesIT {
  private static final String PARTS =
      """
      create table old (id int primary key, n int) engine MyISAM; insert into old values (1, 1);
      create table t like old""";
  private static final String MERGE =
      "create table %s (id int primary key, n int) engine merge union (%s) insert_method last";

  @ParameterizedTest
  @EnumSource
  void aWriteThroughAMergeTableIsAppliedIfItsTableIsCertainAndElseCostsACopy(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(PARTS, MERGE.formatted("both_parts", "old, t"));
    try (Follower last = new Follower(database, "t");
        Follower first = new Follower(database, "old")) {
      database.execute(
          MERGE.formatted("one_part", "t"),
          "insert into both_parts values (2, 2), (3, 3); rename table one_part to renamed",
          "update renamed set n = 0; delete from renamed where id = 2; drop table renamed",
          "lock tables old write, t write; insert into t values (4, 4); unlock tables");
      assertThat(last.catchUp()).isEmpty();
      assertThat(first.catchUp()).isEmpty();
      assertThat(last.rows()).containsExactly(List.of("3", "0"), List.of("4", "4"));
      assertThat(first.rows()).containsExactly(List.of("1", "1"));

      for (String write :
          List.of(
              "update both_parts set n = 9",
              "delete from both_parts where id = 3",
              "truncate both_parts",
              "alter table both_parts insert_method first; insert into both_parts values (5, 5)")) {
        database.execute(write);
        assertThat(first.catchUp()).as(write).get().asString().contains("MERGE");
        first.copy();
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aMergeTableThatTheCatalogDoesNotShowStillCounts(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    MysqlDatabase other = MysqlServer.shared(flavour).newDatabase();
    database.execute(PARTS, MERGE.formatted("dropped", "old"));
    other.execute(MERGE.formatted("hidden", database.name() + ".t"));
    String url = database.urlOfReader("lock tables");
    LogPosition start;
    String memory;
    try (Source stopped = Follower.source(url)) {
      start = stopped.initializeLog();
      stopped.openLog(start).close();
      memory = stopped.schemaHistory().orElseThrow();
    }
    database.execute("truncate dropped; drop table dropped");
    other.execute("insert into hidden values (2, 2)");

    List<String> noticed = new ArrayList<>();
    try (Source source = Follower.source(url)) {
      source.restoreSchemaHistory(memory);
      try (ChangeStream log = source.openLog(start)) {
        LogPosition end = source.heartbeat();
        for (LogPosition at = start; at.isBefore(end); ) {
          for (LogEvent event : log.poll(Duration.ofMillis(5))) {
            if (event instanceof LogEvent.Commit commit) {
              at = commit.position();
            } else if (event instanceof BinlogSchemaChange change
                && change.effect() instanceof Rewritten effect
                && effect.reason().contains("MERGE")) {
              noticed.add(change.tableId());
            }
          }
        }
      }
    }
    assertThat(noticed).containsExactly("old", "t");
  }

  @ParameterizedTest
  @EnumSource
  void aStatementOfAnotherDatabaseCostsACopyOnlyIfATriggerOrViewLeadsHere(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    MysqlDatabase near = MysqlServer.shared(flavour).newDatabase();
    MysqlDatabase far = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (n int)");
    far.execute("create table u (n int)");
    String write = "set binlog_format = statement; insert into u values (1)";
    try (Follower follower = new Follower(database, "t")) {
      near.execute("create view v as select n from " + database.name() + ".t");
      far.execute(write);
      assertThat(follower.catchUp()).isEmpty();

      far.execute(
          "create trigger onward after insert on u for each row insert into %s.v values (1)"
              .formatted(near.name()),
          write);
      assertThat(follower.catchUp()).get().asString().contains("lead here");
      assertThat(follower.present()).hasSize(1);
    }
  }
}
