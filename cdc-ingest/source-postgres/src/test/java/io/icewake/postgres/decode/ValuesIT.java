package io.icewake.postgres.decode;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.snapshot.TestTables;
import io.icewake.source.RejectedValue;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.Set;
import java.util.TimeZone;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ValuesIT {
  /** Type, Iceberg type, and an expression that makes random values. */
  private static final String TYPES =
      """
      bool | boolean | random() < 0.5
      int2 | int | (random() - 0.5) * 65000
      int8 | long | hashint8extended(g, 1)
      float4 | float | (random() - 0.5) * 10 ^ (random() * 60 - 30)
      float8 | double | (random() - 0.5) * 10 ^ (random() * 600 - 300)
      numeric(38,10) | decimal(38, 10) | (random() - 0.5) * 10 ^ (random() * 30 - 5)
      numeric(5,-2) | decimal(7, 0) | (random() - 0.5) * 1e7
      numeric(3,5) | decimal(5, 5) | (random() - 0.5) / 100
      numeric(39,1) | string | random() * 1e30
      numeric | string | random() * 1e-30
      decimal | decimal(38, 20) | round(g / 7.0, g % 20)
      money | decimal(19, 2) | hashint8extended(g, 2)::numeric / 100
      date | date | date '4700-01-01 BC' + (10 ^ (random() * 9))::int
      timestamp | timestamp | timestamp '4000-01-01 BC' + random() * interval '20000 years'
      timestamptz(3) | timestamptz | timestamptz '2000-01-01 00:00+00' + random() * interval '99 years'
      bytea | binary | decode(left(md5(g::text), g % 8 * 2), 'hex')
      text | string | words()
      char(12) | string | words()
      name | string | words()
      "char" | string | chr(1 + g)
      time | string | time '00:00' + random() * interval '1 day'
      timetz | string | timetz '00:00+05:45' + random() * interval '1 day'
      interval | string | (random() - 0.5) * interval '9 years'
      uuid | string | md5(g::text)
      jsonb | string | jsonb_build_object(words(), random())
      varbit | string | g::bit(9)
      inet | string | inet '10.0.0.0/8' + g
      tstzrange | string | tstzrange('2020-01-01 00:00+02', null)
      box | string | box(point(0, random()), point(g, 1))
      tsvector | string | to_tsvector('simple', words())
      regclass | string | 't'
      oid | string | g
      mood | string | (enum_range(null::mood))[1 + g % 2]
      pair | string | row(words(), g)
      price | decimal(8, 2) | random() * 1000
      prices | list<decimal(8, 2)> | array[random() * 1000, null]
      hstore | map<string, string> | hstore(array[words(), words()], array[words(), null])
      vector(2) | list<float> | array[random(), -g]
      halfvec | list<float> | array[random(), -g]
      """;

  private static PostgresServer server;

  @BeforeAll
  static void start() {
    server =
        PostgresServer.start(
            18,
            "timezone = 'Asia/Kathmandu'",
            "datestyle = 'German, DMY'",
            "bytea_output = escape",
            "extra_float_digits = -3",
            "intervalstyle = sql_standard");
  }

  @AfterAll
  static void stop() {
    if (server != null) {
      server.close();
    }
  }

  @Test
  void everyTypeAndItsArrayIsTheSameByCopyAndByLog() throws SQLException {
    long seed = Long.getLong("seed", 1);
    System.out.println("ValuesIT seed " + seed);
    List<String> columns = new ArrayList<>(List.of("id int primary key"));
    List<String> values = new ArrayList<>(List.of("g"));
    List<String> expected = new ArrayList<>(List.of("int"));
    for (String line : TYPES.lines().toList()) {
      String[] parts = line.split(" \\| ", -1);
      String value =
          "(case when random() < 0.9 then (" + parts[2] + ")::" + parts[0] + " end)::" + parts[0];
      columns.add("c" + columns.size() + " " + parts[0]);
      columns.add("c" + columns.size() + " " + parts[0] + "[]");
      values.addAll(List.of(value, "array[" + value + ", " + value + "]::" + parts[0] + "[]"));
      expected.addAll(
          List.of(parts[1], "list<" + (parts[1].contains("<") ? "string" : parts[1]) + ">"));
    }
    Database database = server.newDatabase();
    database.execute(
        """
        create extension hstore; create extension vector;
        create type mood as enum ('low', 'very "high"'); create type pair as (a text, b int);
        create domain amount as numeric(8,2); create domain price as amount; create domain prices as price[];
        create function words() returns text volatile language sql as $$
          select coalesce(string_agg((array['NULL', 'N', '\\', '"', ',', '{', '}', ' ', '=>', '日', '🧊',
            chr(8), chr(9), chr(10), chr(11), chr(12), chr(13)])[1 + floor(random() * 17)], ''), '')
          from generate_series(1, (random() * 4)::int) $$
        """,
        "create table t (" + String.join(", ", columns) + "); create publication pub for table t");
    try (MemoryMirror mirror = new MemoryMirror(database)) {
      database.execute(
          "select setseed("
              + new Random(seed).nextDouble()
              + "); insert into t select "
              + String.join(", ", values)
              + " from generate_series(1, 120) g");
      assertThat(mirror.catchUp()).isEmpty();
      assertThat(mirror.table().shape().columns().stream().map(column -> column.type().toString()))
          .containsExactlyElementsOf(expected);
      assertThat(mirror.rows())
          .hasSize(120)
          .allSatisfy(row -> assertThat(row).noneMatch(RejectedValue.class::isInstance));
      mirror.assertEqualsSource();
    }
  }

  @Test
  void valuesAreTheServersOwnNumbersInAnyTimeZoneAndLocale() throws SQLException {
    Database database = server.newDatabase();
    database.execute(
        """
        create table t (id int primary key, d date, days int, ts timestamptz, micros int8, m money, n numeric(19,2));
        select setseed(0.5);
        insert into t select g, d, d - date '1970-01-01', ts, extract(epoch from ts) * 1000000, m, m
        from (select g, date '4700-01-01 BC' + (10 ^ (random() * 9.3))::int as d,
          timestamptz '4000-01-01 BC' + random() * interval '20000 years' as ts,
          (hashint8extended(g, 2)::numeric / 100)::money as m from generate_series(1, 500) g) made;
        create publication pub for table t
        """);
    String url = database.url();
    TimeZone zone = TimeZone.getDefault();
    Locale locale = Locale.getDefault();
    TimeZone.setDefault(TimeZone.getTimeZone("Pacific/Chatham"));
    Locale.setDefault(Locale.forLanguageTag("ar-EG"));
    try (TestTables tables = new TestTables(url, "")) {
      assertThat(tables.copy())
          .hasSize(500)
          .allSatisfy(
              row ->
                  assertThat(List.of(row.get(1), row.get(3), row.get(5)))
                      .containsExactly(row.get(2), row.get(4), row.get(6)));
    } finally {
      TimeZone.setDefault(zone);
      Locale.setDefault(locale);
    }
  }

  @Test
  void aDatabaseInAnotherEncodingGivesTheSameText() throws SQLException {
    server
        .database("postgres")
        .execute("create database latin encoding 'LATIN1' template template0");
    Database database = server.database("latin");
    database.execute(
        "create table t (größe text primary key); insert into t values ('Åÿ')",
        "create publication pub for table t");
    try (MemoryMirror mirror = new MemoryMirror(database)) {
      assertThat(mirror.rows()).containsExactly(List.of("Åÿ"));
      assertThat(mirror.table().shape().columns().get(0).name()).isEqualTo("größe");
    }
  }

  @Test
  void aMirrorOfTheFirstFormatLosesItsPaddingAndKeepsItsStringsAndHashes() throws Exception {
    Database database = server.newDatabase();
    database.execute(
        """
        create domain code as char(3);
        create table t (k char(4) primary key, codes code[], free numeric, secret char(4), cells int[][]);
        create publication pub for table t; insert into t values ('a', '{b}', 1.50, 's', '{{1}}')
        """);
    try (MemoryMirror mirror = new MemoryMirror(database)) {
      mirror.asFirstFormat(new Object[] {"a   ", List.of("b  "), "1.50", "s   ", null});
      mirror.decoder().pinTypes(Set.of(4));
      database.execute("update t set free = 2.50");

      assertThat(mirror.catchUp()).isEmpty();
      assertThat(mirror.rows())
          .containsExactly(
              Arrays.asList(
                  "a",
                  List.of("b"),
                  "2.50",
                  "s   ",
                  new RejectedValue(
                      "{{1}}", "the array has other dimensions than its column declares")));
      assertThat(mirror.decoder().copyWanted())
          .contains("column cells is declared with other dimensions");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"default", "full"})
  void keysThatOnlyLookDifferentAndUntouchedLargeValuesAreFollowed(String identity)
      throws SQLException {
    Database database = server.newDatabase();
    database.execute(
        """
        create extension citext;
        create table t (n numeric, c citext, f float8, big text, body text, v int, primary key (n, c, f, big));
        alter table t alter big set storage external, alter body set storage external;
        insert into t values (1.0, 'a', 0, repeat('k', 2200), repeat('b', 9000), 0);
        create publication pub for table t
        """,
        "alter table t replica identity " + identity);
    try (MemoryMirror mirror = new MemoryMirror(database)) {
      database.execute(
          "update t set v = 1",
          "update t set n = 1.00",
          "update t set c = 'A'",
          "update t set f = '-0'");
      assertThat(mirror.catchUp()).isEmpty();
      mirror.assertEqualsSource();
    }
  }

  @Test
  void equalRowsOfATableWithNoKeyAreCounted() throws SQLException {
    Database database = server.newDatabase();
    database.execute(
        """
        create table t (a int, body text, twice int generated always as (a * 2) stored);
        alter table t replica identity full, alter body set storage external;
        insert into t select 1, repeat('b', 9000) from generate_series(1, 3);
        create publication pub for table t with (publish_generated_columns = stored)
        """);
    try (MemoryMirror mirror = new MemoryMirror(database)) {
      database.execute(
          "delete from t where ctid = '(0,1)'", "update t set a = 2 where ctid = '(0,2)'");
      assertThat(mirror.catchUp()).isEmpty();
      assertThat(mirror.rows()).extracting(row -> row.get(2)).containsExactly(2, 4);
      mirror.assertEqualsSource();
    }
  }
}
