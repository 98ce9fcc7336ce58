package io.icewake.it.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What costs the source nothing reads nothing from it, and the rest writes only what differs. */
class FreeMigrationsIT {
  private static final List<String> MODES = List.of("mirror", "soft-delete", "history");

  /** As Rails and Django write them, each a transaction. */
  private static final List<String> HISTORY =
      List.of(
          "alter table $ add column admin boolean default false not null",
          "alter table $ alter column admin drop default",
          "update $ set admin = true where id = 1",
          "alter table $ add column locale character varying(8) default 'en'",
          "alter table $ alter column locale set default 'de'",
          "alter table $ add column settings jsonb default '{}'::jsonb not null, add column score numeric(8, 2) default 0.5",
          "alter table $ add column created_at timestamp(6) default now() not null",
          "create index concurrently on $ (locale)",
          "alter table $ alter column locale type character varying(32)",
          "alter table $ add constraint positive check (score > 0) not valid",
          "alter table $ validate constraint positive",
          "alter table $ rename column name to full_name",
          "alter table $ alter column full_name set not null",
          "insert into $ (id, full_name, admin) values (5000, 'new', false)",
          "alter table $ add column tags text[] default '{}'",
          "alter table $ drop column score",
          "delete from $ where id = 2");

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  @Tag("core")
  void aFrameworksMigrationsNeedNoCopyInAnyMode() {
    Database source = harness.database();
    Product product =
        inEachMode(
            source,
            "create table $ (id bigint primary key, name text); insert into $ select n, 'u' || n from generate_series(1, 1000) n");
    Command daemon = product.start();
    daemon.await("the copies", () -> daemon.output().split("copy published").length > MODES.size());
    forEachTable(
        table -> HISTORY.subList(0, 8).forEach(sql -> source.execute(sql.replace("$", table))));
    product.awaitMirrored(daemon, "public.mirror");
    daemon.terminate().assertExit(0);
    forEachTable(
        table -> HISTORY.stream().skip(8).forEach(sql -> source.execute(sql.replace("$", table))));
    product.command("verify").assertExit(0);

    assertThat(new SourceReads(source).during(product::runOnce)).isZero();
    assertThat(daemon.output()).doesNotContain("copied again");
    product.assertMirrored("public.mirror");
    product.command("verify").assertExit(0);
    assertThat(product.mirror().rows("public.history").where("_op", "copy").column("locale"))
        .hasSize(1000)
        .containsOnly("en");
    assertThat(
            product.mirror().rows("public.soft_delete").where("_deleted", "true").column("locale"))
        .containsExactly("en");
  }

  @Test
  void partitionsComeAndGoWithOnlyTheirOwnRowsRead() {
    Database source = harness.database();
    Product product =
        inEachMode(
            source,
            """
            create table $ (id int primary key, v text) partition by range (id);
            create table $_a partition of $ for values from (0) to (1000);
            create table $_b partition of $ for values from (1000) to (2000);
            create table $_c partition of $ for values from (2000) to (3000);
            create table $_rest partition of $ default;
            insert into $ select n, 'v' from generate_series(-1000, 2999) n""");
    product.set("source.exclude", List.of("*.*_a", "*.*_b", "*.*_d")).runOnce();
    SourceReads reads = new SourceReads(source);

    forEachTable(
        table ->
            source.execute(
                "update $ set v = 'last' where id = 5; drop table $_a; alter table $ detach partition $_b"
                    .replace("$", table)));
    assertThat(reads.during(product::runOnce)).isZero();
    product.assertMirrored("public.mirror");

    forEachTable(
        table ->
            source.execute(
                "create table $_d (like $ including all); insert into $_d select n, 'd' from generate_series(3000, 3049) n"
                    .replace("$", table),
                "alter table $ attach partition $_d for values from (3000) to (4000)"
                    .replace("$", table),
                "truncate $_c; insert into $ values (2000, 'again')".replace("$", table)));
    assertThat(reads.during(product::runOnce)).isBetween(150L, 400L);

    product.assertMirrored("public.mirror");
    product.command("verify").assertExit(0);
    assertThat(
            product
                .mirror()
                .rows("public.soft_delete")
                .where("id", "5")
                .select("v", "_deleted")
                .values())
        .containsExactly(List.of("last", "true"));
    Rows history = product.mirror().rows("public.history");
    assertThat(history.where("_op", "copy").values()).hasSize(4000);
    assertThat(history.where("_op", "delete").values()).hasSize(2999);
    assertThat(history.where("_op", "insert").values()).hasSize(51);
  }

