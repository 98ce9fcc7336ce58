package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.SourceReader;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Logged statements that read the mirrored database, and whose target is in another. */
class OutsideWritesIT {
  private static final String CHECKSUM =
      """
      REPLACE INTO `$TOOLS`.`sums` (name, crc) SELECT 't', COALESCE(LOWER(CONV(BIT_XOR(CAST(CRC32(
        CONCAT_WS('#', `id`, convert(`v` using utf8mb4), CONCAT(ISNULL(`v`)))) AS UNSIGNED)), 10, 16)), 0) AS crc
      FROM `$DB`.`t` FORCE INDEX(`PRIMARY`) WHERE ((`id` >= '1')) AND ((`id` <= '9')) /*checksum chunk*/""";

  private MysqlDatabase database;
  private MysqlDatabase tools;

  @ParameterizedTest
  @EnumSource
  void aStatementThatWritesOnlyToAnotherDatabaseCostsNoCopy(Flavour flavour) {
    create(flavour);
    try (Follower follower = new Follower(database, "t")) {
      for (MysqlDatabase session : List.of(database, tools)) {
        for (String sql :
            List.of(
                CHECKSUM,
                "UPDATE `$TOOLS`.`sums` SET crc = '1' WHERE name = 't'",
                "create table if not exists $TOOLS.sums (name int)",
                "insert ignore into $TOOLS.sums select trim(leading 'x' from a.v), count(*)"
                    + " from $DB.t a join (select id from $DB.t) b using (id), $DB.t c group by 1"
                    + " on duplicate key update crc = 1, name = 'u'",
                "update $TOOLS.sums s set crc = (select max(id) from $DB.t) where s.name in ('t', 'u')",
                "delete from $TOOLS.sums where exists (select 1 from $DB.t where id = crc)",
                "insert into $TOOLS.sums (name) value (concat('v', 1))",
                "delete from $TOOLS.sums")) {
          log(session, sql);
          assertThat(follower.catchUp()).as(sql).isEmpty();
        }
      }
      follower.pause();
      log(tools, CHECKSUM);
      database.execute("alter table t add c int; insert into t values (2, 'b', 2)");
      follower.reopen();

      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows()).containsExactlyInAnyOrderElementsOf(follower.present());
    }
  }

  @ParameterizedTest
  @EnumSource
  void aWayToTheMirroredDatabaseCostsACopyEvenIfItIsGoneByThen(Flavour flavour) {
    create(flavour);
    String trigger =
        "create trigger onward after insert on $TOOLS.sums for each row update $DB.t set v = concat(v, 'x')";
    log(
        tools,
        "create function bump() returns int deterministic begin update $DB.t set v = concat(v, 'y'); return 1; end",
        "create view calls as select bump() n",
        "create view onto as select * from $DB.t",
        "create table $DB.plain (n int) engine MyISAM",
        "create table merged (n int) engine merge union ($DB.plain) insert_method last");
    List<List<String>> scripts =
        List.of(
            List.of(trigger, "insert into sums select id, id from $DB.t2", "drop trigger onward"),
            List.of("replace into sums select 'f', bump() from $DB.t2"),
            List.of("replace into sums select 'f', $TOOLS.`bump` () from $DB.t2"),
            List.of(
                "replace into sums select 'v', n from $DB.t2 force index for order by (primary), calls"),
            List.of("update sums set crc = (select n from ($DB.t2, calls))"),
            List.of(
                "replace into sums select 'v', n from $DB.t2 join calls",
                "drop view calls",
                "create table calls (n int)"),
            List.of("update onto set v = 'z' where id in (select id from $DB.t2)"),
            List.of("insert into merged select id from $DB.t2"),
            List.of("update sums, $DB.t set v = 'w'"),
            List.of("delete from a using sums, $DB.t a"));
    try (Follower follower = new Follower(database, "t")) {
      for (List<String> script : scripts) {
        follower.pause();
        log(tools, script.toArray(String[]::new));
        follower.reopen();
        assertThat(follower.catchUp()).as("%s", script).isPresent();
        follower.copy();
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void aTargetWhoseChangesCascadeHereCostsACopy(Flavour flavour) {
    create(flavour);
    log(
        tools,
        "create table middle (id int primary key, name varchar(30), foreign key (name) references sums (name) on delete cascade)",
        "alter table $DB.t add m int, add foreign key (m) references $TOOLS.middle (id) on delete cascade");
    try (Follower follower = new Follower(database, "t")) {
      log(database, "delete from $TOOLS.sums");
      assertThat(follower.catchUp()).isPresent();
    }
  }

  @ParameterizedTest
  @EnumSource
  void aUserWhoCannotSeeTheTargetsTriggersProvesNothing(Flavour flavour) {
    create(flavour);
    String url = database.urlOfReader("lock tables");
    log(tools, "grant select on $TOOLS.* to $DB@'127.0.0.1'");
    try (Follower follower = new Follower(url, database.name(), "t", SourceReader.NATIVE)) {
      log(tools, CHECKSUM);
      assertThat(follower.catchUp()).isPresent();

      follower.copy();
      log(tools, "grant trigger on $TOOLS.sums to $DB@'127.0.0.1'", CHECKSUM);
      assertThat(follower.catchUp()).isEmpty();

      log(
          tools,
          "create trigger onward after insert on sums for each row delete from $DB.t2",
          CHECKSUM);
      assertThat(follower.catchUp()).isPresent();
    }
  }

  private void create(Flavour flavour) {
    database = MysqlServer.shared(flavour).newDatabase();
    tools = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "create table t (id int primary key, v varchar(20)); insert into t values (1, 'a')",
        "create table t2 (id int primary key); insert into t2 values (1)");
    tools.execute("create table sums (name varchar(30) primary key, crc varchar(40))");
  }

  private void log(MysqlDatabase session, String... statements) {
    session.execute(
        Stream.concat(Stream.of("set binlog_format = statement"), Stream.of(statements))
            .map(sql -> sql.replace("$DB", database.name()).replace("$TOOLS", tools.name()))
            .toArray(String[]::new));
  }
}
