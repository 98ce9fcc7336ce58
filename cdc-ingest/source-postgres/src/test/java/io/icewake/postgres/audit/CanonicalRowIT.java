package io.icewake.postgres.audit;

import static io.icewake.postgres.snapshot.TestTables.T;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.snapshot.TestTables;
import io.icewake.source.SliceReader;
import io.icewake.source.SliceReader.Digester;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import io.icewake.testing.SharedServer;
import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(SharedServer.class)
class CanonicalRowIT {
  /** A type, and three values that differ in the mirror. */
  private static final String TYPES =
      """
      bool | t | f | NULL
      int2 | -32768 | 0 | 7
      int4 | -1 | 2147483647 | 0
      int8 | -9223372036854775808 | 0 | 1
      float4 | 0.1 | -0 | NaN
      float8 | 4.9e-324 | -Infinity | NaN
      numeric(38,10) | -0.0000000001 | 1000 | 0
      numeric(5,-2) | 12300 | 0 | -100
      numeric(39,1) | 1e37 | 0.0 | NaN
      numeric | 1.50 | 100 | -0.000
      numeric | 1e-40 | 1.0 | Infinity
      money | -1234.50 | 0 | 92233720368547758.07
      date | 4700-01-01 BC | infinity | 5000000-02-28
      timestamp | -infinity | 1999-12-31 23:59:59.999999 | 20000-01-01
      timestamptz(3) | infinity | 0001-01-01 00:00+05 BC | 2024-03-31 02:30:00.5+02
      bytea | \\x | \\x00ff | \\x5c
      text | NULL, "x" | a\\b | 日🧊
      varchar(5) |  | a  | a
      char(5) |  | a b | é
      name | a |  | B
      "char" | a | \\ | 0
      time | 00:00 | 24:00 | 12:00:00.000001
      timetz | 00:00+05:45 | 00:00+00 | 23:00-03
      interval | 1 day | 24 hours | -1 year 2 mons
      uuid | 00000000-0000-0000-0000-000000000000 | ffffffff-ffff-ffff-ffff-ffffffffffff | NULL
      json | {"a":  1} | null | [1, 1.0]
      jsonb | {"b": 1.50, "a": "é"} | null | []
      xml | <a/> | text | <?xml version="1.0"?><b>1</b>
      varbit | 101 |  | 0
      inet | 10.0.0.1 | 10.0.0.0/8 | ::1
      macaddr | 08:00:2b:01:02:03 | 00:00:00:00:00:00 | NULL
      tstzrange | [2020-01-01 00:00+02,) | empty | (,)
      box | (1,1),(0,0) | (0.1,2),(0,0) | NULL
      tsvector | a:1 b | c | NULL
      regclass | pg_class | public.t | NULL
      oid | 0 | 4294967295 | 1
      citext | A | a | NULL
      mood | low | very "high" | NULL
      pair | (,) | ("a b",1) | NULL
      price | 1.5 | 0 | -3
      stamp | infinity | 2020-01-01 | NULL
      code | a | bb | NULL
      prices | {1.5,NULL} | {} | {2}
      hstore | bb=>1, a=>NULL, é=>"x\\"y", z=>"\\\\" |  | a=>b
      vector(2) | [0.1,-2] | [0,0] | NULL
      halfvec | [0.1,-2] | [65504] | NULL
      """;

  @Test
  void theServerAndTheMirrorAgreeOnEveryTypeAndItsArrays() {
    List<String> columns = new ArrayList<>(List.of("id int primary key"));
    List<String> values = new ArrayList<>(List.of("g"));
    for (String line : TYPES.lines().toList()) {
      String[] parts = line.split(" \\| ", -1);
      List<String> texts =
          Stream.of(parts)
              .skip(1)
              .map(text -> text.equals("NULL") ? "null" : "'" + text + "'")
              .toList();
      String value = "(array[%s]::text[])[g]::%s".formatted(String.join(", ", texts), parts[0]);
      columns.add("c%s %s".formatted(columns.size(), parts[0]));
      columns.add("c%s %s[]".formatted(columns.size(), parts[0]));
      values.add(value);
      values.add(
          "case g when 4 then '{}' when 5 then null else array[%s, null]::%s[] end"
              .formatted(value, parts[0]));
    }
    columns.add("cells int[][]");
    values.add("(array['{{1,2}}', '{{1},{2}}', '{}'])[g]::int[]");
    try (PostgresServer server = PostgresServer.start(18, "timezone = 'Asia/Kathmandu'")) {
      Database database = server.newDatabase();
      database.execute(
          """
          create extension hstore; create extension vector; create extension citext;
          create type mood as enum ('low', 'very "high"'); create type pair as (a text, b int);
          create domain price as numeric(8,2); create domain prices as price[];
          create domain stamp as timestamptz; create domain code as char(3)
          """,
          "create table t (" + String.join(", ", columns) + ")",
          "insert into t select " + String.join(", ", values) + " from generate_series(1, 5) g");
      assertAgreement(database);
    }
  }

  @Test
  void textIsDigestedInLatin1ButNotWhereItMayHaveNoUnicodeForm(PostgresServer server) {
    for (String encoding : List.of("LATIN1", "WIN1252")) {
      String name = "digest_" + encoding.toLowerCase(Locale.ROOT);
      server
          .database("postgres")
          .execute(
              "create database %s encoding '%s' locale 'C' template template0"
                  .formatted(name, encoding));
      server
          .database(name)
          .execute(
              "create table t (id int primary key, v text[]); insert into t values (1, '{Åÿ}'), (2, '{a}'), (3, '{}')");
    }
    assertAgreement(server.database("digest_latin1"));
    try (TestTables tables = new TestTables(server.database("digest_win1252"))) {
      assertThat(tables.sliceReader().digester(List.of(1))).isEmpty();
    }
  }

  private static void assertAgreement(Database database) {
    try (TestTables tables = new TestTables(database);
        SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      SourceTable table =
          scan.chooseTypes(new SourceSnapshot.ScanTarget(null, Set.of(), false, false))
              .orElseThrow();
      List<List<Object>> rows = TestTables.rows(scan);
      SliceReader reader = tables.sliceReader(table);
      assertThat(SliceReaderIT.read(reader, Slice.all())).containsExactlyInAnyOrderElementsOf(rows);
      for (Column column : table.shape().columns()) {
        Digester digester = reader.digester(List.of(column.id())).orElseThrow();
        List<Long> hashes =
            rows.stream()
                .map(row -> digester.hash(new Object[] {row.get(column.id() - 1)}))
                .toList();
        assertThat(hashes.subList(0, 3)).as("%s", column).doesNotHaveDuplicates();
        assertThat(digester.digests(List.of(Slice.all())).get(0).sum())
            .as("%s", column)
            .isEqualTo(hashes.stream().mapToLong(hash -> hash).sum());
      }
      Digester whole =
          reader.digester(table.shape().columns().stream().map(Column::id).toList()).orElseThrow();
      assertThat(whole.digests(List.of(Slice.all(), Slice.none())))
          .extracting(SliceReader.Digest::sum)
          .containsExactly(rows.stream().mapToLong(row -> whole.hash(row.toArray())).sum(), 0L);
    }
  }
}