  @Test
  void keptPartitionsOutliveResyncTruncateAndTheAudit() {
    Database source = harness.database();
    source.execute(
        """
        create table ev (id int primary key, v int) partition by range (id);
        create table ev_1 partition of ev for values from (0) to (100);
        create table ev_2 partition of ev for values from (100) to (200);
        create table ev_3 partition of ev for values from (200) to (300);
        insert into ev values (1, 1), (101, 1), (201, 1)""");
    Product product = harness.product(source).setForTable("public.ev", "on-partition-drop", "keep");
    product.runOnce();
    source.execute(
        "insert into ev values (2, 2)",
        "drop table ev_1",
        "alter table ev alter v type bigint using v");
    product.runOnce();
    // This one is dropped in a gap of the log.
    source.execute(
        "select pg_drop_replication_slot(slot_name) from pg_replication_slots where database = current_database()",
        "drop table ev_2");
    product.command("resync", "--all").assertExit(0);
    source.execute("truncate ev", "insert into ev values (202, 2)");
    Command daemon = product.set("audit.every", "1s").start();
    daemon.await(
        "a round of the audit",
        () ->
            product.storedState().tables().stream()
                .anyMatch(table -> table.audit() != null && table.audit().completed() != null));
    daemon.terminate().assertExit(0);

    assertThat(product.mirror().rows("public.ev").column("id"))
        .containsExactlyInAnyOrder("1", "2", "101", "202");
    assertThat(product.command("verify").assertExit(0).out())
        .contains("keeps 3 rows of dropped partitions");
  }

  @Test
  void pgPartmansUpkeepAndPgRepackReadNoOldPartition() {
    try (PostgresServer server = PostgresServer.start(15)) {
      Database source = server.newDatabase();
      source.execute(
          "create schema partman; create extension pg_partman schema partman; create extension pg_repack",
          "create table plain (id int primary key, v text); insert into plain select n, 'v' from generate_series(1, 5000) n",
          "create table ev (id bigint not null primary key, v text) partition by range (id)",
          "select partman.create_parent('public.ev', 'id', 'native', '5000', p_premake := 1)",
          "update partman.part_config set retention = '10000', retention_keep_table = false",
          "insert into ev select n, 'v' from generate_series(0, 9999) n");
      Product product =
          harness.product(source).set("source.include", List.of("public.ev", "public.plain"));
      product.runOnce();
      for (int round = 2; round < 5; round++) {
        source.execute(
            "select partman.run_maintenance()",
            "insert into ev select n, 'v' from generate_series(%d, %d) n"
                .formatted(5000 * round, 5000 * round + 4999));
        // A partition that was attached is read once, with the rows that it has by then.
        assertThat(new SourceReads(source).during(product::runOnce)).isLessThanOrEqualTo(5100);
        product.assertMirrored("public.ev");
      }
      assertThat(source.value("select min(id) from ev")).isNotEqualTo("0");

      server.run(
          "pg_repack",
          "--host=" + server.data().getParent(),
          "--port=" + server.port(),
          "--username=postgres",
          "--dbname=" + source.name(),
          "--table=plain");
      source.execute("update plain set v = 'after' where id = 1");
      assertThat(new SourceReads(source).during(product::runOnce)).isZero();
      product.assertMirrored("public.plain");
    }
  }

