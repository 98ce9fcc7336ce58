package io.icewake.postgres.snapshot;

import static io.icewake.postgres.snapshot.TestTables.T;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.slice.SliceConditions;
import io.icewake.source.ScanException;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceSnapshot.Chunk;
import io.icewake.source.SourceTable;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import io.icewake.testing.SharedServer;
import io.icewake.writer.Slice;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(SharedServer.class)
class SliceChunksIT {
  /** Each column's type and values. Those of the first {@link #EXACT} compare as in Iceberg. */
  private static final List<String> COLUMNS =
      """
      int2 | -3, 0, 7, 32767
      bool | true, false
      numeric(6,2) | -1.5, 0, 1.25, 10
      numeric | 1.0, 1.00, 2.5, -7
      date | '-infinity', '0044-03-15 BC', '0001-01-01', '2024-02-29', '9999-12-31', '12000-01-01', 'infinity'
      timestamptz | '-infinity', '0010-01-01 10:00:00.5 BC', '1969-12-31 23:59:59.999999', '2030-01-01 00:00+05', 'infinity'
      timestamp | '2024-01-01 00:00:00.000001', '2024-01-01', '9999-12-31 23:59:59.999999', 'infinity'
      text | '', 'a', 'B', 'it''s ?', '\\"{,}', 'NULL', '日', '🧊', U&'\\FFFC'
      varchar(9) collate "und-x-icu" | 'a', 'B', 'ä', 'Z'
      text collate loose | 'a', 'A', 'b'
      uuid | md5('1'), md5('2'), md5('3')
      bytea | '', '\\x00', '\\x7f', '\\x80', '\\x5c22'
      char(3) | 'a', 'ab', ''
      mood | 'low', 'high'
      float8 | '0', '-0', 'NaN', '1e300'
      interval | '1 day', '24 hours', '1 second'
      citext | 'a', 'A', 'b'
      pair | '(,)', '(1,)', '(1,2)'
      """
          .lines()
          .toList();

  private static final int EXACT = 12;
  private static final int LOOSE = 11;

  private final Database database;

  SliceChunksIT(PostgresServer server) {
    this.database = server.newDatabase();
  }

