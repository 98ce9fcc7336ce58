package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Real Spark and real Trino maintain, and damage, tables that icewake mirrors. */
class OtherEnginesIT {
  @RegisterExtension final TestHarness harness = new TestHarness();

  private Database source;
  private Product product;
  private int round;

  @BeforeEach
  void setUp() {
    source = harness.database();
    product = harness.product(source);
  }

  @Test
  void changesHitTheRightRowsAfterEachEngineCompactsWhileIcewakeRunsOrIsStopped() {
    String[] tables = {"public.keyed", "public.keyless"};
    create("keyed");
    source.execute(
        "create table keyless as select id, 'first' as note from generate_series(1, 1000) id, generate_series(1, 2); alter table keyless replica identity full");
    Command daemon = product.start();
    product.awaitMirrored(daemon, tables);

    change(tables);
    product.awaitMirrored(daemon, tables);
    Stream.of(tables).forEach(this::compactInSpark);
    change(tables);
    product.awaitMirrored(daemon, tables);
    Stream.of(tables).forEach(this::compactInTrino);
    change(tables);
    product.awaitMirrored(daemon, tables);
    daemon.terminate().assertExit(0);

    compactInSpark("public.keyed");
    compactInTrino("public.keyless");
    product.spark().sql("alter table public.keyed set tblproperties ('format-version' = '3')");
    change(tables);
    product.runOnce();
    assertEnginesRead(tables);

    product.command("compact").assertExit(0);
    assertEnginesRead(tables);
  }

  @Test
  void aRollbackOrAForeignWriteSuspendsThatTableAloneAndAHistoryMayBePruned() {
    String[] tables = {
      "public.rolled", "public.written", "public.events", "public.edited", "public.sound"
    };
    Stream.of(tables).forEach(this::create);
    product.setForTable("public.edited", "mode", "history");
    product.setForTable("public.events", "mode", "history").runOnce();
    long copy = product.mirror().table("public.rolled").currentSnapshot().snapshotId();
    change(tables);
    product.runOnce();

    product.spark().sql("call system.rollback_to_snapshot('public.rolled', " + copy + ")");
    product.trino().sql("insert into public.written values (-1, 'foreign')");
    product.trino().sql("delete from public.events where _op = 'copy' and id % 2 = 0");
    // Spark rewrites the file, and leaves out the rows that Trino deleted.
    product.spark().sql("delete from public.events where _op = 'copy' and id = 1");
    product.trino().sql("delete from public.edited where id = 1");

    product.spark().sql("update public.edited set note = 'foreign' where id = 2");
    change(tables);
    Command run = product.command("run", "--once").assertExit(2);
    assertThat(run.output())
        .contains(
            "public.rolled was rolled back",
            "public.written was written by another engine",
            "public.edited was written by another engine");
    product.assertMirrored("public.sound");

    product.command("resync", "public.rolled", "public.written", "public.edited").assertExit(0);
    product.command("compact").assertExit(0);
    product.assertMirrored("public.rolled", "public.written");
    assertThat(product.trino().sql("select id from public.events where _op = 'copy'").values())
        .hasSize(499);
    assertThat(product.trino().sql("select id from public.events where note = 'round 2'").values())
        .isNotEmpty();
  }

  private void create(String table) {
    source.execute(
        "create table %1$s (id int primary key, note text); insert into %1$s select id, 'first' from generate_series(1, 1000) id"
            .formatted(table));
  }

  /** Too few rows for icewake to compact by itself, which would race with the engine. */
  private void change(String... tables) {
    round++;
    for (String table : tables) {
      source.execute(
          "update %1$s set note = 'round %2$d' where id %% 50 in (0, %2$d); delete from %1$s where id %% 100 = 20 + %2$d"
              .formatted(table, round));
    }
  }

  private void compactInSpark(String table) {
    product
        .spark()
        .sql(
            "call system.rewrite_data_files('%s', strategy => 'sort', sort_order => 'id desc', options => map('rewrite-all', 'true'))"
                .formatted(table));
    product
        .spark()
        .sql("call system.expire_snapshots('%s', timestamp '2999-01-01')".formatted(table));
    assertThat(assertRewritten(table).snapshots()).hasSizeLessThanOrEqualTo(2);
  }

  private void compactInTrino(String table) {
    product.trino().sql("alter table %s execute optimize".formatted(table));
    assertRewritten(table);
  }

  /** Goes by the files, since icewake may have added a snapshot that drops dead delete files. */
  private Table assertRewritten(String name) {
    Table table = product.mirror().table(name);
    assertThat(table.newScan().planFiles())
        .allMatch(
            task ->
                !task.file()
                    .location()
                    .matches(".*/\\p{XDigit}{8}-[-\\p{XDigit}]{27}-\\d+(-hot)?\\.parquet"));
    return table;
  }

  private void assertEnginesRead(String... tables) {
    for (String table : tables) {
      Comparison.assertSameRows(source, table, product.spark().sql("table " + table));
      Comparison.assertSameRows(source, table, product.trino().sql("table " + table));
    }
  }
}