  @Test
  void aRenamedTableKeepsItsMirrorItsRulesAndItsConsumers() {
    Database source = harness.database();
    source.execute(
        "create table users (id int primary key, name text, ssn text); insert into users select n, 'u', 'secret' from generate_series(1, 500) n",
        "create table events (id int primary key); insert into events values (1)",
        "create schema crm");
    Product product =
        harness
            .product(source)
            .setForTable("public.users", "columns", Map.of("ssn", "drop"))
            .setForTable("public.events", "mode", "history");
    Command daemon = product.start();
    daemon.await("the copies", () -> daemon.output().split("copy published").length > 2);
    UUID users = product.mirror().table("public.users").uuid();

    source.execute(
        "insert into events values (2); alter table events rename to log; insert into log values (3)");
    daemon.await(
        "the renamed history",
        () ->
            product
                .mirror()
                .find("public.log")
                .filter(table -> WarehouseReader.rows(table).values().size() == 3)
                .isPresent());
    daemon.terminate().assertExit(0);
    source.execute(
        "alter table users rename to people",
        "alter table people set schema crm",
        "update crm.people set name = 'moved' where id = 1");
    assertThat(new SourceReads(source).during(product::runOnce)).isZero();

    assertThat(product.mirror().table("crm.people").uuid()).isEqualTo(users);
    assertThat(product.mirror().rows("crm.people").columns()).containsExactly("id", "name");
    assertThat(product.mirror().rows("crm.people").where("id", "1").column("name"))
        .containsExactly("moved");
    assertThat(product.mirror().rows("public.log").column("_op"))
        .containsExactlyInAnyOrder("copy", "insert", "insert");
    assertThat(product.command("status").assertExit(0).out())
        .contains("crm.people was renamed from public.users", "Iceberg table public.users");
    product.command("verify").assertExit(0);
    product.command("check").assertExit(0);
    product.command("resync", "crm.people").assertExit(0);
    assertThat(product.command("changes", "crm.people").assertExit(0).out())
        .doesNotContain("secret");

    // The second half of a swap takes the mirror of its name, and the renamed table gets its own.
    source.execute("create table events (id int primary key); insert into events values (9)");
    product.setForTable("public.log", "columns", Map.of()).runOnce();
    product.command("verify", "public.events", "public.log").assertExit(0);
    assertThat(product.mirror().table("public.events").location()).endsWith("public/events");
  }

  @Test
  void aRenamedTableKeepsItsRulesThroughANewNameAndAnExclusion() {
    Database source = harness.database();
    source.execute(
        "create table a (id int primary key, ssn text); insert into a values (1, 'secret')",
        "create table other (id int primary key)");
    Product product =
        harness
            .product(source)
            .setForTable("public.a", "columns", Map.of("ssn", "drop"))
            .setForTable("public.a", "mode", "history");
    product.runOnce();
    source.execute("alter table a rename to b");
    product.runOnce();

    product.set("source.exclude", List.of("public.b")).runOnce();
    product.set("source.exclude", List.of()).setForTable("public.b", "name", "b").runOnce();
    product.setForTable("public.b", "name", "c").runOnce();
    product.command("resync", "public.b").assertExit(0);

    assertThat(product.mirror().tables())
        .filteredOn(table -> table.location().matches(".*/public/[abc]"))
        .hasSize(3)
        .allSatisfy(
            table ->
                assertThat(WarehouseReader.rows(table).columns())
                    .contains("_op")
                    .doesNotContain("ssn"));
  }

  @Test
  void aTableThatIsReadAgainGetsOnlyItsDifferences() {
    Database source = harness.database();
    Product product =
        inEachMode(
            source,
            "create table $ (id int primary key, v int); insert into $ select n, n from generate_series(1, 1000) n");
    product.runOnce();
    long first = product.mirror().table("public.mirror").currentSnapshot().snapshotId();

    forEachTable(
        table ->
            source.execute(
                "alter table $ alter v type bigint using case when id = 7 then 0 else v end"
                    .replace("$", table)));
    product.runOnce();
    source.execute(
        "select pg_drop_replication_slot(slot_name) from pg_replication_slots where database = current_database()");
    forEachTable(
        table ->
            source.execute(
                "delete from $ where id = 8; insert into $ values (2000, 1)".replace("$", table)));
    product.command("resync", "--all").assertExit(0);

    product.command("verify").assertExit(0);
    assertThat(
            product
                .command("changes", "public.mirror", "--from", Long.toString(first))
                .assertExit(0)
                .out()
                .lines())
        .hasSize(3);
    assertThat(WarehouseReader.total(product.mirror().table("public.mirror"), "added-records"))
        .isEqualTo(1002);
    assertThat(
            product.mirror().rows("public.history").select("_op", "id").values().stream()
                .filter(event -> !List.of("copy", "gap").contains(event.get(0))))
        .containsExactlyInAnyOrder(
            List.of("update", "7"), List.of("delete", "8"), List.of("insert", "2000"));
    assertThat(product.mirror().rows("public.history").where("_op", "copy").values()).hasSize(1000);
  }

  private Product inEachMode(Database source, String create) {
    Product product = harness.product(source);
    MODES.forEach(mode -> product.setForTable("public." + mode.replace('-', '_'), "mode", mode));
    forEachTable(table -> source.execute(create.replace("$", table)));
    return product;
  }

  private static void forEachTable(Consumer<String> work) {
    MODES.forEach(mode -> work.accept(mode.replace('-', '_')));
  }
}
