package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What the log's transactions do to a mirror. */
@Tag("core")
class ChangesIT {
  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void everyKindOfKeyFollowsKeyChangesAndTruncates() {
    Database source = harness.database();
    source.execute(
        """
        create table numbered (id int primary key, v text default 'default');
        create table paired (a text, b text, v int, primary key (b, a));
        create table unique_ids (id uuid primary key, v int);
        create table measured (id float8 primary key, v int);
        create table indexed (id int primary key, code text not null unique, v int);
        alter table indexed replica identity using index indexed_code_key;
        create table bag (a int, b text);
        alter table bag replica identity full;
        create table empty (id int primary key);
        insert into numbered select n, 'first' from generate_series(1, 50) n;
        insert into paired values ('ab', 'c', 1), ('a', 'bc', 2), ('', 'abc', 3);
        insert into unique_ids select md5(n::text)::uuid, n from generate_series(1, 20) n;
        insert into measured values (0.5, 1), ('NaN', 2), ('-Infinity', 3);
        insert into indexed values (1, 'one', 1), (2, 'two', 2);
        insert into bag values (1, 'x'), (1, 'x'), (1, 'x'), (2, null), (2, null)""");
    String[] tables = {
      "public.numbered",
      "public.paired",
      "public.unique_ids",
      "public.measured",
      "public.indexed",
      "public.bag",
      "public.empty"
    };
    Product product = harness.product(source);
    product.runOnce();
    product.assertMirrored(tables);

    source.execute(
        """
        update numbered set id = -1 where id = 1;
        update numbered set id = 1 where id = 2;
        update numbered set id = 2 where id = -1;
        update numbered set v = null where id = 3;
        delete from numbered where id = 4;
        insert into numbered values (4, null), (60, 'brief');
        delete from numbered where id = 60""",
        "update paired set a = 'abc', b = '' where v = 3; delete from paired where v = 1",
        "update unique_ids set id = md5(id::text)::uuid where v % 2 = 0",
        "update measured set v = 7 where id = 'NaN'; update measured set id = 1.5 where v = 1",
        "update indexed set id = 9 where code = 'one'; update indexed set code = 'dos' where id = 2",
        "delete from bag where ctid = (select min(ctid) from bag where a = 1)",
        "update bag set b = 'y' where ctid = (select min(ctid) from bag where a = 2)");
    Command daemon = product.start();
    product.awaitMirrored(daemon, tables);

    source.execute(
        """
        insert into numbered values (70, 'before');
        truncate numbered, bag, paired;
        insert into numbered values (1, 'after');
        insert into bag values (1, 'x')""",
        "update numbered set v = 'later'");
    product.awaitMirrored(daemon, tables);
    assertThat(product.mirror().table("public.indexed").schema().identifierFieldNames())
        .containsExactly("code");
    for (String table : tables) {
      assertThat(WarehouseReader.total(product.mirror().table(table), "added-equality-deletes"))
          .isZero();
    }
  }

  @Test
  void transactionsApplyWholeAndInTheOrderOfTheirCommits() throws SQLException {
    Database source = harness.database();
    source.execute("create table events (id int primary key, v text)");
    Product product =
        harness.product(source).set("commit.interval", "50ms").set("commit.buffer", "64KiB");
    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.events");

    try (Connection slow = source.connect();
        Connection undone = source.connect()) {
      slow.setAutoCommit(false);
      undone.setAutoCommit(false);
      slow.createStatement()
          .execute("insert into events select n, repeat('s', 50) from generate_series(1, 30000) n");
      undone.createStatement().execute("insert into events values (-1, 'undone')");
      source.execute("insert into events values (0, 'quick')");
      product.awaitMirrored(daemon, "public.events");
      slow.createStatement()
          .execute(
              "savepoint s; delete from events; rollback to s;"
                  + " update events set v = 'slow' where id < 10");
      slow.commit();
      undone.rollback();
    }
    product.awaitMirrored(daemon, "public.events");

    Table table = product.mirror().table("public.events");
    List<Integer> sizes = new ArrayList<>();
    for (Snapshot snapshot : WarehouseReader.history(table)) {
      sizes.add(WarehouseReader.rows(table, snapshot).values().size());
    }
    assertThat(sizes).isSorted().isSubsetOf(0, 1, 30001);
  }

  @Test
  void quietTablesMakeNoSnapshotsAndStillFreeTheLog() {
    Database source = harness.database();
    source.execute(
        "create table quiet (id int primary key); insert into quiet values (1)",
        "create table busy (id int primary key)");
    Product product = harness.product(source).set("source.exclude", "public.busy");
    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.quiet");

    source.execute("insert into busy select generate_series(1, 50000)");
    String freed =
        "select bool_and(confirmed_flush_lsn >= '%s') from pg_replication_slots where database = '%s'"
            .formatted(source.value("select pg_current_wal_lsn()"), source.name());
    daemon.await("the slot to move on", () -> source.value(freed).equals("t"));

    assertThat(WarehouseReader.history(product.mirror().table("public.quiet"))).hasSize(1);
    assertThat(product.mirror().find("public.busy")).isEmpty();
  }
}
