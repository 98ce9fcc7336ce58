package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.source.TableName;
import io.icewake.state.PartialCopy;
import io.icewake.state.TableCheckpoint;
import io.icewake.testing.Database;
import io.icewake.testing.TcpProxy;
import io.icewake.text.Units;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Copies that run beside the log, and tables that stop while the others go on. */
@Execution(ExecutionMode.CONCURRENT)
class ResyncIT {
  private static final String TWO_TABLES =
      """
      create table early (id int primary key, v int);
      create table late (id int primary key, v int);
      insert into early select n, 0 from generate_series(1, 100) n;
      insert into late select n, 0 from generate_series(1, 100) n""";

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  @Tag("core")
  void otherTablesFlowAndReadersKeepTheOldRowsWhileATableIsCopiedAgain() throws SQLException {
    Database source = harness.database();
    source.execute(TWO_TABLES, "create table unrelated (id int)");
    Product product = harness.product(source);
    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.early", "public.late");

    Command resync;
    try (Connection writer = source.connect()) {
      // A snapshot waits for the transactions that are under way.
      writer.setAutoCommit(false);
      writer.createStatement().execute("insert into unrelated values (1)");
      resync = product.command("resync", "public.late");
      daemon.await(
          "the copy to begin",
          () -> line(product, "late").phase() == TableCheckpoint.Phase.COPYING);
      source.execute("update early set v = 1", "update late set v = 1 where id < 50");
      product.awaitMirrored(daemon, "public.early");
      assertThat(product.mirror().rows("public.late").column("v")).hasSize(100).containsOnly("0");
      assertThat(resync.isAlive()).isTrue();
      writer.commit();
    }
    resync.assertExit(0);
    product.assertMirrored("public.late");

    Table table = product.mirror().table("public.late");
    for (Snapshot snapshot : WarehouseReader.history(table)) {
      assertThat(WarehouseReader.rows(table, snapshot).values()).hasSize(100);
    }
  }

  @Test
  void aKilledFirstCopyKeepsItsFinishedTablesAndRows() throws IOException {
    Database source = harness.database();
    source.execute(
        TWO_TABLES,
        "alter table late add wide text",
        // About 240 MiB, which makes three chunks.
        "insert into late select n, n, repeat('w', 1900) from generate_series(101, 120000) n");
    Product product = harness.product(source).set("source.copy-threads", 1);
    try (TcpProxy proxy = new TcpProxy(source.server().port())) {
      proxy.fallSilentAfter(200_000_000);
      product.set("source.url", proxy.url(source));
      Command daemon = product.start();
      daemon.awaitOutput("public.early: copy published");
      daemon.await(
          "some kept rows",
          () -> {
            PartialCopy partial = line(product, "late").partialCopy();
            return partial != null && partial.kept() != null;
          });
      daemon.kill();
    }
    long first = product.mirror().table("public.early").currentSnapshot().snapshotId();
    long kept = line(product, "late").partialCopy().kept().rows();
    assertThat(product.mirror().find("public.late")).isEmpty();

    source.execute(
        "update late set v = -1 where id = 200; delete from late where id = 119000",
        "update early set v = 1 where id = 1");
    assertThat(product.set("source.url", source.url()).runOnce().err())
        .contains("public.late: " + "the copy goes on after " + Units.count(kept, "row"))
        .doesNotContain("public.early: copy published");
    source.execute("update late set v = -2 where id % 1000 = 0");
    product.runOnce();

    product.assertMirrored("public.early");
    assertThat(product.mirror().rows("public.late").select("id", "v").values())
        .hasSize(119_999)
        .satisfies(
            rows ->
                assertThat(Set.copyOf(rows))
                    .isEqualTo(Set.copyOf(source.query("select id, v from late"))));
    assertThat(WarehouseReader.history(product.mirror().table("public.early")).get(0).snapshotId())
        .isEqualTo(first);
  }

  @Test
  void aTableThatCannotGoOnIsSuspendedAloneUntilResync() {
    Database source = harness.database();
    source.execute(
        "create table early (id int primary key, v int)",
        "create table late (id numeric(5, 2) primary key); insert into late values (1)");
    Product product = harness.product(source);
    product.runOnce();

    source.execute("insert into late values ('NaN')", "insert into early values (1, 1)");
    assertThat(product.command("run", "--once").assertExit(2).err())
        .contains("public.late is suspended", "id", "icewake resync public.late");
    product.assertMirrored("public.early");
    assertThat(product.mirror().rows("public.late").values()).hasSize(1);

    source.execute("update late set id = 2 where id = 'NaN'");
    product.command("resync", "public.late").assertExit(0);
    source.execute("insert into late values (3)");
    product.runOnce();
    product.assertMirrored("public.early", "public.late");
  }

  @Test
  void resyncAllMendsAGapThatShowsOnlyWhenTheLogIsRead() {
    Database source = harness.database();
    String publish = "create publication own for all tables";
    source.execute(TWO_TABLES, publish);
    Product product = harness.product(source).set("source.publication", "own");
    product.runOnce();

    source.execute("drop publication own", "update late set v = 1", publish);
    assertThat(product.command("run", "--once").assertExit(2).err()).contains("resync --all");
    product.command("resync", "--all").assertExit(0);
    product.assertMirrored("public.late");
  }

  @Test
  void runOnceWaitsForANewTableThatIsLocked() throws SQLException {
    Database source = harness.database();
    source.execute("create table early (id int primary key)");
    Product product = harness.product(source);
    product.runOnce();
    source.execute("create table late (id int primary key); insert into late values (1)");

    try (Connection other = source.connect()) {
      other.createStatement().execute("begin; lock late in share mode");
      assertThat(product.command("run", "--once").assertExit(2).err())
          .contains("public.late", "holds a lock", "Run icewake again");
      Command once = product.command("run", "--once");
      once.awaitOutput("Mirroring");
      other.createStatement().execute("commit");
      once.assertExit(0);
    }
    product.assertMirrored("public.late");
  }

  @Test
  void aTableThatWasExcludedForAWhileIsCopiedAgain() {
    Database source = harness.database();
    source.execute(TWO_TABLES);
    Product product = harness.product(source);
    product.runOnce();

    product.set("source.exclude", "public.late");
    source.execute("delete from late where id < 10");
    product.runOnce();
    source.execute("update late set v = 2 where id > 90");
    assertThat(product.mirror().rows("public.late").values()).hasSize(100);

    product.set("source.exclude", List.of()).runOnce();
    product.assertMirrored("public.early", "public.late");
  }

  @Test
  void anotherPipelinesTableIsNeverOverwritten() {
    Database one = harness.database();
    Database other = harness.database();
    one.execute(TWO_TABLES);
    other.execute("create table late (id int primary key, v int); insert into late values (7, 7)");
    Product product = harness.product(one);
    product.runOnce();

    product.set("source.url", other.url());
    assertThat(product.command("run", "--once").assertExit(2).err()).contains("public.late");
    assertThat(
            other.query("select 1 from pg_replication_slots where database = current_database()"))
        .isEmpty();
    product.command("resync", "--all").assertExit(2);
    product.assertMirrored("public.late");
  }

  private static TableCheckpoint line(Product product, String table) {
    return product.storedState().table(new TableName("public", table)).orElseThrow();
  }
}
