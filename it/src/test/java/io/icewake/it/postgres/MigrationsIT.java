package io.icewake.it.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import io.icewake.testing.TcpProxy;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What applications and administrators do to their tables while the daemon runs. */
class MigrationsIT {
  /** A schema, its tables, and what is done to them. Each statement is a transaction. */
  private static final String RARE =
      """
      deferred | create table t (id int primary key deferrable, v text); ROWS;
        alter table t replica identity full | update t set id = 10 - id; update t set id = id + 1
      serial | PLAIN | alter table t add n serial, add m int generated always as identity
      defaulted | PLAIN; create domain five as int default 5 | alter table t add n five
      computed | PLAIN; alter table t add n int generated always as (id * 2) stored
        | alter table t alter n drop expression; update t set n = 0 where id = 1
      logged | PLAIN; alter table t set unlogged | delete from t where id = 1; alter table t set logged
      moved | PLAIN | delete from t where id = 1; alter schema moved rename to elsewhere
      relabelled | create type e as enum ('a'); create table t (id int primary key, v e)
        | alter type e add value 'b'; insert into t values (1, 'b'); alter type e rename value 'b' to 'c'
      reprinted | create table t (id int primary key, v cidr); insert into t values (1, '10.0.0.1/32')
        | alter table t alter v type inet
      undone | PLAIN | alter table t alter v type int using length(v); alter table t alter v type text
      rekeyed | PLAIN | update t set v = v || id; alter table t add n bigint; update t set n = -id;
        alter table t drop id, add primary key (n); alter table t rename n to id; delete from t where id = -1
      recased | PLAIN | update t set v = 'x' where id = 1; alter table t rename id to "ID";
        alter table t rename v to "V"; delete from t where "ID" = 2
      cascaded | PLAIN; create table child (id int primary key references t on update cascade);
        insert into child values (1), (2) | truncate t cascade; ROWS; insert into child values (3); update t set id = -id
      inherited | PLAIN; create table child (primary key (id)) inherits (t); insert into child values (1, 'c')
        | update t set v = 'all'; alter table t add n int
      adopted | create table t (id int primary key, v text) partition by range (id);
        create table old (like t including all); insert into old values (-1, 'old')
        | alter table t attach partition old default; ROWS
      keyless | create table t (id int, v text) partition by hash (id); alter table t replica identity full;
        create table one partition of t for values with (modulus 2, remainder 0); alter table one replica identity full;
        create table two partition of t for values with (modulus 2, remainder 1); alter table two replica identity full;
        ROWS; ROWS | update t set id = id + 1; delete from one where ctid = (select min(ctid) from one)
      longkey | create table t (id int, v text primary key); alter table t alter v set storage external;
        insert into t values (1, repeat('k', 2300)), (2, repeat('l', 2300)) | update t set id = 3; delete from t where v > 'l'
      dropped | PLAIN; alter table t rename to gone | delete from gone where id = 1; drop table gone
      """;

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void aTableThatLosesItsKeyIsWithdrawnAndReturnsByItselfWithANewOne() {
    Database source = harness.database();
    source.execute(
        "create table quiet (id int primary key, v int); insert into quiet values (1, 1), (2, 2)",
        "create table busy (like quiet including all); insert into busy table quiet",
        "create table other (like quiet including all)");
    Product product = harness.product(source).set("index.deletes", "mixed");
    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.quiet", "public.busy", "public.other");
    source.execute("update quiet set v = -v; update busy set v = -v");
    product.awaitMirrored(daemon, "public.quiet", "public.busy");

    source.execute(
        "alter table quiet drop id",
        "alter table busy drop constraint busy_pkey; insert into busy values (1, 3)");
    daemon.await(
        "the withdrawal",
        () ->
            source
                .value("select string_agg(tablename, ' ') from pg_publication_tables")
                .equals("other"));
    source.execute(
        "update quiet set v = v * 10; update busy set v = v * 10; insert into other values (1)");
    daemon.awaitOutput("public.quiet is suspended");
    daemon.awaitOutput("public.busy is suspended");
    product.awaitMirrored(daemon, "public.other");
    assertThat(daemon.output()).contains("Add a primary key");
    assertThat(product.mirror().rows("public.busy").column("v")).containsOnly("-1", "-2");

    source.execute(
        "alter table quiet add primary key (v); alter table busy add primary key (id, v)");
    product.awaitMirrored(daemon, "public.quiet", "public.busy");
    source.execute("update quiet set v = v + 1; delete from busy where v = 30");
    product.awaitMirrored(daemon, "public.quiet", "public.busy");
  }

