package io.icewake.it.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.state.TableCheckpoint;
import io.icewake.testing.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A slow copy in several legs, while the application goes on. */
class GentleCopyIT {
  private static final int ROWS = 60_000;

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void aKilledCopyUnderUpdatesReadsOnlyTheRest() {
    Database source = table();
    Product product = harness.product(source).set("source.copy-rate", "1MiB");
    Command daemon = product.start();
    try (Application updates = new Application(source, 5, (round, random) -> change(random))) {
      daemon.await("most of the rows", () -> keptRows(product) > ROWS * 0.6);
      daemon.kill();
    }
    assertThat(product.mirror().find("public.t")).isEmpty();
    source.execute(
        "update t set n = -n where id % 1000 = 0",
        "update t set id = -id where id in (1, 2, " + ROWS + ")");

    assertThat(
            new SourceReads(source).during(product.set("source.copy-rate", "unlimited")::runOnce))
        .isBetween(1L, ROWS / 2L);

    product.assertMirrored("public.t");
  }

  @Test
  void aCopyEndsUnderAStreamOfMigrationsAndKeepsWhatItHasRead() {
    Database source = table();
    Product product =
        harness
            .product(source)
            .set("source.copy-rate", "1MiB")
            .setForTable("public.t", "mode", "soft-delete");
    List<String> migrations =
        List.of("add c# int default #", "rename c# to d#", "add e# text", "drop e#");
    long read =
        new SourceReads(source)
            .during(
                () -> {
                  Command daemon = product.start();
                  try (Application updates =
                          new Application(source, 20, (round, random) -> change(random));
                      Application ddl =
                          new Application(
                              source,
                              1000,
                              (round, random) ->
                                  "alter table t "
                                      + migrations.get(round % 4).replace("#", "" + round / 4))) {
                    daemon.awaitOutput("public.t: copy published");
                    assertThat(ddl.rounds()).isGreaterThan(4);
                  }
                  daemon.terminate().assertExit(0);
                });

    assertThat(read).isBetween((long) ROWS - 1000, 2L * ROWS);
    product.runOnce();
    product.command("verify").assertExit(0);
  }

  @Test
  void noSnapshotOfTheSourceLastsAsLongAsTheCopy() {
    Database source = table();
    Command daemon = harness.product(source).set("source.copy-rate", "1MiB").start();
    Set<String> snapshots = new HashSet<>();
    String oldest =
        "select min(xact_start)::text from pg_stat_activity where datname = current_database() and backend_xmin is not null and now() - xact_start > '1s'";
    daemon.await(
        "the copy",
        () -> {
          Optional.ofNullable(source.value(oldest)).ifPresent(snapshots::add);
          return daemon.output().contains("copy published");
        });

    assertThat(snapshots).hasSizeGreaterThan(1);
  }

  @Test
  void partitionsThatChangeBetweenLegsAreReplacedBeforeTheCopyIsPublished() {
    Database source = harness.database();
    source.execute(
        """
        create table t (id int primary key, n numeric, v text) partition by range (id);
        create table t_a partition of t for values from (0) to (1000);
        create table t_b partition of t for values from (1000) to (2000);
        create table t_c partition of t for values from (2000) to (99000);
        create table t_d (like t including all);
        insert into t select g, g, repeat('v', 180) from generate_series(0, 30000) g;
        insert into t_d values (-1, 1e-30, 'attached'); analyze t""");
    Product product =
        harness
            .product(source)
            .set("source.copy-rate", "1MiB")
            .set("source.exclude", List.of("*.t_d"));
    Command daemon = product.start();
    daemon.await("some of the rows", () -> keptRows(product) > 3000);
    source.execute(
        "drop table t_a; truncate t_b; alter table t attach partition t_d for values from (-9) to (0)");
    daemon.awaitOutput("public.t: copy published");

    product.assertMirrored("public.t");
    assertThat(daemon.output()).doesNotContain("must start again");
  }

  /** About 12 MiB, with some large values that an update leaves out of the log. */
  private Database table() {
    Database source = harness.database();
    source.execute(
        "create table t (id int primary key, n int, v text); alter table t alter v set storage external",
        "insert into t select g, g, repeat('v', case when g % 200 = 0 then 3000 else 180 end) from generate_series(1, "
            + ROWS
            + ") g",
        "analyze t");
    return source;
  }

  private static String change(Random random) {
    int id = 3 + random.nextInt(ROWS - 3);
    return switch (random.nextInt(4)) {
      case 0 -> "delete from t where id = " + id;
      case 1 -> "update t set n = n + 1 where id = " + id / 200 * 200;
      case 2 -> "update t set id = id + 100000 where id = " + id / 200 * 200;
      default -> "update t set n = n + 1 where id = " + id;
    };
  }

  private static long keptRows(Product product) {
    return product.storedState().tables().stream()
        .map(TableCheckpoint::partialCopy)
        .filter(partial -> partial != null && partial.kept() != null)
        .mapToLong(partial -> partial.kept().rows())
        .sum();
  }

  /** Runs one seeded statement after another, with a pause after each. */
  private static final class Application implements AutoCloseable {
    private final AtomicInteger rounds = new AtomicInteger();
    private final CompletableFuture<Void> running;
    private volatile boolean stopping;

    Application(Database source, int pauseMillis, BiFunction<Integer, Random, String> statements) {
      System.out.println("seed " + pauseMillis);
      Random random = new Random(pauseMillis);
      Runnable work =
          () -> {
            try (Connection connection = source.connect();
                Statement statement = connection.createStatement()) {
              while (!stopping) {
                statement.execute(statements.apply(rounds.getAndIncrement(), random));
                LockSupport.parkNanos(pauseMillis * 1_000_000L);
              }
            } catch (SQLException e) {
              throw new IllegalStateException(e);
            }
          };
      running = CompletableFuture.runAsync(work, task -> new Thread(task, "application").start());
    }

    int rounds() {
      return rounds.get();
    }

    @Override
    public void close() {
      stopping = true;
      running.join();
    }
  }
}
