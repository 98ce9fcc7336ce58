package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.state.AuditProgress;
import io.icewake.state.TableCheckpoint;
import io.icewake.testing.Database;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Writes that no log has carried are found and repaired, and nothing else is. */
class AuditIT {
  private static final Map<String, String> KEYS =
      Map.of(
          "numbered", "id int primary key",
          "collated", "id text collate \"en-x-icu\" primary key",
          "paired", "id int, part date default '2026-01-01', primary key (part, id)",
          "keyless", "id int",
          "hashed", "id int primary key",
          "marked", "id int primary key",
          "logged", "id int primary key");

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void theDaemonRepairsJustWhatWasPlantedWhileTheSourceIsBusy() throws IOException {
    harness.expectRepairs();
    Database source = harness.database();
    Product product = harness.product(source);
    plant(source, product);
    product.set("audit.every", "2s").set("audit.duty", "100%");

    Command daemon;
    try (LedgerWorkload load = new LedgerWorkload(source, 7)) {
      product
          .setForTable("public.accounts", "columns", Map.of())
          .setForTable("public.journal", "columns", Map.of());
      daemon = product.start();
      Instant begun = Instant.now();
      daemon.await(
          "two rounds of each table",
          () ->
              audits(product).size() == KEYS.size() + 2
                  && audits(product).values().stream()
                      .allMatch(
                          audit ->
                              audit.completed() != null
                                  && audit.completed().isAfter(begun.plusSeconds(12))));
    }
    daemon.terminate().assertExit(0);

    product.command("verify").assertExit(0);
    audits(product)
        .forEach(
            (table, audit) ->
                assertThat(audit.repairedRows())
                    .as(table)
                    .isEqualTo(table.equals("keyless") ? 4 : KEYS.containsKey(table) ? 3 : 0));
    assertThat(
            product.mirror().rows("public.logged").select("_op", "id").values().stream()
                .filter(event -> event.get(1) != null && !event.get(0).equals("copy")))
        .containsExactlyInAnyOrder(
            List.of("update", "7"), List.of("delete", "8000"), List.of("insert", "20000"));
    assertThat(product.mirror().rows("public.logged").column("_op")).contains("gap");
    assertThat(daemon.output())
        .contains("public.numbered: the audit repaired")
        .doesNotContain("copied again");
    assertThat(product.command("status").assertExit(0).out())
        .contains("REPAIRED ROWS", "public.numbered has had 3 rows repaired");
  }

  @Test
  @Tag("core")
  void verifyRepairsWithNoDaemonAndRunOnceDoesNotAudit() {
    harness.expectRepairs();
    Database source = harness.database();
    Product product = harness.product(source).set("audit.every", "1s");
    plant(source, product);
    product.runOnce();
    product.command("verify", "public.numbered").assertExit(1);

    assertThat(product.command("verify", "--repair").assertExit(0).out())
        .contains(
            "public.numbered: equal",
            "Before the repair: 1 missing, 1 extra, 1 different, 0 duplicate.");

    product.assertMirrored("public.numbered", "public.collated", "public.paired", "public.keyless");
    assertThat(WarehouseReader.total(product.mirror().table("public.numbered"), "added-records"))
        .isEqualTo(9002);
  }

  @Test
  void aHistoryWithNoKeyIsAuditedUntilItHasAnUpdate() {
    Database source = harness.database();
    source.execute(
        "create table t (v int); alter table t replica identity full; insert into t values (1), (2)");
    Product product =
        harness.product(source).setForTable("public.t", "mode", "history").set("audit.every", "1s");
    Command daemon = product.set("audit.duty", "100%").start();
    daemon.await(
        "a round",
        () -> audits(product).values().stream().anyMatch(audit -> audit.completed() != null));

    source.execute("update t set v = 3 where v = 1");
    daemon.await("the warning", () -> daemon.output().contains("public.t is not being audited"));

    assertThat(daemon.output()).doesNotContain("a key twice", "copied again");
  }

  @Test
  void aRoundGoesOnAfterARestart() {
    Database source = harness.database();
    source.execute(
        "create table t (id int primary key); insert into t select generate_series(1, 200000)");
    Product product = harness.product(source).set("audit.every", "1m").set("audit.duty", "100%");
    Command daemon = product.start();
    daemon.await(
        "a slice", () -> audits(product).values().stream().anyMatch(audit -> audit.rows() > 0));
    daemon.kill();
    AuditProgress before = audits(product).get("t");

    Command again = product.start();
    again.await("the next slice", () -> !audits(product).get("t").equals(before));

    AuditProgress after = audits(product).get("t");
    assertThat(after.started()).isEqualTo(before.started());
    assertThat(after.rows()).isGreaterThan(before.rows());
    assertThat(after.completed()).isNull();
  }

  /**
   * Copies the tables, and then changes three rows of each while the publication carries nothing.
   */
  private static void plant(Database source, Product product) {
    KEYS.forEach(
        (table, key) ->
            source.execute(
                "create table $ (%s, v text, at timestamptz default now()); alter table $ replica identity full"
                    .formatted(key)
                    .replace("$", table),
                "insert into $ (id, v) select n, 'v' || n from generate_series(1, 9000) n"
                    .replace("$", table)));
    product
        .set("hash-secret", "a long random text")
        .setForTable("public.hashed", "columns", Map.of("v", "hash"))
        .setForTable("public.marked", "mode", "soft-delete")
        .setForTable("public.logged", "mode", "history")
        .runOnce();
    String publication = source.value("select pubname from pg_publication");
    source.execute("alter publication " + publication + " set (publish = '')");
    KEYS.keySet()
        .forEach(
            table ->
                source.execute(
                    "update $ set v = 'planted' where id = '7'; delete from $ where id = '8000'; insert into $ (id, v) values ('20000', 'planted')"
                        .replace("$", table)));
    source.execute(
        "alter publication " + publication + " set (publish = 'insert, update, delete, truncate')");
  }

  private static Map<String, AuditProgress> audits(Product product) {
    return product.storedState().tables().stream()
        .filter(table -> table.audit() != null)
        .collect(Collectors.toMap(table -> table.source().table(), TableCheckpoint::audit));
  }
}