  @Test
  void aRandomSliceIsReadExactlyWhereTheServerComparesAsIcebergAndElseWithMoreRows() {
    long seed = Long.getLong("seed", 1);
    System.out.println("SliceChunksIT seed " + seed);
    Random random = new Random(seed);
    TestTables.requireIcu(database);
    createTableOfAllTypes(random);
    try (TestTables tables = new TestTables(database);
        SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      List<List<Object>> all = TestTables.rows(scan);
      for (int i = 0; i < 400; i++) {
        boolean exact = i % 2 == 0;
        Slice slice = slice(random, all, exact, 2);
        Predicate<Object[]> test = slice.bind(scan.table().shape());
        List<Object> wanted = ids(all.stream().filter(row -> test.test(row.toArray())).toList());
        List<Object> read = ids(scan.chunks(slice).map(TestTables::rows).orElse(all));
        assertThat(read).as("%s", slice).containsAll(wanted).doesNotHaveDuplicates();
        if (exact) {
          assertThat(read).as("%s", slice).hasSameSizeAs(wanted);
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"t", "all tables in schema public"})
  void thePartitionsOfASliceAreAllThatItsChunksAndTheirBookmarksRead(String granted) {
    String user = database.name();
    database.execute(
        """
        create table t (id int, region text, v text, primary key (id, region)) partition by list (region);
        create table eu partition of t for values in ('eu') partition by range (id);
        create table eu_low partition of eu for values from (minvalue) to (100);
        create table eu_high partition of eu for values from (100) to (50000);
        create table us partition of t for values in ('us', 'ca');
        create table other partition of t default;
        insert into t select g, 'eu', repeat('x', 200) from generate_series(1, 30000) g;
        insert into t values (1, 'us'), (2, 'ca'), (3, 'mx')
        """,
        "create role %1$s login replication password 'pw'; grant select on %2$s to %1$s"
            .formatted(user, granted));
    Slice eu = values(List.of(2), List.of("eu"));
    Slice us = values(List.of(2), List.of("us"), List.of("ca"));
    try (TestTables tables = new TestTables(database.url(user, "pw"), "");
        SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      Slice high =
          new Slice.AllOf(List.of(eu, new Slice.Range(List.of(1), List.of(100), List.of(50000))));
      assertThat(scan.chunks(high).orElseThrow()).hasSize(TestTables.THREADS);
      assertThat(resumed(scan, high)).hasSize(29901);
      assertThat(resumed(scan, us)).containsExactlyInAnyOrder(1, 2);
      assertThat(resumed(scan, new Slice.Not(Slice.anyOf(List.of(eu, us))))).containsExactly(3);
      Slice beyond = new Slice.Range(List.of(1), List.of(50000L), List.of());
      assertThat(resumed(scan, new Slice.AllOf(List.of(eu, beyond)))).doesNotContain(1, 2, 100);
      assertThat(resumed(scan, Slice.none())).isEmpty();
      assertThat(scan.chunks(Slice.all())).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"int", "uuid", "varchar(40)", "citext", "numeric"})
  void keysAreLookedUpInTheirIndex(String type) throws SQLException {
    String value = type.equals("uuid") ? "md5(g::text)" : "g::text";
    database.execute(
        "create extension citext; create table t (a %s, b int, v text, primary key (a, b))"
            .formatted(type),
        "insert into t select %s::%s, g %% 7 from generate_series(1, 5000) g"
            .formatted(value, type));
    try (TestTables tables = new TestTables(database);
        SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      List<List<Object>> some = TestTables.rows(scan).subList(100, 300);
      Slice keys =
          new Slice.Values(
              List.of(1, 2), new HashSet<>(some.stream().map(row -> row.subList(0, 2)).toList()));
      assertThat(TestTables.rows(scan.chunks(keys).orElseThrow()))
          .containsExactlyInAnyOrderElementsOf(some);

      SourceTable table = scan.table();
      String condition = new SliceConditions(tables.connection(), table, Set.of()).covering(keys);
      tables.connection().setAutoCommit(false);
      Queries.execute(tables.connection(), ScanPlan.LOOKUP.sql());
      assertThat(
              Queries.list(
                  tables.connection(),
                  "explain select v from public.t where " + condition,
                  row -> row.getString(1)))
          .anyMatch(line -> line.matches(".*Index Cond: \\(\\(+a\\b.*"))
          .noneMatch(line -> line.contains("Seq Scan"));
    }
  }

  @Test
  void aKeyThatOnlyPartitionsEnforceIsCheckedForTheRowsThatAreRead() {
    database.execute(
        """
        create table t (id int not null, part int) partition by list (part);
        create table a partition of t (primary key (id)) for values in (1);
        create table b partition of t (primary key (id)) for values in (2);
        create table c partition of t (primary key (id)) for values in (3);
        insert into t values (1, 1), (1, 2), (2, 3)
        """);
    try (TestTables tables = new TestTables(database);
        SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      assertThat(resumed(scan, values(List.of(2), List.of(3)))).containsExactly(2);
      for (Runnable read :
          List.<Runnable>of(scan::chunks, () -> scan.chunks(values(List.of(2), List.of(2))))) {
        assertThatThrownBy(read::run)
            .isInstanceOf(ScanException.class)
            .hasMessageContaining("the same id");
      }
    }
  }

  /** A bookmark has no condition, so these are all the rows of the partitions that were chosen. */
  private static List<Object> resumed(SourceSnapshot.Scan scan, Slice slice) {
    List<Chunk> chunks = scan.chunks(slice).orElseThrow();
    List<String> bookmarks = chunks.stream().map(one -> one.bookmark().orElseThrow()).toList();
    return ids(TestTables.rows(scan.resume(bookmarks).orElseThrow()));
  }

  private void createTableOfAllTypes(Random random) {
    List<String> columns = new ArrayList<>(List.of("id int primary key"));
    List<String> values = new ArrayList<>(List.of("g"));
    for (String line : COLUMNS) {
      String[] parts = line.split(" \\| ", -1);
      columns.add("\"c'%s\" %s".formatted(columns.size(), parts[0]));
      values.add(
          "(array[%s]::%s[])[floor(random() * %s)]"
              .formatted(
                  parts[1], parts[0].split(" ", -1)[0], parts[1].split(", ", -1).length + 1));
    }
    database.execute(
        """
        create extension citext; create type mood as enum ('low', 'high'); create type pair as (a int, b int);
        create collation loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)
        """,
        "create table t (" + String.join(", ", columns) + ")",
        "select setseed(%s); insert into t select %s from generate_series(1, 150) g"
            .formatted(random.nextDouble(), String.join(", ", values)));
  }

  private static Slice slice(Random random, List<List<Object>> rows, boolean exact, int depth) {
    int choice = random.nextInt(depth == 0 ? 2 : 5);
    if (choice >= 2) {
      List<Slice> two =
          List.of(slice(random, rows, exact, depth - 1), slice(random, rows, exact, depth - 1));
      return choice == 2
          ? new Slice.Not(two.get(0))
          : choice == 3 ? new Slice.AnyOf(two) : new Slice.AllOf(two);
    }
    List<Integer> ids =
        new ArrayList<>(
            IntStream.rangeClosed(2, 1 + (exact ? EXACT : COLUMNS.size())).boxed().toList());
    if (exact && choice == 0) {
      ids.remove(Integer.valueOf(LOOSE));
    }
    Collections.shuffle(ids, random);
    List<Integer> columns = ids.subList(0, 1 + random.nextInt(3));
    List<List<Object>> tuples = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      List<Object> row = rows.get(random.nextInt(rows.size()));
      tuples.add(columns.stream().map(id -> row.get(id - 1)).toList());
    }
    if (choice == 0) {
      return new Slice.Values(columns, new HashSet<>(tuples));
    }
    tuples.replaceAll(
        tuple -> tuple.stream().takeWhile(Objects::nonNull).limit(random.nextInt(5)).toList());
    return new Slice.Range(columns, tuples.get(0), tuples.get(1));
  }

  @SafeVarargs
  private static Slice values(List<Integer> columns, List<Object>... tuples) {
    Set<List<Object>> all = new HashSet<>();
    for (List<Object> tuple : tuples) {
      all.add(tuple);
    }
    return new Slice.Values(columns, all);
  }

  private static List<Object> ids(List<List<Object>> rows) {
    return rows.stream().map(row -> row.get(0)).toList();
  }
}
