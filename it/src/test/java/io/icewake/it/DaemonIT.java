package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.QueryEngine;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Execution(ExecutionMode.CONCURRENT)
class DaemonIT {
  private static final String TABLE = "public.items";

  @RegisterExtension final TestHarness harness = new TestHarness();
  private Database source;
  private Product product;

  @BeforeEach
  void createTable() {
    createTable(harness.database());
  }

  private void createTable(Database database) {
    source = database;
    source.execute(
        "create table items (id int primary key, stock int)",
        "insert into items select g, 0 from generate_series(1, 100) g");
    product = harness.product(source);
  }

  @Test
  @Tag("core")
  void sigtermUnderLoadExitsZeroAndTheNextRunCarriesOn() {
    try (LedgerWorkload ledger = new LedgerWorkload(source, 1)) {
      Command daemon = startAndChange();
      daemon.awaitOutput("public.accounts: copy published");
      daemon.awaitOutput("public.journal: copy published");
      daemon.terminate().assertExit(0);
      assertThat(daemon.output()).doesNotContain("Exception", source.server().password());
    }
    assertThat(product.runOnce().output()).doesNotContainPattern("cop(y|ied)");
    product.assertMirrored(TABLE, "public.accounts", "public.journal");
  }

  @Test
  @Tag("core")
  void sigtermCommitsWhatHasBeenRead() {
    source.execute("alter table items add note text");
    product.runOnce();
    File data = product.warehouse().resolve("public/items/data").toFile();
    int files = data.list().length;
    Command daemon = product.set("commit.interval", "1h").set("commit.buffer", "1MiB").start();
    // Changes from before the start are committed as soon as they are read.
    daemon.awaitOutput("Mirroring");
    source.execute("update items set note = repeat(md5(id::text), 1000)");
    daemon.await("a spill", () -> data.list().length > files);
    assertThat(product.mirror().rows(TABLE).column("note")).containsOnlyNulls();

    daemon.terminate().assertExit(0);

    product.assertMirrored(TABLE);
  }

  @Test
  void withNothingButTheSettingsAndTheWarehouseAnotherProcessCarriesOn() throws IOException {
    Path oldDisk = harness.folder("old");
    Path newDisk = harness.folder("new");
    Command first = startOn(oldDisk, "run");
    product.awaitMirrored(first, TABLE);
    change(first);
    first.kill();
    long copy = WarehouseReader.history(product.mirror().table(TABLE)).get(0).snapshotId();
    source.execute("delete from items where id % 3 = 0");

    Command second = startOn(newDisk, "run", "--once").assertExit(0);

    product.assertMirrored(TABLE);
    assertThat(second.output()).contains("33 changes, 33 position and 0 equality deletes");
    assertThat(product.mirror().table(TABLE).snapshot(copy)).isNotNull();
    assertThat(newDisk.toFile().list()).containsExactly("icewake.yaml");
  }

  /** The folder stands for a machine's own disk: working, home and temporary folder. */
  private Command startOn(Path disk, String... arguments) throws IOException {
    Files.copy(product.settingsFile(), disk.resolve("icewake.yaml"));
    ProcessBuilder builder =
        new ProcessBuilder(TestHarness.launcher().toString()).directory(disk.toFile());
    builder.command().addAll(List.of(arguments));
    builder.environment().put("TMPDIR", disk.toString());
    builder.environment().merge("ICEWAKE_JAVA_OPTS", " -Duser.home=" + disk, String::concat);
    return harness.start(builder);
  }

  @Test
  void anOutageIsRetriedInTheOpenUntilItHasLastedTooLong() {
    try (PostgresServer server = PostgresServer.start()) {
      createTable(server.newDatabase());
      Command patient = startAndChange();
      server.crash();
      patient.awaitOutput("Attempt 2 failed");
      server.resume();
      change(patient);
      assertThat(patient.terminate().assertExit(0).err()).contains("Connected again");

      product.set("retry.give-up-after", "3s");
      Command impatient = startAndChange();
      server.stop();
      assertThat(impatient.assertExit(3).err())
          .contains("Attempt 1 failed", "Gave up after", Integer.toString(server.port()))
          .doesNotContain("\tat ", server.password());
    }
  }

  @Test
  @Tag("core")
  void aSecondDaemonIsRefusedAndTheFirstGoesOn() {
    Command first = startAndChange();

    Command second = product.start().assertExit(2);

    assertThat(second.err()).containsIgnoringCase("running").doesNotContain("\tat ");
    change(first);
    first.terminate().assertExit(0);
  }

  @Test
  @Tag("core")
  void aLostSlotIsRefusedEveryTimeUntilResync() {
    product.runOnce();
    long snapshot = product.mirror().table(TABLE).currentSnapshot().snapshotId();
    String slot = "icewake_" + source.name();
    source.execute(
        "select pg_terminate_backend(active_pid, 30000) from pg_replication_slots where slot_name = '%s'"
            .formatted(slot),
        "select pg_drop_replication_slot('" + slot + "')",
        "delete from items where id <= 10");

    assertThat(product.start().assertExit(2).err()).contains(slot, "resync");
    // A slot of the same name, made after the delete, would hide the gap.
    source.execute("select pg_create_logical_replication_slot('" + slot + "', 'pgoutput')");
    assertThat(product.command("run", "--once").assertExit(2).err()).contains(slot, "resync");
    assertThat(product.mirror().table(TABLE).currentSnapshot().snapshotId()).isEqualTo(snapshot);

    product.command("resync", "--all").assertExit(0);
    product.assertMirrored(TABLE);
  }

  @Test
  void theHadoopCatalogSurvivesAKillAndSparkReadsIt() {
    product.set("target.catalog.type", "hadoop");
    QueryEngine.Session spark =
        QueryEngine.spark()
            .on(
                Map.of(
                    "spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog",
                    "spark.sql.catalog.lake.type", "hadoop",
                    "spark.sql.catalog.lake.warehouse", "file:" + product.warehouse()));

    startAndChange().kill();
    source.execute("delete from items where id % 3 = 0");
    product.runOnce();

    assertThat(product.warehouse().resolve("catalog.db")).doesNotExist();
    Comparison.assertSameRows(source, TABLE, spark.sql("select * from lake." + TABLE));
  }

  @ParameterizedTest(name = "{0} catalog")
  @ValueSource(strings = {"embedded", "hadoop"})
  @EnabledOnOs(value = OS.LINUX, disabledReason = "It reads /proc")
  void aCommitStartsNoChildProcess(String catalog) throws IOException {
    if (catalog.equals("hadoop")) {
      product.set("target.catalog.type", catalog);
    }
    Command daemon = startAndChange();
    long before = pageFaultsOfEndedChildren(daemon);

    change(daemon);
    change(daemon);

    assertThat(before).as("those of the launcher's own children").isPositive();
    assertThat(pageFaultsOfEndedChildren(daemon)).isEqualTo(before);
  }

  /** However short a child's life, it adds to this count of the kernel's. */
  private static long pageFaultsOfEndedChildren(Command command) throws IOException {
    String stat = Files.readString(Path.of("/proc/" + command.pid() + "/stat"));
    return Long.parseLong(stat.substring(stat.lastIndexOf(')') + 2).split(" ")[8]);
  }

  /** Returns once the daemon has copied the table and followed one change through the log. */
  private Command startAndChange() {
    Command daemon = product.start();
    product.awaitMirrored(daemon, TABLE);
    change(daemon);
    return daemon;
  }

  private void change(Command daemon) {
    source.execute("update items set stock = stock + 1 where id % 2 = 0");
    product.awaitMirrored(daemon, TABLE);
  }
}
