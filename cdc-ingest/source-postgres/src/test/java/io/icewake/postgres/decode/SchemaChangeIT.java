package io.icewake.postgres.decode;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.postgres.wal.RelationMessage;
import io.icewake.source.LogEvent;
import io.icewake.source.SourceTable;
import java.sql.SQLException;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(ints = {14, 18})
class SchemaChangeIT extends MirroredTable {
  private static final String PLAIN =
      """
      create type mood as enum ('low', 'high'); create type pair as (m mood, n int);
      create table t (id int primary key, a varchar(9), b varchar(9), n numeric(6,2), p pair[]);
      insert into t values (1, 'a', 'b', 1.5, '{"(low,1)"}');
      create publication pub for table t
      """;

  private static final String KEYLESS =
      """
      create type mood as enum ('low', 'high');
      create table t (v text, m mood); alter table t replica identity full;
      insert into t values ('a', 'low');
      create publication pub for table t
      """;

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
        "+; alter table t add c int default 4; +",
        "alter table t add c int default 4; alter table t alter c drop default",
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
          """)
  void reportsASilentChangeOnce(String cause, String script) throws SQLException {
    given(PLAIN);
    run(script);
    assertReportedOnce(cause);
  }

  @ParameterizedTest
  @ValueSource(strings = {"rename to u", "set schema other"})
  void keepsItsNameAndItsKeySettingThroughARename(String clause) throws SQLException {
    given(
        "create schema other; create table t (id int primary key, v text not null unique);"
            + " alter table t replica identity full; create publication pub for table t",
        "tables: {public.t: {key: [v]}}");
    SourceTable before = mirror.table();
    String renamed = clause.startsWith("rename") ? "u" : "other.t";
    run("insert into t values (1, 'a'); alter table t " + clause);
    run("insert into %1$s values (2, 'b'); update %1$s set id = 3 where id = 1".formatted(renamed));
    assertThat(mirror.catchUp()).isEmpty();
    assertThat(mirror.table()).isEqualTo(before);
    assertThat(mirror.rows()).containsExactlyInAnyOrder(List.of(3, "a"), List.of(2, "b"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "; insert into other.t values (1); alter table other.t set schema public"})
  void reportsAMoveOutOfAPublishedSchema(String more) throws SQLException {
    // PostgreSQL 14 publishes no schemas, so there the table leaves by name.
    given(
        "create schema other; create table t (id int primary key); create publication pub for "
            + (major == 14 ? "table t" : "tables in schema public"));
    run("alter table t rename to u; alter table u rename to t");
    assertFollowed();
    run(
        (major == 14 ? "alter publication pub drop table t;" : "")
            + "alter table t set schema other"
            + more);
    assertThat(mirror.catchUp()).singleElement().asString().contains("publication");
  }

  @Test
  void tellsARebuiltKeyIndexFromAReplacedOne() throws SQLException {
    given(PLAIN + "; alter table t replica identity full");
    run("reindex index concurrently t_pkey; +");
    assertFollowed();
    run("alter table t drop constraint t_pkey; alter table t add primary key (id)");
    assertReportedOnce("index of its key");
  }

  @Test
  void tellsAVacuumFromAChangeOfTypeByTheColumnsDefault() throws SQLException {
    given(
        "create table t (id int primary key); insert into t values (1); create publication pub for table t");
    run("alter table t add c int default 4");
    assertFollowed();
    run("alter table t alter c set not null; vacuum full t");
    assertFollowed();
    run("alter table t alter c type int using c + 1; vacuum full t");
    assertReportedOnce("altered");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void followsAFrameworksMigrations(boolean keepingUp) throws SQLException {
    given(
        """
        create table owners (id bigserial primary key); insert into owners values (1);
        create table t (id bigserial primary key, name varchar(50) default 'n', owner_id bigint default 1);
        insert into t default values; create publication pub for table t
        """);
    for (String migration :
        List.of(
            "alter table t add active boolean default true not null; alter table t alter active drop default; alter table t alter active set default false",
            "alter table t add created_at timestamptz default now() not null, add meta jsonb default '{}'",
            "alter table t add note text",
            "update t set note = ''; alter table t alter note set not null, alter note set default ''",
            "create index concurrently t_name on t (name)",
            "alter table t add constraint owned foreign key (owner_id) references owners not valid",
            "alter table t validate constraint owned",
            "alter table t rename name to title; alter index t_name rename to t_title",
            "alter table t alter title type varchar(200)",
            "alter table t add constraint titled check (title <> '')",
            "alter table t rename to u; insert into u default values",
            "alter table u rename to t",
            "alter table t drop owner_id")) {
      database.execute(migration);
      if (!migration.contains("rename to u")) {
        database.execute("insert into t default values");
        if (keepingUp) {
          assertFollowed();
        }
      }
    }
    assertFollowed();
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
      return "alter table t add " + fresh + type + (random.nextInt(3) == 0 ? " default 7" : "");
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
