package io.icewake.it.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.ReaderPair;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random rows and schema changes go through both readers, in rounds that each end with both mirrors
 * equal to the source and to each other. {@code -Dseed} gives the first seed, {@code -Dseeds} their
 * number and {@code -Drounds} their length. A failure keeps the SQL in the test's folder.
 */
@Execution(ExecutionMode.CONCURRENT)
class DifferentialIT {
  private static final int TABLES = 8;
  private static final String EVERY_TYPE = "public." + RandomDatabase.EVERY_TYPE;

  @RegisterExtension final TestHarness harness = new TestHarness();

  /** What becomes of the daemon while a round's changes are made. */
  private enum Round {
    RUNNING,
    BEHIND,
    KILLED,
    STOPPED
  }

  static LongStream seeds() {
    long first = Long.getLong("seed", 1);
    return LongStream.range(first, first + Long.getLong("seeds", 3));
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  @Timeout(value = 30, unit = TimeUnit.MINUTES)
  void bothMirrorsEqualTheSourceAfterAnyChanges(long seed) throws Exception {
    System.out.println("DifferentialIT seed " + seed);
    Random random = new Random(new SplittableRandom(seed).nextLong());
    Database database = harness.database();
    String memory = random.nextBoolean() ? "64KiB" : "16MiB";
    ReaderPair pipelines =
        new ReaderPair(
            database.name(),
            () ->
                harness
                    .product(database)
                    .set(
                        "index.deletes",
                        List.of("adaptive", "mixed", "position").get((int) (seed % 3)))
                    .set("target.format-version", 2 + seed % 2)
                    .set("index.memory", memory)
                    .setForTable("public.t1*", "partition-by", "p")
                    .setForTable("public.t*3", "mode", "soft-delete")
                    .setForTable("public.t*7", "mode", "soft-delete")
                    .setForTable("public.t*9", "mode", "history"));
    Path script = harness.folder("script").resolve("changes.sql");
    try (RandomDatabase source = new RandomDatabase(database, random, TABLES, script)) {
      awaitEqual(database, source, pipelines.start("run"));
      for (int number = 0; number < Integer.getInteger("rounds", 6); number++) {
        Round round = round(number, random);
        source.note("round " + number + ", " + round);
        play(round, source, pipelines, random);
        awaitEqual(database, source, pipelines);
      }
      pipelines.terminate();
      source.note("before run --once, with the other reader");
      source.change(30, 0.2);
      pipelines.switchReaders();
      pipelines.start("run", "--once").assertExit(0);
      awaitEqual(database, source, pipelines);
      pipelines.assertNeverCopiedAgain(EVERY_TYPE);
    }
  }

  private static void awaitEqual(Database database, RandomDatabase source, ReaderPair pipelines) {
    pipelines.forEach((product, daemon) -> awaitEqual(database, source, product, daemon));
    for (String table : source.tables()) {
      // What other modes keep, and an unconstrained numeric's type, depend on when a copy was made.
      if (!table.matches("public\\.t.*[379]")) {
        pipelines.assertSame(table, table.equals(EVERY_TYPE) ? List.of() : source.numerics(table));
      }
    }
  }

  private static void awaitEqual(
      Database database, RandomDatabase source, Product product, Command daemon) {
    for (String table : source.tables()) {
      Supplier<String> difference =
          product
              .mirror()
              .watch(table, found -> difference(database, table, WarehouseReader.rows(found)));
      try {
        daemon.await(table, () -> difference.get().isEmpty());
      } catch (AssertionError e) {
        throw new AssertionError(table + ": " + difference.get(), e);
      }
    }
  }

  /** A history is not compared, and need only survive. Its suspension fails the run. */
  private static String difference(Database database, String table, Rows rows) {
    if (rows.columns().contains("_op")) {
      return "";
    }
    if (!rows.columns().contains("_deleted")) {
      return Comparison.difference(database, table, rows);
    }
    String[] own =
        rows.columns().stream()
            .filter(name -> !name.matches("_deleted|.*_old(_\\d+)?"))
            .toArray(String[]::new);
    return Comparison.difference(database, table, rows.where("_deleted", "false").select(own));
  }

  /** A restart is costly, so only every third round has one. */
  private static Round round(int number, Random random) {
    if (number % 3 == 2) {
      return number % 2 == 0 ? Round.KILLED : Round.STOPPED;
    }
    return random.nextBoolean() ? Round.RUNNING : Round.BEHIND;
  }

  private static void play(Round round, RandomDatabase source, ReaderPair pipelines, Random random)
      throws InterruptedException {
    switch (round) {
      case RUNNING, KILLED -> {
        for (int burst = 0; burst < 6; burst++) {
          source.change(5, 0.2);
          // Spreads the changes over the daemons' schema polls, copies and commits.
          Thread.sleep(random.nextInt(600));
        }
      }
      case BEHIND -> {
        pipelines.commands().forEach(daemon -> daemon.signal("STOP"));
        source.releaseLocks();
        source.change(30, 0.2);
        pipelines.commands().forEach(daemon -> daemon.signal("CONT"));
      }
      case STOPPED -> pipelines.terminate();
    }
    if (round == Round.RUNNING || round == Round.BEHIND) {
      return;
    }
    for (Command daemon : pipelines.commands()) {
      assertThat(daemon.isAlive()).as("%s", daemon).isEqualTo(round == Round.KILLED);
      daemon.kill();
    }
    source.change(20, 0.2);
    pipelines.start("run");
    source.change(10, 0);
  }
}
