package io.icewake.it.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A standby as the source. */
class StandbyIT {
  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void aStandbyIsMirroredThroughAKillARestartAndItsPromotionWithOneCopy() {
    try (PostgresServer primary = PostgresServer.start(18)) {
      Database writable = primary.newDatabase("shop");
      writable.execute("create table t (id int primary key, v text); insert into t values (1)");
      try (PostgresServer standby = primary.standby("standby", "hot_standby_feedback = on")) {
        Database source = standby.database(writable.name());
        Product product = harness.product(source);
        assertThat(product.command("check").assertExit(2).output()).contains("on the primary");
        Command script = product.command("check", "--sql");
        script.exitCode();
        Path file = primary.write("publish.sql", script.out());
        primary.run("psql", "--set=ON_ERROR_STOP=1", "--file=" + file, writable.url());
        source.execute(
            "do $$ begin while not exists (table pg_publication_rel) loop perform pg_sleep(0.05); end loop; end $$");

        Command daemon = product.start();
        daemon.await(
            "the slot",
            () -> {
              writable.execute("select pg_log_standby_snapshot()");
              return !source
                  .query("select from pg_replication_slots where confirmed_flush_lsn is not null")
                  .isEmpty();
            });
        product.awaitMirrored(daemon, "public.t");
        change(writable, product, daemon, "insert into t values (2); alter table t add w int");
        product.command("verify").assertExit(0);
        daemon.kill();

        writable.execute("insert into t values (3)");
        Command next = product.start();
        change(writable, product, next, "update t set v = 'before'");
        standby.crashAndRestart();
        change(writable, product, next, "insert into t values (4)");

        primary.crash();
        standby.promote();
        change(source, product, next, "delete from t where id = 1; insert into t values (5)");
        assertThat(next.terminate().assertExit(0).output()).doesNotContain("copy", "copied");
        Comparison.assertSameRows(source, "t", product.mirror().rows("public.t"));
        product.command("verify").assertExit(0);
      }
    }
  }

  /** Returns once the standby, and then the mirror, has the change. */
  private static void change(Database writable, Product product, Command daemon, String sql) {
    writable.execute(sql);
    String replayed =
        "select from pg_replication_slots left join pg_stat_replication on pid = active_pid"
            + " where slot_type = 'physical' and coalesce(replay_lsn, '0/0') < '%s'"
                .formatted(writable.value("select pg_current_wal_flush_lsn()"));
    daemon.await("the standby", () -> writable.query(replayed).isEmpty());
    product.awaitMirrored(daemon, "public.t");
  }
}
