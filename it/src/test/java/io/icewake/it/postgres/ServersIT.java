package io.icewake.it.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Other versions of the server, and other servers in its place. */
class ServersIT {
  private static final String PASSWORD = "p@ss/wörd%20";

  @RegisterExtension final TestHarness harness = new TestHarness();

  @ParameterizedTest
  @ValueSource(ints = {14, 15, 18})
  void eachVersionIsMirroredOverTlsByARoleThatIsNoSuperuser(int version) throws IOException {
    try (PostgresServer server = PostgresServer.start(version, "max_prepared_transactions = 2")) {
      Database source = server.newDatabase();
      source.execute(
          "create role cdc login replication password '%s'".formatted(PASSWORD),
          "grant create on database %s to cdc; grant create on schema public to cdc"
              .formatted(source.name()),
          """
          set role cdc;
          create table t (id int primary key, v text);
          create table parted (id int primary key, v text) partition by range (id);
          create table low partition of parted for values from (0) to (10);
          create table high partition of parted default;
          create table made (id int primary key, twice int generated always as (id * 2) stored);
          insert into t select g, g from generate_series(1, 20) g; insert into parted table t;
          insert into made values (1)""");
      Path certificate = requireTls(server);
      String url =
          source.url("cdc", "${PASSWORD}") + "?sslmode=verify-full&sslrootcert=" + certificate;
      Product product =
          harness.product(source).set("source.url", url).environment("PASSWORD", PASSWORD);
      Command daemon = product.start();
      product.awaitMirrored(daemon, "public.t", "public.parted");

      source.execute(
          "begin; delete from t; prepare transaction 'undone'",
          "rollback prepared 'undone'",
          "begin; update t set id = -id where id < 5; prepare transaction 'done'",
          "update parted set id = id + 100 where id < 5; insert into made values (2)",
          "commit prepared 'done'",
          "alter table t rename v to w; insert into t values (6, 'x') on conflict (id) do update set w = 'y'");
      product.awaitMirrored(daemon, "public.t", "public.parted");
      source.execute("alter table t add filled int default 3; drop table low");
      product.awaitMirrored(daemon, "public.t", "public.parted");

      source.execute(
          "create view sent as select id%s from made".formatted(version < 18 ? "" : ", twice"));
      Comparison.assertSameRows(source, "sent", product.mirror().rows("public.made"));
      assertThat(daemon.terminate().assertExit(0).output()).doesNotContain("p@ss");
    }
  }

  @Test
  void aRestoredOrDifferentServerIsRefusedUntilResync() {
    try (PostgresServer original = PostgresServer.start();
        PostgresServer different = PostgresServer.start()) {
      Database source = withTable(original);
      Product product = harness.product(source);
      product.runOnce();
      try (PostgresServer restored = original.backup()) {
        source.execute("insert into t values (2)");
        product.runOnce();
        restored.resume();

        for (Database other : List.of(restored.database(source.name()), withTable(different))) {
          other.execute(
              "select pg_create_logical_replication_slot('icewake_shop', 'pgoutput')",
              "insert into t select generate_series(10, 5000)");
          product.set("source.url", other.url());
          assertThat(product.command("run").assertExit(2).output())
              .contains("icewake_shop", "resync --all");
          product.assertMirrored("public.t");
        }
      }

      Database other = different.database(source.name());
      product.command("resync", "--all").assertExit(0);
      other.execute("delete from t where id > 20");
      product.runOnce();
      Comparison.assertSameRows(other, "t", product.mirror().rows("public.t"));
    }
  }

  @Test
  void aPromotedStandbyWithAFailoverSlotCarriesOnWithNoNewCopy() {
    try (PostgresServer primary = PostgresServer.start(18)) {
      Database source = withTable(primary);
      try (PostgresServer standby = primary.standby("standby", "hot_standby_feedback = on")) {
        Database promoted = standby.database(source.name());
        source.execute(
            "alter system set synchronized_standby_slots = 'standby'", "select pg_reload_conf()");
        promoted.execute(
            "alter system set primary_conninfo = '%s dbname=postgres'"
                .formatted(promoted.value("show primary_conninfo").replace("'", "''")),
            "alter system set sync_replication_slots = on",
            "select pg_reload_conf()");
        Product product = harness.product(source);
        Command daemon = product.start();
        product.awaitMirrored(daemon, "public.t");
        daemon.await(
            "the standby's copy of the slot",
            () -> {
              source.execute("select pg_log_standby_snapshot()");
              return !promoted
                  .query(
                      "select from pg_replication_slots where slot_name = 'icewake_shop' and not temporary")
                  .isEmpty();
            });
        source.execute("insert into t values (2)");
        product.awaitMirrored(daemon, "public.t");

        primary.crash();
        standby.promote();
        promoted.execute("delete from t where id = 1; insert into t values (3)");
        daemon.kill();

        assertThat(product.set("source.url", promoted.url()).runOnce().output())
            .doesNotContain("copy", "copied");
        assertThat(product.mirror().rows("public.t").column("id"))
            .containsExactlyInAnyOrder("2", "3");
      }
    }
  }

  private static Database withTable(PostgresServer server) {
    Database database = server.newDatabase("shop");
    database.execute("create table t (id int primary key); insert into t values (1)");
    return database;
  }

  /** Lets only the superuser in without TLS, and returns the server's certificate. */
  private Path requireTls(PostgresServer server) throws IOException {
    Path folder = harness.folder("tls");
    String command =
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key -out crt -subj /CN=127.0.0.1";
    harness.start(new ProcessBuilder(command.split(" ")).directory(folder.toFile())).assertExit(0);
    server.write("data/server.crt", Files.readString(folder.resolve("crt")));
    server.write("data/server.key", Files.readString(folder.resolve("key")));
    server.database("postgres").execute("alter system set ssl = on");
    server.restartWithAccessRules(
        "host all postgres 127.0.0.1/32 scram-sha-256",
        "hostssl all all 127.0.0.1/32 scram-sha-256");
    return folder.resolve("crt");
  }
}
