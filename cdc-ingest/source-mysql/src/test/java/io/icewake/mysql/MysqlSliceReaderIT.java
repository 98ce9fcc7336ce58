package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.source.RejectedValue;
import io.icewake.source.ScanException;
import io.icewake.source.SliceReader;
import io.icewake.source.SliceReader.Digest;
import io.icewake.source.SliceReader.Digester;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class MysqlSliceReaderIT {
  private static final long SEED = Long.getLong("seed", 18);
  private static final List<Integer> KEY = List.of(1, 2);

  @ParameterizedTest
  @EnumSource
  void theServerAndJavaAgreeOnTheDigestOfEveryType(Flavour flavour) throws IOException {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    byte[] samples = getClass().getResourceAsStream("/recorded/types.sql").readAllBytes();
    database.execute(
        new String(samples, StandardCharsets.UTF_8),
        "set sql_mode = 'ALLOW_INVALID_DATES'",
        """
        create table more (z int(6) zerofill, d decimal(8,2) zerofill, f float(7,2), b bit(64), g geometry,
          j text charset sjis, k char(4) charset koi8r, u text charset utf32, t date, e enum('é', '🧊'),
          m longblob, x %s, y %s)"""
            .formatted(
                flavour == Flavour.MARIADB ? "uuid" : "json",
                flavour == Flavour.MARIADB
                    ? "inet6"
                    : flavour == Flavour.MYSQL ? "vector(2)" : "int"),
        "insert into more (t) values ('2024-02-30'), ('0001-01-01')",
        "insert into more values (7, 1.5, 0.1, ~0, point(1, 2), '日本', 'да', 'N', '1582-10-10', 2, repeat('x', 99999), %s)"
            .formatted(
                switch (flavour) {
                  case MARIADB -> "uuid(), '::ffff:1.2.3.4'";
                  case MYSQL -> "'[1e100, \"🧊\"]', to_vector('[1.5, -0.1]')";
                  case MYSQL_8 -> "'null', 1";
                }),
        "create table floats (d double, f float)",
        "insert into floats values " + floats());
    try (Source source = Follower.source(database.url())) {
      SoftAssertions softly = new SoftAssertions();
      for (String name : List.of("numbers", "times", "strings", "documents", "more", "floats")) {
        SourceTable table = describe(source, database, name);
        SliceReader reader = source.sliceReader(table).orElseThrow();
        List<Object[]> rows = read(reader, Slice.all());
        List<Integer> ids = table.shape().columns().stream().map(Column::id).toList();
        assertThat(rows).isNotEmpty();
        for (Column column : table.shape().columns()) {
          Digester one = reader.digester(List.of(column.id())).orElseThrow();
          softly
              .assertThat(one.digests(List.of(Slice.all())).get(0).sum())
              .as("%s.%s with the seed %s", name, column.name(), SEED)
              .isEqualTo(
                  rows.stream()
                      .mapToLong(row -> one.hash(new Object[] {row[column.id() - 1]}))
                      .sum());
        }
        Digester all = reader.digester(ids).orElseThrow();
        Digest digest = all.digests(List.of(Slice.all())).get(0);
        softly.assertThat(digest.sum()).isEqualTo(rows.stream().mapToLong(all::hash).sum());
        softly.assertThat(digest.rows()).isEqualTo(rows.size());
      }
      softly.assertAll();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aDigestTellsApartRowsThatDifferOnlySlightly(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "create table t (id int primary key, a varchar(9), b varchar(9), d double)",
        """
        insert into t values (1, 'a', 'b', 1), (2, 'A', 'b', 1), (3, 'a ', 'b', 1), (4, 'a,1:b', '', 1),
          (5, null, 'b', 1), (6, 'N', 'b', 1), (7, '', 'b', 1), (8, 'a', 'b', 1.0000000000000002), (9, '', 'ab', 1)""");
    try (Source source = Follower.source(database.url())) {
      SliceReader reader = source.sliceReader(describe(source, database, "t")).orElseThrow();
      List<Slice> rows =
          IntStream.rangeClosed(1, 9)
              .<Slice>mapToObj(id -> new Slice.Range(List.of(1), List.of(id), List.of(id + 1)))
              .toList();

      assertThat(reader.digester(List.of(2, 3, 4)).orElseThrow().digests(rows))
          .allMatch(digest -> digest.rows() == 1 && digest.bytes() > 0)
          .extracting(Digest::sum)
          .doesNotHaveDuplicates();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL_8", "MARIADB"})
  void keysAreWalkedAndSlicesLoseNoRowWhateverTheKey(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    Random random = new Random(SEED);
    SoftAssertions softly = new SoftAssertions();
    try (Source source = Follower.source(database.url())) {
      SampleKeys.of(database)
          .forEach(
              (type, value) -> {
                SampleKeys.create(database, type, value, 120, 0);
                SourceTable table = describe(source, database, "t");
                SliceReader reader = source.sliceReader(table).orElseThrow();
                List<Object[]> rows = read(reader, Slice.all());
                List<List<Object>> keys = reader.keysAfter(List.of(), 1, 999).orElse(List.of());
                softly.assertThat(keys).as(type).hasSize(120).doesNotHaveDuplicates();
                softly
                    .assertThat(reader.keysAfter(keys.get(2), 4, 99).orElseThrow())
                    .as(type)
                    .isEqualTo(IntStream.range(1, 30).mapToObj(i -> keys.get(2 + 4 * i)).toList());
                boolean exact = reader.ordersKeyAsIceberg();
                Set<List<Object>> some = new HashSet<>(keys.subList(30, 90));
                softly.assertThat(read(reader, new Slice.Values(KEY, some))).as(type).hasSize(60);
                for (int i = 0; i < Integer.getInteger("slices", 6); i++) {
                  Slice slice = randomSlice(random, rows, KEY, 2, false);
                  check(softly, reader, table, rows, slice, exact, type);
                }
              });
    }
    softly.assertAll();
  }

  @ParameterizedTest
  @EnumSource
  void slicesLoseNoRowToNullsBadDatesOrBoundsOutsideTheType(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "set sql_mode = 'ALLOW_INVALID_DATES'",
        """
        create table t (a tinyint unsigned, n int primary key, d date, s timestamp null, m datetime,
          c varchar(3), f float, y year, b varbinary(2))""",
        """
        insert into t select nullif(n % 5, 4), n, elt(1 + n % 6, '2024-01-31', '2024-02-30', '0000-00-00', '2024-03-01', '2024-00-01'),
          elt(1 + n % 4, '0000-00-00', '2024-01-01', '1971-01-01'), elt(1 + n % 7, '2024-01-01', '9999-12-31', '2024-02-31'),
          elt(1 + n % 9, 'a', 'A', 'a ', 'b'), nullif(n % 3, 0) / 10, elt(1 + n % 4, '0000', 1999, 2001), elt(1 + n % 4, '', x'00', x'ff')
        from\s"""
            + SampleKeys.numbers(60));
    Random random = new Random(SEED);
    SoftAssertions softly = new SoftAssertions();
    try (Source source = Follower.source(database.url())) {
      SourceTable table = describe(source, database, "t");
      SliceReader reader = source.sliceReader(table).orElseThrow();
      List<Object[]> rows = read(reader, Slice.all());
      for (int i = 0; i < 20 * Integer.getInteger("slices", 6); i++) {
        List<Integer> columns = random.ints(1, 10).distinct().limit(2).boxed().toList();
        check(softly, reader, table, rows, randomSlice(random, rows, columns, 2, true), false, "");
      }
    }
    softly.assertAll();
  }

  @ParameterizedTest
  @EnumSource
  void rangesAndListsOfACompositeKeyReadOnlyTheirRows(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "create table t (a int, b int, c varchar(9) charset latin1, primary key (a, b))",
        "insert into t select n % 2, n, n from " + SampleKeys.numbers(20_000),
        "create table u (primary key (a, c)) select * from t",
        "analyze table t, u");
    try (Source source = Follower.source(database.url())) {
      SliceReader ranges = source.sliceReader(describe(source, database, "t")).orElseThrow();
      SliceReader lists = source.sliceReader(describe(source, database, "u")).orElseThrow();
      long before = SampleKeys.rowsRead(database);

      List<List<Object>> bounds = ranges.keysAfter(List.of(0, 19_900), 40, 3).orElseThrow();
      List<Slice> slices =
          List.of(
              new Slice.Range(KEY, bounds.get(0), bounds.get(1)),
              new Slice.Range(KEY, bounds.get(1), bounds.get(2)),
              new Slice.Range(KEY, List.of(1, 19_001), List.of(1, 19_081)));
      Set<List<Object>> keys = Set.copyOf(lists.keysAfter(List.of(1, "8"), 1, 200).orElseThrow());

      assertThat(ranges.ordersKeyAsIceberg()).isTrue();
      assertThat(lists.ordersKeyAsIceberg()).isFalse();
      assertThat(ranges.digester(KEY).orElseThrow().digests(slices))
          .extracting(Digest::rows)
          .containsExactly(40L, 40L, 40L);
      assertThat(read(ranges, Slice.anyOf(slices))).hasSize(120);
      assertThat(read(lists, new Slice.Values(List.of(1, 3), keys))).hasSize(200);
      assertThat(SampleKeys.rowsRead(database) - before).isLessThan(6000);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aKeyThatCannotBeWalkedIsSaidToBeSo(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "create table prefixed (k blob, primary key (k(9))); create table floating (k double primary key)",
        "create table ambiguous (k varchar(9) charset cp932 primary key); create table keyless (k int)",
        "create table padded (k %s primary key)"
            .formatted(
                flavour == Flavour.MARIADB ? "char(9) collate utf8mb4_nopad_bin" : "set('a')"),
        "create table falling (k int, primary key (k desc)) ; insert into falling values (1), (2), (3)",
        "create table plain (k int primary key) engine MyISAM; insert into plain values (1), (2), (3)");
    try (Source source = Follower.source(database.url())) {
      for (String name : List.of("prefixed", "floating", "ambiguous", "keyless", "padded")) {
        SliceReader reader = source.sliceReader(describe(source, database, name)).orElseThrow();
        assertThat(reader.ordersKeyAsIceberg()).as(name).isFalse();
        assertThat(reader.keysAfter(List.of(), 1, 1)).as(name).isEmpty();
      }
      SliceReader falling = source.sliceReader(describe(source, database, "falling")).orElseThrow();
      assertThat(falling.ordersKeyAsIceberg()).isFalse();
      assertThat(falling.keysAfter(List.of(3), 1, 9)).contains(List.of(List.of(2), List.of(1)));
      SliceReader plain = source.sliceReader(describe(source, database, "plain")).orElseThrow();
      assertThat(plain.keysAfter(List.of(), 2, 9)).contains(List.of(List.of(2)));
      assertThat(plain.digester(List.of(1)).orElseThrow().digests(List.of(Slice.all())))
          .extracting(Digest::rows)
          .containsExactly(3L);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aTableThatIsLockedChangedOrDeniedIsRefusedForNow(Flavour flavour) throws SQLException {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (id int primary key, v int); insert into t values (1, 1)");
    String account = database.name() + "@'127.0.0.1'";
    try (Source source = Follower.source(database.urlOfReader("lock tables"));
        Connection other = database.connect()) {
      SliceReader reader = source.sliceReader(describe(source, database, "t")).orElseThrow();
      List<List<String>> troubles =
          List.of(
              List.of("lock tables t write", "unlock tables"),
              List.of("alter table t modify v text", "alter table t modify v int"),
              List.of("rename table t to u", "rename table u to t"),
              List.of(
                  "revoke select on %s.* from %s".formatted(database.name(), account),
                  "grant select on %s.* to %s".formatted(database.name(), account)));
      for (List<String> trouble : troubles) {
        MysqlDatabase.execute(other, trouble.get(0));
        // A session keeps the privileges on a database that it began with.
        String sessions =
            "select id from information_schema.processlist where user = '%s' order by id desc limit 1";
        if (trouble.get(0).startsWith("revoke")) {
          database.execute("kill " + database.value(sessions.formatted(database.name())));
        }
        assertThatThrownBy(() -> read(reader, Slice.all()))
            .isInstanceOfSatisfying(ScanException.class, e -> assertThat(e.isTemporary()).isTrue());
        MysqlDatabase.execute(other, trouble.get(1));
        assertThat(read(reader, Slice.all())).hasSize(1);
      }
    }
  }

  static SourceTable describe(Source source, MysqlDatabase database, String name) {
    try (SourceSnapshot snapshot = source.openSnapshot();
        SourceSnapshot.Scan scan = snapshot.scan(new TableName(database.name(), name))) {
      return scan.table();
    }
  }

  /** With a null for each rejected value, as in the mirror. */
  static List<Object[]> read(SliceReader reader, Slice slice) {
    List<Object[]> rows = new ArrayList<>();
    reader.read(
        slice,
        row ->
            rows.add(
                Stream.of(row).map(one -> one instanceof RejectedValue ? null : one).toArray()));
    return rows;
  }

  private static void check(
      SoftAssertions softly,
      SliceReader reader,
      SourceTable table,
      List<Object[]> rows,
      Slice slice,
      boolean exact,
      String type) {
    Set<Object> wanted =
        rows.stream()
            .filter(slice.bind(table.shape()))
            .map(row -> row[1])
            .collect(Collectors.toSet());
    Set<Object> got = read(reader, slice).stream().map(row -> row[1]).collect(Collectors.toSet());
    softly
        .assertThat(exact ? got.equals(wanted) : got.containsAll(wanted))
        .as("%s %s gives %s for %s with the seed %s", type, slice, got, wanted, SEED)
        .isTrue();
  }

  private static Slice randomSlice(
      Random random, List<Object[]> rows, List<Integer> columns, int depth, boolean stray) {
    List<List<Object>> tuples = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      Object[] row = rows.get(random.nextInt(rows.size()));
      tuples.add(
          Arrays.asList(
              columns.stream()
                  .map(
                      id ->
                          stray && random.nextInt(3) == 0
                              ? stray(random, row[id - 1])
                              : row[id - 1])
                  .toArray()));
    }
    return switch (random.nextInt(depth == 0 ? 3 : 7)) {
      case 0, 1 ->
          new Slice.Range(columns, bound(random, tuples.get(0)), bound(random, tuples.get(1)));
      case 2 -> {
        int width = 1 + random.nextInt(2);
        yield new Slice.Values(
            columns.subList(0, width),
            tuples.stream().map(tuple -> tuple.subList(0, width)).collect(Collectors.toSet()));
      }
      case 3, 4 -> new Slice.Not(randomSlice(random, rows, columns, depth - 1, stray));
      default -> {
        List<Slice> both =
            Stream.generate(() -> randomSlice(random, rows, columns, depth - 1, stray))
                .limit(2)
                .toList();
        yield random.nextBoolean() ? new Slice.AnyOf(both) : new Slice.AllOf(both);
      }
    };
  }

  private static List<Object> bound(Random random, List<Object> tuple) {
    return tuple.stream().limit(random.nextInt(4)).takeWhile(value -> value != null).toList();
  }

  /** A value of the same Iceberg type that the column may be unable to hold. */
  private static Object stray(Random random, Object value) {
    if (value instanceof Integer number) {
      return List.of(number + 1, -1, 50, 300, 9_999_999).get(random.nextInt(5));
    }
    if (value instanceof Long micros) {
      return List.of(micros + 1, micros - 1, 0L, -micros, 2 * micros).get(random.nextInt(5));
    }
    return value instanceof ByteBuffer ? ByteBuffer.allocate(random.nextInt(4)) : value;
  }

  private static String floats() {
    Random random = new Random(SEED);
    List<Double> numbers = new ArrayList<>(List.of(0.0, Double.MAX_VALUE, Double.MIN_VALUE, 2e23));
    for (int exponent = -1074; exponent < 1024; exponent += 1 + random.nextInt(9)) {
      double power = Math.scalb(1.0, exponent);
      numbers.addAll(
          List.of(
              power, Math.nextDown(power), -Math.nextUp(power), power * (1 + random.nextDouble())));
    }
    return numbers.stream()
        .map(
            number ->
                "(%s, %s)"
                    .formatted(
                        exponential(number),
                        exponential(Math.abs(number) < 1e38 ? number : 1 / number)))
        .collect(Collectors.joining(", "));
  }

  private static String exponential(double number) {
    BigDecimal decimal = BigDecimal.valueOf(number);
    return decimal.unscaledValue() + "e" + -decimal.scale();
  }
}
