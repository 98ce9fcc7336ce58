package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What an added column has in the old rows, with the server as the judge. */
class ColumnDefaultsIT {
  private static final long SEED = Long.getLong("seed", 1);
  private static final int STATEMENTS = Integer.getInteger("statements", 100);

  /** Each line has types, and after the arrow constants that suit some of them. */
  private static final String CANDIDATES =
      """
      tinyint;bool;int unsigned;mediumint;bigint;bigint unsigned;int(5) zerofill;decimal(5,2);\
      decimal(30,10) unsigned;decimal(50,3);decimal(2,2);float;double;float(7,3);double(10,2);\
      float unsigned;bit;bit(9);bit(64);year;varchar(30);char(4);varbinary(30) => \
      0;1;-1;+7;007;TRUE;false;1.5;2.5;-2.5;-0.4;.5;3.;0.125;1.005;-1.005;0.1;-0.0;0.00;99.995;\
      1e2;2.5e0;1.5E-2;0.0e0;1e30;1e-50;'12';'-3';'2.5';'-0';'1e2';'1E2';' 4';'4x';'';'0';'0000';\
      255;2024;'1999';69;1901;16777217;9223372036854775807;18446744073709551615;\
      '18446744073709551615';123456789.123456789;b'0';b'1';b'101';0b110001;x'31';0x31;0x1FF;x'';\
      0xFFFFFFFFFFFFFFFF;- 3;null
      char(6);varchar(12);varchar(12) charset latin1;varchar(12) charset utf8mb3;nchar(6);\
      varchar(12) charset utf16;char(6) charset ascii;varchar(9) charset sjis;text;tinytext;\
      char(5) collate utf8mb4_bin;binary(6);varbinary(12);blob;varchar(9) charset binary;json => \
      '';'a';"a b";'a  ';' a';'it''s';'it\\'s';'a\\\\b';'a\\nb';'\\0';'\\%';'\\q';'é';'€';'漢';\
      '😀';'a' 'b';'é' 'é';N'é';n'a';_utf8mb4'é';_latin1'é';_binary'é';_binary'a';_utf8'a';\
      _utf16'ab';x'C3A9';0xE9;0x4100;b'01000001';'abcdefghijklmnop';'abcdef       ';'{}';'[]';\
      '{"a": 1}';'{"b": 1, "a": 2}';'[1, "x", null]';'[1.0]';json_array();json_object();'null';\
      'a' collate utf8mb4_bin;date '2024-01-02';concat('a', 'b');'~';null
      date;datetime;datetime(3);datetime(6);timestamp;timestamp(2);timestamp(6);time;time(2) => \
      0;'0';'0000-00-00';'0000-00-00 00:00:00';'2024-02-29';'2024-2-9';'2023-02-30';'2024-00-10';\
      '1000-01-01';'1969-12-31 23:59:59.5';'1970-01-01 00:00:01';'2024-12-31 23:59:59.999999';\
      '2024-03-31 02:30:00.125';'2024-01-02T03:04:05';'2024-01-02 03:04';'9999-12-31 23:59:59.9';\
      '2038-01-19 03:14:07';'2024-01-02 03:04:05+02:00';'2024-01-02 03:04:05.1234567';20240102;\
      date '2024-01-02';timestamp '2024-01-02 03:04:05.678';'24-01-02';'12:34';'12:34:56.785';\
      '-1:02:03';'-0:00:00.005';'838:59:59';'23:59:59.999';time '01:02:03.456';now();null
      enum('a','b','c');enum('B','b') collate utf8mb4_bin;enum('B','b');enum('2','1','');\
      enum('é','e','b ');enum('a','b') charset binary;set('a','b','c');set('b','B');set('2','1') => \
      'a';'b';'B';'b ';'e';'é';'';'1';'2';1;2;'c,a';'a,a';'A,b';'a,';'z';0x62;true;null
      uuid;inet6;inet4;point => '123E4567-e89b-12d3-a456-426614174000';\
      '123e4567e89b42d3a456426614174000';'::1';'1.2.3.4';null""";

  private static final List<String> SESSIONS =
      List.of(
          "do 0",
          "do 0",
          "set sql_mode = ''",
          "set sql_mode = ''",
          "set sql_mode = 'no_backslash_escapes,pad_char_to_full_length,allow_invalid_dates'",
          "set sql_mode = 'time_truncate_fractional'",
          "set sql_mode = 'time_round_fractional,empty_string_is_null'",
          "set time_zone = '-03:30'",
          "set time_zone = system",
          "set sql_mode = '', explicit_defaults_for_timestamp = off",
          "set character_set_connection = latin1",
          "set character_set_connection = utf16",
          "set collation_connection = utf8mb4_unicode_ci");

