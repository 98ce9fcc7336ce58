package io.icewake.postgres.decode;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.postgres.wal.RelationMessage;
import io.icewake.source.LogEvent;
import io.icewake.source.SourceTable;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(ints = {14, 18})
class SchemaChangeIT {
  private static final String PLAIN =
      """
      create type mood as enum ('low', 'high'); create type pair as (m mood, n int);
      create table t (id int primary key, a varchar(9), b varchar(9), n numeric(6,2), p pair[]);
      insert into t values (1, 'a', 'b', 1.5, '{"(low,1)"}');
      create publication pub for table t
      """;
  private static final String PARTITIONED =
      """
      create table t (id int primary key, v text) partition by range (id);
      create table low partition of t for values from (0) to (10);
      create table high partition of t for values from (10) to (20);
      insert into t values (1, 'a'), (11, 'b');
      create publication pub for table t with (publish_via_partition_root)
      """;

  private static final String KEYLESS =
      """
      create type mood as enum ('low', 'high');
      create table t (v text, m mood); alter table t replica identity full;
      insert into t values ('a', 'low');
      create publication pub for table t
      """;

  private static PostgresServer server;
  @Parameter int major;
  private Database database;
  private MemoryMirror mirror;

  @BeforeParameterizedClassInvocation
  static void start(int major) {
    server = PostgresServer.start(major);
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    if (server != null) {
      server.close();
    }
  }

  @AfterEach
  void disconnect() {
    if (mirror != null) {
      mirror.close();
    }
  }

  private void given(String sql) throws SQLException {
    database = server.newDatabase();
    database.execute(sql);
    mirror = new MemoryMirror(database);
  }

  /** Runs each statement in a transaction of its own; + stands for a new row. */
  private void run(String script) {
    String insert = "insert into t select (select max(id) + 1 from t), 'new'";
    database.execute(script.replace("+", insert).split(";"));
  }

  private void assertFollowed() throws SQLException {
    assertThat(mirror.catchUp()).isEmpty();
    mirror.assertEqualsSource();
    assertThat(mirror.table()).isEqualTo(mirror.survey());
  }