  @Test
  void aCopyGivesWayToWaitingDdlAndStartsAgain() throws IOException {
    Database source = harness.database();
    source.execute(
        "create table t (id int primary key, v text)",
        "insert into t select g, repeat('v', 1000) from generate_series(1, 1500) g");
    try (TcpProxy proxy = new TcpProxy(source.server().port()).holdAfter(1 << 20)) {
      Product product = harness.product(source).set("source.url", proxy.url(source));
      Command daemon = product.start();
      daemon.await("the copy", () -> proxy.held() == 1);

      source.execute("set lock_timeout = '60s'; alter table t add w int default 1");

      daemon.awaitOutput("gave way");
      proxy.release();
      product.awaitMirrored(daemon, "public.t");
    }
  }

  @Test
  void aCopyThatWaitsForAnOpenTransactionSaysForWhich() throws SQLException {
    Database source = harness.database();
    source.execute("create table a (id int primary key)");
    Product product = harness.product(source);
    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.a");
    try (Connection open = source.connect();
        Statement statement = open.createStatement()) {
      open.setAutoCommit(false);
      ResultSet pid = statement.executeQuery("insert into a values (1) returning pg_backend_pid()");
      pid.next();
      source.execute(
          "create table b as select 1 as id; alter table b add primary key (id)",
          "insert into a values (2)");

      daemon.awaitOutput("process " + pid.getInt(1));
      product.awaitMirrored(daemon, "public.a");
      statement.execute("insert into b values (2)");
      open.commit();
    }
    product.awaitMirrored(daemon, "public.a", "public.b");
  }

  @Test
  void aReplacedTablesOldRowsKeepTheirValuesUnderTheSameNames() {
    Database source = harness.database();
    List<String> modes = List.of("soft-delete", "history");
    Product product = harness.product(source);
    for (String mode : modes) {
      product.setForTable("public." + mode, "mode", mode);
      source.execute(
          """
          create table "%1$s" (id int primary key, gone text, a text, b text, n int);
          insert into "%1$s" values (1, 'gone', 'a1', 'b1', 1), (2, 'gone', 'a2', 'b2', 2)"""
              .formatted(mode));
    }
    product.runOnce();
    for (String mode : modes) {
      source.execute(
          """
          create table fresh (b text, a text, added text, n bigint, id int primary key);
          insert into fresh select b, a, 'new', n, id from "%1$s" where id = 2;
          drop table "%1$s"; alter table fresh rename to "%1$s";"""
              .formatted(mode));
    }
    product.runOnce();

    for (String mode : modes) {
      assertThat(
              product.mirror().rows("public." + mode).select("id", "a", "b", "n", "added").values())
          .contains(
              Arrays.asList("1", "a1", "b1", "1", null), List.of("2", "a2", "b2", "2", "new"));
    }
  }

  @Test
  @Tag("core")
  void everyRareMigrationIsFollowedAfterAStop() {
    Database source = harness.database();
    List<String[]> cases =
        RARE.replace("\n  ", " ").lines().map(line -> line.split(" \\| ")).toList();
    BiConsumer<String, String> run =
        (name, script) -> {
          String rows = "insert into t select g, 'v' || g from generate_series(1, 9) g";
          String plain = "create table t (id int primary key, v text); " + rows;
          source.execute(
              ("set search_path = %s; ".formatted(name)
                      + script.replace("PLAIN", plain).replace("ROWS", rows))
                  .split(";"));
        };
    cases.forEach(one -> run.accept(one[0], "create schema " + one[0] + "; " + one[1]));
    Product product = harness.product(source).set("index.deletes", "mixed");
    product.runOnce();
    cases.forEach(one -> run.accept(one[0], one[2]));
    product.runOnce();

    List<List<String>> tables =
        source.query(
            """
            select oid::regclass from pg_class where relkind in ('r', 'p') and not relispartition
              and oid >= 16384 and not (relhassubclass and relkind = 'r')""");
    assertThat(tables).hasSizeGreaterThanOrEqualTo(cases.size());
    assertThat(tables).allSatisfy(table -> product.assertMirrored(table.get(0)));
    assertThat(product.mirror().rows("inherited.t").values()).hasSize(9);
    assertThat(product.mirror().rows("dropped.gone").values()).hasSize(8);
  }
}
