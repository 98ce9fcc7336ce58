package io.icewake.it.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The relational path, on a database that can judge every value of its mirror. */
class PostgresPluginIT {
  private static final String LARGE =
      "(select string_agg(md5(g::text), '') from generate_series(1, 300) g)";
  private static final String VALUES =
      """
      true, -32768, 'NaN', 1.5, 123.45, 0.000000001, 12.34, '0001-01-01', '1582-10-10 01:02:03.000004',
      '2024-03-31 02:30:00.5+05', '23:59:59.999999', '1 year -2 days 00:00:01.5', '\\x00ff', '{1,NULL}',
      '{"a b",""}', '{"a": 1}', '00000000-0000-0000-0000-000000000001', B'0010', B'00101',
      '10.0.0.0/8',
      '(1,2.5)', '[1,5)', null, %s"""
          .formatted(LARGE);

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void tablesFollowThroughChangesKillsAndALostSlot() {
    Database source = harness.database();
    source.execute(
        """
        create table types (id int primary key, b boolean, s smallint, r real, d double precision,
          n numeric(9,2), w numeric, m money, day date, at timestamp, tz timestamptz, t time,
          span interval, raw bytea, ints int[], texts text[], j jsonb, u uuid, bits bit(4),
          varying_bits varbit default B'01', net inet,
          p point, range int4range, defaulted text default 'x', large text)""",
        "alter table types alter large set storage external",
        "insert into types values (1, %s), (2, %s)".formatted(VALUES, VALUES),
        "create table empty (id int primary key, day date, at timestamp, tz timestamptz)",
        "create table events (id int primary key)",
        "create table keyless (v int)");
    Product product = product(source).setForTable("public.events", "mode", "history");
    assertThat(product.command("check").assertExit(0).out())
        .contains("3 of 4", "public.keyless has no key", "where its log ends");
    assertThat(source.query("select 1 from pg_publication")).isEmpty();
    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.types", "public.empty");
    daemon.await("the history", () -> product.mirror().find("public.events").isPresent());

    source.execute(
        "insert into types values (3, %s)".formatted(VALUES),
        "update types set s = 1 where id = 1",
        "update types set id = 4 where id = 2",
        "alter table types add later int",
        "update types set later = 1 where id = 3",
        "insert into empty values (1, 'infinity', 'infinity', 'infinity'), (2, '-infinity', '-infinity', '-infinity')",
        "insert into events select generate_series(1, 100)");
    product.awaitMirrored(daemon, "public.types");
    daemon.await("the events", () -> product.mirror().rows("public.events").values().size() == 100);
    assertThat(product.mirror().rows("public.empty").values().stream().map(Object::toString))
        .containsExactlyInAnyOrder(
            "[1, 9999-12-31, 9999-12-31T23:59:59.999999, 9999-12-31T23:59:59.999999Z]",
            "[2, 0001-01-01, 0001-01-01T00:00, 0001-01-01T00:00Z]");
    assertThat(daemon.output()).doesNotContain("copied again");
    source.execute("insert into events select generate_series(101, 200)");
    daemon.kill();

    source.execute(
        "insert into events values (201)",
        "truncate empty",
        "alter table types add filled int default 7",
        "create table added (id text primary key)",
        "insert into added values ('a')");
    product.runOnce();
    product.assertMirrored("public.types", "public.empty", "public.added");
    assertThat(product.mirror().rows("public.events").column("id").stream().map(Integer::valueOf))
        .containsExactlyInAnyOrderElementsOf(IntStream.rangeClosed(1, 201).boxed().toList());

    assertThat(product.command("verify").assertExit(0).out()).contains("4 equal");
    source.execute("select pg_drop_replication_slot('icewake_%s')".formatted(source.name()));
    assertThat(product.command("run").assertExit(2).err()).contains("resync --all");
  }

