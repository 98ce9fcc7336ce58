package io.icewake.it.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.rig.Command;
import io.icewake.it.rig.Product;
import io.icewake.it.rig.Rig;
import io.icewake.testing.Database;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What applications and administrators do to their tables while the daemon runs. */
class MigrationsIT {
  @RegisterExtension final Rig rig = new Rig();

  @Test
  void aTableThatLosesItsKeyIsWithdrawnAndReturnsByItselfWithANewOne() {
    Database source = rig.database();
    source.execute(
        "create table quiet (id int primary key, v int); insert into quiet values (1, 1), (2, 2)",
        "create table busy (like quiet including all); insert into busy table quiet",
        "create table other (like quiet including all)");
    Product product = rig.product(source).set("index.deletes", "mixed");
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
    Database source = rig.database();
    source.execute(
        "create table t (id int primary key, v text)",
        "insert into t select g, repeat('v', 1000) from generate_series(1, 1500) g");
    try (Valve valve = new Valve(source.server().port())) {
      String url =
          source.url().replace(":" + source.server().port() + "/", ":" + valve.port() + "/");
      Product product = rig.product(source).set("source.url", url);
      Command daemon = product.start();
      daemon.await("the copy", () -> valve.held() == 1);

      source.execute("set lock_timeout = '60s'; alter table t add w int default 1");

      daemon.awaitOutput("gave way");
      valve.open();
      product.awaitMirrored(daemon, "public.t");
    }
  }

  @Test
  void aCopyThatWaitsForAnOpenTransactionSaysForWhich() throws SQLException {
    Database source = rig.database();
    source.execute("create table a (id int primary key)");
    Product product = rig.product(source);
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
    Database source = rig.database();
    List<String> modes = List.of("soft-delete", "history");
    Product product = rig.product(source);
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
}
