package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Statements that change values, or look as if they might, with the server as the judge. */
class ValueChangesIT {
  /** Daylight time ends at the second 1,700,000,000, so the hour after that repeats. */
  private static final String ZONE =
      """
      insert into mysql.time_zone values (900, 'N');
      insert into mysql.time_zone_name values ('Shifting', 900);
      insert into mysql.time_zone_transition_type values (900, 0, 0, 0, 'W'), (900, 1, 3600, 1, 'S');
      insert into mysql.time_zone_transition values (900, 1000000000, 1), (900, 1700000000, 0)""";

  private static final String DAY = "v timestamp null, day date as (date(v)) stored";
  private static final String LATE = "'2023-11-14 22:15:00'";

  /** A column {@code v} with one value, and what is then done to the table. */
  private record Case(String columns, String value, String statements) {}

  private static final List<Case> CHANGING =
      List.of(
          new Case(
              "v varchar(4) collate utf8mb4_general_ci, is_a int as (v = 'a') virtual",
              "'A'",
              "alter table t modify v varchar(4) collate utf8mb4_bin"),
          new Case(DAY, LATE, "set time_zone = '+05:00'; alter table t force, algorithm = copy"),
          new Case(DAY, LATE, "set time_zone = '+05:00'; alter table t engine MyISAM"),
          new Case(
              "v char(4)",
              "'a'",
              "set sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'; alter table t modify v varchar(9)"),
          new Case("v int", "null", "set sql_mode = ''; alter table t modify v int not null"),
          new Case("v int not null unique", "0", "alter table t modify v int auto_increment"),
          new Case(
              "v double", "0.1", "set sql_mode = 'REAL_AS_FLOAT'; alter table t modify v real"),
          new Case(
              "v enum('k ') character set binary",
              "1",
              "set sql_mode = ''; alter table t modify v enum('k ') character set utf8mb4"));

  private static final List<Case> CHANGING_ON_MYSQL =
      List.of(
          new Case(DAY, LATE, "set time_zone = '+05:00', old_alter_table = 1; optimize table t"),
          new Case(
              DAY, LATE, "set time_zone = '+05:00', old_alter_table = 1; create index i on t (v)"),
          new Case(
              "v timestamp null",
              LATE,
              "set time_zone = 'Shifting'; alter table t modify v timestamp(3) null"),
          new Case(
              "v timestamp null",
              LATE,
              "set time_zone = 'Shifting'; alter table t modify id bigint"));

  private static final List<Case> CHANGING_ON_MARIADB =
      List.of(
          new Case("v int, twice int as (v * 2) virtual", "4", "alter table t drop v, add v int"),
          new Case(
              "v int, w int default 7, twice int as (v * 2) virtual",
              "4",
              "alter table t drop v, rename column w to v"),
          new Case(
              "v enum('x', 'X') collate utf8mb4_bin",
              "2",
              "set sql_mode = ''; alter table t modify v enum('x', 'X') collate utf8mb4_general_ci"),
          new Case(
              "v char(4)",
              "'a'",
              "set statement sql_mode = 'PAD_CHAR_TO_FULL_LENGTH' for alter table t modify v text"));

  private static final List<Case> HARMLESS =
      List.of(
          new Case("v char(4)", "'a'", "alter table t modify v varchar(9) not null"),
          new Case("v enum('a')", "1", "alter table t modify v enum('b', 'a')"),
          new Case(
              "v set('k ') charset binary",
              "1",
              "alter table t modify v set('k ', 'm ') charset binary; insert into t values (2, 3)"),
          new Case(
              "v int, twice int as (v * 2) virtual",
              "4",
              "optimize table t; create index i on t (v); alter table t force, algorithm = copy"),
          new Case(DAY, LATE, "alter table t add index (v), algorithm = inplace"),
          new Case(
              "v timestamp null",
              LATE,
              "alter table t modify id bigint; set time_zone = 'Shifting'; alter table t add c int"));

  @ParameterizedTest
  @EnumSource
  void onlyWhatKeepsEveryValueIsFollowedInPlace(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("set sql_log_bin = 0", ZONE, "create table t (id int)");
    try (Follower follower = new Follower(database, "t")) {
      List<Case> particular = flavour == Flavour.MARIADB ? CHANGING_ON_MARIADB : CHANGING_ON_MYSQL;
      for (List<Case> cases : List.of(CHANGING, particular)) {
        for (Case one : cases) {
          assertThat(play(database, follower, one)).as("the reason to copy, %s", one).isPresent();
          assertThat(follower.present()).as("the rows, %s", one).isNotEqualTo(follower.rows());
        }
      }
      for (Case one : HARMLESS) {
        assertThat(play(database, follower, one)).as("the reason to copy, %s", one).isEmpty();
        assertThat(follower.rows()).as("the rows, %s", one).isEqualTo(follower.present());
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void aStoredColumnThatAnEarlierChangeLeftStaleCostsACopyAtTheNextRebuild(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "create table t (v varchar(4) collate utf8mb4_general_ci, is_a int as (v = 'a') stored)",
        "insert into t (v) values ('A'); alter table t modify v varchar(4) collate utf8mb4_bin");
    try (Follower follower = new Follower(database, "t")) {
      database.execute("alter table t force, algorithm = copy");

      assertThat(follower.catchUp()).get().asString().contains("is_a");
      assertThat(follower.rows()).containsExactly(List.of("A", "1"));
      assertThat(follower.present()).containsExactly(List.of("A", "0"));
    }
  }

  private static Optional<String> play(MysqlDatabase database, Follower follower, Case one) {
    database.execute(
        "set time_zone = '+00:00'; drop table t",
        "create table t (id int primary key, %s)".formatted(one.columns()),
        "insert into t (id, v) values (1, %s)".formatted(one.value()));
    follower.copy();
    database.execute(one.statements());
    return follower.catchUp();
  }
}