  /** As Rails, Django and people write them. */
  private static final String USUAL =
      """
      tinyint(1) DEFAULT FALSE NOT NULL;bool DEFAULT b'1' NOT NULL;integer UNSIGNED DEFAULT 0 NOT NULL
      bigint NOT NULL DEFAULT '-1' COMMENT 'default 2' AFTER id;decimal(10, 2) DEFAULT 9.995 NOT NULL
      numeric(8, 2) DEFAULT '0.00';double precision DEFAULT 0.5e0 NOT NULL;float(24) DEFAULT 0.1
      varchar(20) DEFAULT 'it\\'s é 😀' NOT NULL;char(5) DEFAULT 'ab ' FIRST;binary(4) DEFAULT x'61'
      longtext DEFAULT ('') NOT NULL;longtext DEFAULT (_utf8mb4'none');json DEFAULT ('{}') NOT NULL
      json DEFAULT (JSON_ARRAY());longblob DEFAULT (0x00ff) NOT NULL;bit(3) DEFAULT b'10'
      enum('free', 'paid') NOT NULL DEFAULT 'PAID';set('a', 'b') DEFAULT 'b,a';year DEFAULT 2024
      date DEFAULT '2024-02-29' NOT NULL;datetime(6) DEFAULT '2024-01-02 03:04:05.678900' NOT NULL
      timestamp NOT NULL DEFAULT '2024-01-02 03:04:05';timestamp;time(6) DEFAULT '09:30:00' NOT NULL
      int NOT NULL;varchar(9) NOT NULL;text NOT NULL;enum('x', 'y') NOT NULL;binary(2) NOT NULL
      decimal(4, 1) NOT NULL;double NOT NULL;time NOT NULL;bit(2) NOT NULL;int DEFAULT (-5)""";

  private final Random random = new Random(SEED);

  @ParameterizedTest
  @EnumSource
  void theUsualDefaultsNeedNoCopyAlthoughTheyHaveChangedSince(Flavour flavour) {
    MysqlDatabase database = table(flavour);
    try (Follower follower = new Follower(database, "t")) {
      int number = 0;
      for (String column : USUAL.split("[;\n]", -1)) {
        database.execute(
            "ALTER TABLE `t` ADD COLUMN `c%d` %s".formatted(++number, column),
            "ALTER TABLE `t` ALTER COLUMN `c%d` DROP DEFAULT".formatted(number));
        assertThat(follower.catchUp()).as(column).isEmpty();
      }
      assertThat(follower.rows()).isEqualTo(follower.present());
    }
  }

  @ParameterizedTest
  @EnumSource
  void aValueThatTheStatementDoesNotTellCostsACopy(Flavour flavour) {
    MysqlDatabase database = table(flavour);
    try (Follower follower = new Follower(database, "t")) {
      for (String clause :
          List.of(
              "add a datetime default current_timestamp",
              "add b int default (id + 1)",
              "add c int not null auto_increment unique",
              "add d int as (id * 2) stored")) {
        database.execute("alter table t " + clause);
        assertThat(follower.catchUp()).as(clause).isPresent();
        follower.copy();
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void aDefaultThatNeedsNoCopyIsWhatTheServerStored(Flavour flavour) {
    System.out.println("Seed " + SEED);
    MysqlDatabase database = table(flavour);
    List<String> wrong = new ArrayList<>();
    int followed = 0;
    try (Follower follower = new Follower(database, "t")) {
      for (int number = 0; number < STATEMENTS; number++) {
        String session = pick(SESSIONS);
        String alter = alter();
        try {
          database.execute(session, alter);
        } catch (IllegalStateException refused) {
          continue;
        }
        if (follower.catchUp().isPresent()) {
          database.execute("alter table t drop c, force");
          follower.copy();
          continue;
        }
        followed++;
        List<List<String>> present = follower.present();
        if (!follower.rows().equals(present)) {
          wrong.add("%s; %s: %s, not %s%n".formatted(session, alter, present, follower.rows()));
        }
        database.execute("alter table t drop c, force");
      }
    }
    assertThat(wrong).isEmpty();
    assertThat(followed).as("columns that needed no copy").isGreaterThan(STATEMENTS / 6);
  }

  private static MysqlDatabase table(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (id int primary key)", "insert into t values (1)");
    return database;
  }

  private String alter() {
    List<String> groups = CANDIDATES.lines().toList();
    String[] group = groups.get(pick(List.of(0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4))).split(" => ");
    String constant = pick(List.of(group[1].split(";", -1)));
    String attributes =
        pick(
            List.of(
                "default %s",
                "default %s",
                "default %s not null",
                "null default %s",
                "default (%s)",
                "not null default (%s)",
                "not null",
                "default %s, alter c set default 1"));
    return "alter table t add c %s %s%s"
        .formatted(
            pick(List.of(group[0].split(";", -1))),
            attributes.replace("%s", constant),
            pick(List.of("", "", ", algorithm = copy", ", force")));
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
