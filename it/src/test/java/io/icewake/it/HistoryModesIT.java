package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What {@code soft-delete}, {@code history} and column rules keep when a table is copied anew. */
@Tag("core")
class HistoryModesIT {
  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void aSoftDeleteTableKeepsTheChangesOnBothSidesOfASilentChange() {
    Database source = harness.database();
    source.execute(
        "create table t (id int primary key, v text); insert into t values (1, 'a'), (2, 'a'), (3, 'a')");
    Product product = harness.product(source).setForTable("public.t", "mode", "soft-delete");
    product.runOnce();

    source.execute(
        "update t set v = 'last' where id = 1; insert into t values (4, 'brief')",
        "delete from t where id in (1, 4)",
        "alter table t add n int default 7 + floor(random())",
        "update t set v = 'later' where id = 2; delete from t where id = 2");
    assertThat(product.runOnce().err()).contains("public.t is copied again");

    assertThat(lines(product.mirror().rows("public.t").select("id", "v", "n", "_deleted")))
        .containsExactlyInAnyOrder(
            "1 last null true", "2 later 7 true", "3 a 7 false", "4 brief null true");
  }

  @Test
  void aHistoryResyncsPastABadValueAndMissesNothingIfItIsDroppedDuringAResync()
      throws SQLException {
    Database source = harness.database();
    source.execute(
        "create table t (id int primary key, v numeric(3, 0)); create table other (id int)");
    Product product =
        harness
            .product(source)
            .set("source.on-bad-value", "stop")
            .setForTable("public.t", "mode", "history");
    product.runOnce();
    source.execute("insert into t values (1, 'NaN')", "update t set v = 1");
    assertThat(product.command("run", "--once").assertExit(2).err()).contains("resync public.t");
    product.command("resync", "public.t").assertExit(0);

    Command daemon = product.start();
    daemon.awaitOutput("Mirroring");
    try (Connection writer = source.connect()) {
      // A snapshot waits for the transactions that are under way.
      writer.createStatement().execute("begin; insert into other values (1)");
      Command resync = product.command("resync", "public.t");
      String views =
          "select 1 from pg_replication_slots where temporary and database = current_database()";
      daemon.await("the copy to begin", () -> !source.query(views).isEmpty());
      source.execute("update t set v = 2", "drop table t");
      assertThat(resync.assertExit(2).err()).contains("public.t is ended");
    }

    List<List<String>> events =
        product.mirror().rows("public.t").select("_sequence", "_op", "v").values().stream()
            .sorted(Comparator.comparingLong(row -> Long.parseLong(row.get(0))))
            .toList();
    assertThat(events)
        .map(row -> row.get(1) + " " + row.get(2))
        .containsExactly("insert null", "update 1", "update 2");
  }

  @Test
  void aRenamedTableKeepsItsColumnRulesAndADetachedPartitionWaitsForItsOwn() {
    Database source = harness.database();
    source.execute(
        """
        create table people (id int primary key, ssn text) partition by range (id);
        create table early partition of people for values from (0) to (10);
        create table late partition of people for values from (10) to (20);
        insert into people values (1, 'secret'), (11, 'secret')""");
    Product product =
        harness.product(source).setForTable("public.people", "columns", Map.of("ssn", "drop"));
    product.runOnce();

    source.execute(
        "alter table people detach partition early", "alter table people rename to persons");
    assertThat(product.runOnce().err())
        .contains("public.early is held back", "ssn")
        .doesNotContain("public.persons is held back");
    assertThat(product.mirror().find("public.early")).isEmpty();
    assertThat(product.mirror().table("public.persons").location()).endsWith("/people");
    assertThat(lines(product.mirror().rows("public.persons"))).containsExactly("11");

    product.setForTable("public.early", "columns", Map.of("ssn", "keep")).runOnce();
    assertThat(lines(product.mirror().rows("public.persons"))).containsExactly("11");
    product.assertMirrored("public.early");
  }

  private static List<String> lines(Rows rows) {
    return rows.values().stream().map(row -> String.join(" ", row)).toList();
  }
}