  private void assertReportedOnce(String cause) throws SQLException {
    assertThat(mirror.catchUp()).singleElement().asString().contains(cause);
    mirror.restart();
    assertThat(mirror.catchUp()).isEmpty();
    assertThat(mirror.table()).isEqualTo(mirror.survey());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "+; alter table t add c int; +; update t set c = id",
        "alter table t add c int; alter table t alter c set default 4; +",
        "alter table t add c int",
        "+; alter table t rename a to x; +; alter table t rename x to y; +",
        "+; alter table t rename a to x; alter table t rename b to a; alter table t rename x to b; +",
        "+; alter table t drop b; +",
        "+; alter table t drop b; +; alter table t drop n; +",
        "+; alter table t drop b; +; alter table t add b varchar(9); update t set b = 'again'",
        "+; alter table t add c varchar(9); update t set c = b; alter table t drop b;"
            + " alter table t rename c to b; +",
        "+; alter table t add c int; +; alter table t drop c; +",
        "alter table t alter a type varchar(20); +; alter table t alter a type text; +",
        "alter table t alter n type numeric(8,2); +; alter table t alter n type numeric(30,2)",
        "+; truncate t; insert into t values (7)",
        "+; vacuum full t; analyze t; +",
        "alter table t rename a to x; vacuum full t; +",
        "reindex table concurrently t; +",
        "alter publication pub set (publish = 'insert'); +",
        "alter type mood add value 'mid' before 'high'; alter type pair rename attribute n to k; +",
        "alter table t add m mood[]; alter type mood add value 'new'; update t set m = '{new,null}'"
      })
  void followsWithNoNewCopy(String script) throws SQLException {
    given(PLAIN);
    run(script);
    assertFollowed();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          default      | +; alter table t add c int default 4; +
          default      | alter table t add c int default 4; alter table t alter c drop default
          rewritten    | alter table t add c int default 4; vacuum full t
          rewritten    | +; alter table t add c float8 default random(); +
          rewritten    | alter table t alter a type varchar(9) using upper(a)
          type         | +; alter table t alter id type bigint; +
          type         | +; alter table t alter n type numeric; +
          type         | alter table t alter n type numeric(8,3)
          key          | +; alter table t replica identity full; +
          key          | +; alter table t drop constraint t_pkey, add primary key (a, id); +
          enum         | alter type mood rename value 'low' to 'down'
          composite    | alter type pair add attribute z int
          publication  | alter publication pub drop table t; +; alter publication pub add table t
          enum         | alter table t add m mood; alter type mood add value 'new'; update t set m = 'new'; alter type mood rename value 'new' to 'old'
          enum         | create type size as enum ('s'); alter table t add s size[]; update t set s = '{s}'; alter type size rename value 's' to 'm'
          renamed      | +; alter table t rename to u; insert into u values (9)
          """)
  void reportsASilentChangeOnce(String cause, String script) throws SQLException {
    given(PLAIN);
    run(script);
    assertReportedOnce(cause);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "create table top partition of t for values from (20) to (30); insert into t values (21)",
        "create table top partition of t for values from (20) to (30) partition by hash (id);"
            + " create table sub partition of top for values with (modulus 1, remainder 0);"
            + " insert into t values (21)",
        "update t set id = 15 where id = 1; delete from low; alter table t add c int; +"
      })
  void followsPartitions(String script) throws SQLException {
    given(PARTITIONED);
    run(script);
    assertFollowed();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          detached  | alter table t detach partition low
          detached  | alter table t detach partition low concurrently
          dropped   | drop table low
          truncated | truncate low
          default   | alter table t add c int default 4
          detached  | alter table t detach partition low; delete from low; alter table t attach partition low for values from (0) to (10)
          """)
  void reportsAChangeOfPartitions(String cause, String script) throws SQLException {
    given(PARTITIONED);
    run(script);
    assertReportedOnce(cause);
  }

  @Test
  void reportsAPartitionThatWasCreatedFilledAndAttachedInOneTransaction() throws SQLException {
    given(PARTITIONED);
    database.execute(
        "create table top (like t); insert into top values (21);"
            + " alter table t attach partition top for values from (20) to (30)");
    assertReportedOnce("attached");
  }

  @Test
  void doubtsALastColumnThatWasDroppedAndAddedAgain() throws SQLException {
    given("create table t (id int primary key, v text); create publication pub for table t");
    database.execute("insert into t values (1, 'old')", "alter table t drop v, add v text");
    assertReportedOnce("doubt");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "alter table t add c int default 4; delete from t; alter table t drop c",
        "alter table t alter v type text using upper(v); delete from t; alter table t drop v"
      })
  void reportsAChangedAndDroppedColumnOfATableWithNoKey(String script) throws SQLException {
    given(KEYLESS);
    run(script);
    assertReportedOnce("no key");
  }

  @Test
  void keepsATableWithoutAKeyUntilItsNextCopyAndReportsTheLossOfThatKey() throws SQLException {
    given(KEYLESS);
    run("alter table t alter v set not null; create unique index i on t (v); update t set v = 'b'");
    assertThat(mirror.catchUp()).isEmpty();
    assertThat(mirror.table().shape().key()).isEmpty();

    mirror.copyAgain();
    assertThat(mirror.table().shape().key()).containsExactly(0);
    run("drop index i; insert into t values ('b')");
    assertThat(mirror.follow()).singleElement().asString().contains("key");
  }

  @Test
  void reportsARenamedLabelThatOnlyAnOldRowHas() throws SQLException {
    given(KEYLESS);
    PgOutputRow delete =
        new PgOutputRow(
            mirror.table().id(),
            0,
            new RelationMessage(mirror.table().name(), 'f', List.of(), null),
            LogEvent.Operation.DELETE,
            new Object[] {"a", "down"},
            null,
            0);
    run("alter type mood rename value 'low' to 'down'");
    assertThat(mirror.inspect(delete)).get().asString().contains("enum");
  }

  @Test
  void reportsATableThatWasUnloggedForATime() throws SQLException {
    given("create table t (id int primary key, v text); create publication pub for all tables");
    run("truncate t; insert into t values (1)");
    assertFollowed();
    run("alter table t set unlogged; +; alter table t set logged");
    assertReportedOnce("unlogged");
  }

  @Test
  void reportsATableThatWasAPartitionForATime() throws SQLException {
    given(PLAIN);
    run(
        "create table root (like t) partition by list (id); alter table root attach partition t default;"
            + " alter table root detach partition t");
    assertReportedOnce("partition");
  }

  @Test
  void reportsAKeyThatWasGoneForATime() throws SQLException {
    given(PLAIN);
    run("alter table t drop constraint t_pkey; +; alter table t add primary key (id)");
    assertThat(mirror.follow()).singleElement().asString().contains("key");
  }

  @Test
  void ignoresASurveyThatTheLogHasOvertaken() throws SQLException {
    given(PLAIN);
    SourceTable stale = mirror.survey();
    run("alter table t add c int; update t set c = 1");
    assertThat(mirror.follow()).isEmpty();
    SourceTable followed = mirror.table();
    assertThat(mirror.reconcile(stale)).isEmpty();
    assertThat(mirror.table()).isSameAs(followed);
    mirror.assertEqualsSource();
  }

  @Test
  void keepsTheSameInstanceWhileNothingChanges() throws SQLException {
    given(PLAIN);
    SourceTable first = mirror.table();
    run("+; vacuum freeze analyze; +; create index on t (a); +");
    assertFollowed();
    assertThat(mirror.table()).isSameAs(first);
  }

  @Test
  void randomChangesAreFollowedExactlyOrReported() throws SQLException {
    long seed = Long.getLong("seed", major);
    System.out.println("SchemaChangeIT seed " + seed);
    Random random = new Random(seed);
    given("create table t (id int primary key, v text); create publication pub for table t");
    int followed = 0;
    for (int round = 0; round < 80; round++) {
      for (int step = random.nextInt(5); step >= 0; step--) {
        database.execute(randomChange(random));
        if (random.nextInt(3) > 0) {
          database.execute(randomRow(random));
        }
      }
      if (mirror.catchUp().isEmpty()) {
        mirror.assertEqualsSource();
        mirror.restart();
        followed++;
      } else {
        mirror.copyAgain();
      }
    }
    assertThat(followed).as("rounds with no new copy").isGreaterThan(20);
  }

  private List<String> columns() {
    return database
        .query(
            "select attname from pg_attribute where attrelid = 't'::regclass and attnum > 1"
                + " and not attisdropped order by attnum")
        .stream()
        .map(row -> row.get(0))
        .toList();
  }

  private String randomChange(Random random) {
    List<String> used = columns();
    List<String> free =
        Stream.of("v", "w", "x", "y", "z").filter(name -> !used.contains(name)).toList();
    String fresh = free.get(random.nextInt(free.size()));
    String type = random.nextBoolean() ? " text" : " int";
    if (used.isEmpty() || (free.size() > 1 && random.nextInt(3) == 0)) {
      return "alter table t add " + fresh + type + (random.nextInt(8) == 0 ? " default 7" : "");
    }
    String column = used.get(random.nextInt(used.size()));
    return switch (random.nextInt(16)) {
      case 0 ->
          "alter table t alter "
              + column
              + " drop default, alter "
              + column
              + " type"
              + type
              + " using id";
      case 1 -> "vacuum full t";
      case 2 -> "truncate t";
      case 3, 4, 5, 6, 7 -> "alter table t drop " + column;
      default -> "alter table t rename " + column + " to " + fresh;
    };
  }

  private String randomRow(Random random) {
    int id = random.nextInt(20);
    String values =
        columns().stream().map(column -> ", " + random.nextInt(1000)).collect(Collectors.joining());
    return "delete from t where id = " + id + "; insert into t values (" + id + values + ")";
  }
}
