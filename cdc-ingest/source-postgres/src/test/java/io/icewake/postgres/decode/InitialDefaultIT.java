package io.icewake.postgres.decode;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(ints = {14, 18})
class InitialDefaultIT extends MirroredTable {
  private static final String PLAIN =
      """
      create type mood as enum ('low', 'high'); create domain code as varchar(5);
      create type pair as (m mood, n int); create table other (n int);
      create table t (id int primary key, v text); insert into t values (1, 'a');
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

  @Test
  void oldRowsGetADefaultOfAnyTypeAsACopyWouldReadIt() throws SQLException {
    given(PLAIN);
    List<String> declarations =
        List.of(
            "boolean not null default false",
            "text default ''",
            "text default 'NULL'",
            "text default ' {\"a\\b\", é} '",
            "text default null",
            "char(4) default 'a'",
            "int[] default '{1,null}'",
            "int[][] default '{{1},{2}}'",
            "text[] default '{}'",
            "mood default 'high'",
            "mood[] default '{low}'",
            "code default 'abc'",
            "pair default '(low,1)'",
            "box default '(1,1),(0,0)'",
            "bytea default '\\x00ff'",
            "float8 default 0.1",
            "money default 1.5",
            "numeric(6,2) default 1.5",
            "numeric default 1e30",
            "numeric default 1e-25",
            "numeric[] default '{1e25}'",
            "numeric default 'NaN'",
            "timestamptz default now()",
            "date default 'infinity'",
            "interval default '1 day'",
            "jsonb default '{\"a\": 1}'");
    for (int i = 0; i < declarations.size(); i++) {
      database.execute("alter table t add c" + i + " " + declarations.get(i));
      if (i % 2 == 0) {
        run("alter table t alter c%s drop default, alter c%1$s drop not null; +".formatted(i));
      }
    }
    assertThat(mirror.catchUp()).isEmpty();
    mirror.assertEqualsSource();
  }

  @Test
  void theDefaultOutlastsARestartWhileTheCatalogIsAheadAndIsNeverStored() throws SQLException {
    given(PLAIN);
    run(
        "+; alter table t add c varchar(9) default 'secret'; alter table t alter c set default 'b'; +");
    run("alter table t rename c to d; alter table t alter d type text");
    assertThat(mirror.follow(1)).isEmpty();
    assertThat(mirror.table().shape().columns()).hasSize(2);
    assertThat(mirror.table().details().toJson()).doesNotContain("secret");
    mirror.restart();
    assertFollowed();
    assertThat(mirror.rows()).contains(List.of(1, "a", "secret"), List.of(3, "new", "b"));
  }

  @Test
  void aDefaultThatIsErasedBeforeTheLogBringsItsColumnNeedsACopy() throws SQLException {
    given(PLAIN);
    run("+; alter table t add c int default 4; +");
    assertThat(mirror.follow(1)).isEmpty();
    mirror.restart();
    run("vacuum full t");
    assertReportedOnce("default");
  }

  @Test
  void aRewriteThatLeavesTheDefaultInTheCatalogNeedsNoCopy() throws SQLException {
    given(PLAIN);
    run("vacuum full t; alter table t add c int default 4");
    assertFollowed();
    run("alter table t add d int default 5; +; truncate t; insert into t values (1)");
    assertFollowed();
  }

  @Test
  void aValueThatCannotBeStoredOrReadWithoutALockNeedsACopy() throws SQLException {
    given(PLAIN);
    run("alter table t add c numeric(5,2) default 'NaN'");
    assertReportedOnce("default");
    run("alter table t add d other[] default '{(1)}'");
    assertReportedOnce("default");
  }

  @Test
  void aPinnedColumnsDefaultHasThePinnedType() throws SQLException {
    given(PLAIN);
    run("alter table t add c numeric default 1.50");
    assertThat(mirror.catchUp()).isEmpty();
    mirror.decoder().pinTypes(Set.of(3));
    assertThat(mirror.decoder().initialDefault(3)).isEqualTo("1.50");
  }

  @Test
  void aTableWithNoKeyFindsItsOldRowsByTheDefault() throws SQLException {
    given(
        "create table t (v text); alter table t replica identity full;"
            + " insert into t values ('a'), ('a'), ('b'), ('c'); create publication pub for table t");
    run(
        "alter table t add c int default 4; delete from t where v = 'b'; update t set c = 5 where v = 'c'");
    assertFollowed();
  }

  @Test
  void onlyThePartitionsThatWereThereTellTheDefault() throws SQLException {
    given(PARTITIONED);
    run(
        """
        create table early partition of t for values from (20) to (30); insert into t values (21);
        alter table t add c int default 4; alter table t alter c set default 5;
        create table late partition of t for values from (30) to (40); insert into t values (31);
        alter table t add d int; vacuum full low;
        create table own (id int primary key, v text); insert into own values (41);
        alter table own add c int default 6, add d int default 7;
        alter table t attach partition own for values from (40) to (50)""");
    assertFollowed();
    assertThat(mirror.rowsRead()).isEqualTo(2);
  }

  @Test
  void partitionsThatWereAllRewrittenOrDisagreeNeedACopy() throws SQLException {
    given(PARTITIONED);
    run("alter table t add c float8 default random()");
    assertReportedOnce("rewritten");
    database.execute(
        "create sequence s; create function next() returns int8 stable language plpgsql"
            + " as 'begin return nextval(''public.s''); end'",
        "alter table t add d int8 default next()");
    assertReportedOnce("default");
  }
}