  @Test
  void whatTheConnectorDoesNotReportIsCopiedAgainOrRefused() {
    Database source = harness.database();
    List<String> plain =
        List.of("rewritten", "remade", "readded", "swapped", "filled", "compacted");
    for (String table : plain) {
      source.execute(
          "create table %s (id int primary key, a int, b int)".formatted(table),
          "insert into %s values (1, 2, 3)".formatted(table));
    }
    for (String table : List.of("detached", "attached", "emptied", "visited")) {
      source.execute(
          "create table %s (id int primary key) partition by list (id)".formatted(table),
          "create table %1$s_1 partition of %1$s for values in (1)".formatted(table),
          "insert into %s values (1)".formatted(table));
    }
    source.execute(
        "create type mood as enum ('sad'); create table moods (id int primary key, m mood)",
        "create table computed (twice int generated always as (id * 2) stored, id int primary key)",
        "create table required (id int primary key, v int)",
        "insert into moods values (1, 'sad'); insert into computed (id) values (1)",
        "create table keyless (v int); insert into keyless values (1)",
        "create unlogged table unlogged (id int primary key)",
        "create table parent (id int primary key); create table child () inherits (parent)",
        "create table indexed (id int primary key, u int not null unique)",
        "alter table indexed replica identity using index indexed_u_key");
    Product product = product(source).setForTable("public.required", "mode", "history");
    assertThat(product.runOnce().output())
        .contains("public.unlogged is left out", "public.parent is left out")
        .contains("public.indexed is left out", "without these generated columns");

    source.execute(
        "update keyless set v = 2",
        "alter table rewritten alter a type int using a + 10",
        "drop table remade; create table remade (id int primary key, a int, b int)",
        "alter table readded drop b; alter table readded add b int",
        "alter table swapped rename a to c; alter table swapped rename b to a",
        "alter table swapped rename c to b",
        "alter table filled add c int default 5; alter table filled alter c drop default",
        "vacuum full compacted",
        "alter table detached detach partition detached_1; drop table detached_1",
        "create table attached_2 (id int primary key); insert into attached_2 values (2)",
        "alter table attached attach partition attached_2 for values in (2)",
        "truncate emptied_1",
        "create table visited_2 partition of visited for values in (2)",
        "insert into visited values (2); drop table visited_2",
        "alter type mood rename value 'sad' to 'glad'",
        "insert into computed (id) values (2)",
        "insert into required values (1, null); update required set v = 7",
        "alter table required alter v set not null");
    assertThat(product.runOnce().output())
        .doesNotContain(
            "public.compacted is copied", "public.required is copied", "public.computed is copied");

    plain.forEach(table -> product.assertMirrored("public." + table));
    product.assertMirrored("public.detached", "public.attached", "public.emptied", "public.moods");
    product.assertMirrored("public.visited");
    assertThat(product.mirror().rows("public.computed").values())
        .containsExactlyInAnyOrder(List.of("1"), List.of("2"));
    assertThat(product.mirror().rows("public.required").column("v"))
        .containsExactlyInAnyOrder(null, "7");
    assertThat(product.mirror().find("public.emptied_1")).isEmpty();

    product.command("teardown", "--yes").assertExit(0);
    assertThat(slots(source)).isEmpty();
    assertThat(source.query("select 1 from pg_publication")).isEmpty();
  }

  @Test
  void aPartitionedTableIsLeftOutWhereNoStatisticsWouldShowAPassingPartition() {
    Database source = harness.database();
    source.execute(
        "create table plain (id int primary key)",
        "create table parted (id int primary key) partition by list (id)",
        "alter database %s set track_counts = off".formatted(source.name()));

    assertThat(product(source).command("check").assertExit(0).out())
        .contains("1 of 2", "public.parted is left out", "track_counts");
  }

  @Test
  void aCopyWaitsForAStalledStandbyAndVerifyLeavesOutOnlyWhatChanges() throws Exception {
    try (PostgresServer server =
        PostgresServer.start("synchronous_standby_names=absent", "synchronous_commit=local")) {
      Database source = server.newDatabase();
      source.execute(
          "create table t (id int primary key, v int)",
          "insert into t select g, 0 from generate_series(1, 100) g");
      Product product = product(source);
      Command daemon = product.start();
      product.awaitMirrored(daemon, "public.t");

      CompletableFuture<Void> stalled =
          CompletableFuture.runAsync(
              () -> source.execute("set synchronous_commit = on; insert into t values (0, 0)"));
      daemon.await("the row", () -> product.mirror().rows("public.t").values().size() == 101);
      source.execute("create table added (id int primary key)");
      daemon.awaitOutput("wait for a synchronous replica");
      assertThat(product.mirror().find("public.added")).isEmpty();
      source.query(
          "select pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'");
      stalled.get();
      product.awaitMirrored(daemon, "public.t", "public.added");

      String passed =
          "select count(*) from pg_replication_slots where confirmed_flush_lsn > '%s'"
              .formatted(source.value("select pg_current_wal_insert_lsn()"));
      daemon.await("the slot to move", () -> source.value(passed).equals("1"));

      Command killed = product.command("verify");
      killed.await("a copy of the slot", () -> slots(source).size() == 2);
      killed.kill();
      daemon.await("the copy to go", () -> slots(source).size() == 1);

      daemon.terminate().assertExit(0);
      String publication = "icewake_" + source.name();
      source.execute(
          "alter publication %s set (publish = 'insert')".formatted(publication),
          "update t set v = -1 where id = 50",
          "alter publication %s set (publish = 'insert, update, delete, truncate')"
              .formatted(publication));
      Command verify = product.command("verify");
      while (verify.isAlive()) {
        source.execute(
            "update t set v = v + 1 where id < 5; delete from t where id = 7",
            "insert into t values (7, 7); select pg_sleep(0.05)");
      }
      assertThat(verify.assertExit(1).out())
          .contains("0 missing, 0 extra, 1 different", "id=50 in v", "Left out 6 keys");
      assertThat(slots(source)).hasSize(1);
    }
  }

  private static List<List<String>> slots(Database source) {
    return source.query("select 1 from pg_replication_slots where database = current_database()");
  }

  private Product product(Database source) {
    URI url = URI.create(source.url());
    return Plugins.use(
        harness.product(source),
        source.name(),
        "postgres",
        Map.of(
            "database.hostname", url.getHost(),
            "database.port", Integer.toString(url.getPort()),
            "database.user", url.getUserInfo().split(":")[0],
            "database.password", source.server().password(),
            "database.dbname", source.name()));
  }
}
