package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("core")
class MaintenanceIT {
  private static final String ITEMS = "public.items";

  @RegisterExtension final TestHarness harness = new TestHarness();

  private Database source;
  private Product product;
  private int round;

  @BeforeEach
  void setUp() {
    source = harness.database();
    source.execute(
        "create table items (id int primary key, note text); insert into items select id, 'first' from generate_series(1, 5000) id");
    product = harness.product(source).set("index.deletes", "mixed");
  }

  @Test
  void compactionLandsUnderConstantUpdatesByItselfAndOnDemand() throws IOException {
    Command daemon = product.set("commit.interval", "200ms").start();
    product.awaitMirrored(daemon, ITEMS);
    daemon.await(
        "three rewrites and a long life of the state table",
        () -> {
          update();
          long rewrites =
              WarehouseReader.history(items()).stream()
                  .filter(snapshot -> snapshot.operation().equals("replace"))
                  .count();
          return rewrites >= 3 && stateTable().currentSnapshot().sequenceNumber() > 30;
        });
    Command compact = product.command("compact", ITEMS);
    daemon.await(
        "the end of compact",
        () -> {
          update();
          return !compact.isAlive();
        });
    compact.assertExit(0);
    product.awaitMirrored(daemon, ITEMS);
    daemon.await("no equality deletes", () -> summary().get("total-equality-deletes").equals("0"));
    daemon.terminate().assertExit(0);

    product.assertMirrored(ITEMS);
    assertThat(stateTable().snapshots()).hasSize(1);
    assertThat(stateTable().history()).hasSize(1);
    assertThat(files(stateTable(), "metadata")).hasSizeLessThan(30);
  }

  @Test
  void compactWithNoDaemonLeavesOneFileAndRemovesOnlyOldOrphansOfItsOwn() throws IOException {
    copyAndUpdate();
    assertThat(summary()).containsEntry("total-delete-files", "1");
    Path old = stray(UUID.randomUUID() + "-1.parquet", Duration.ofDays(2));
    Path young = stray(UUID.randomUUID() + "-1.parquet", Duration.ofHours(1));
    Path foreign = stray("00000-0-" + UUID.randomUUID() + ".parquet", Duration.ofDays(2));
    for (Path file : files(items(), "data")) {
      if (!file.equals(young)) {
        Files.setLastModifiedTime(file, Files.getLastModifiedTime(old));
      }
    }

    List<Path> others = files(items(), "data").stream().filter(file -> !file.equals(old)).toList();

    product.command("compact").assertExit(0);

    assertThat(product.storedState().tables())
        .map(table -> table.published().snapshotId())
        .contains(items().currentSnapshot().snapshotId());
    assertThat(summary())
        .containsEntry("total-data-files", "1")
        .containsEntry("total-delete-files", "0");
    assertThat(files(items(), "data"))
        .doesNotContain(old)
        .contains(young, foreign)
        .containsAll(others);
    update();
    product.runOnce();
    product.assertMirrored(ITEMS);
  }

  @Test
  void compactWithNoDaemonNamesADamagedFileAndSucceedsOnceItIsRestored() throws IOException {
    Path file = copyAndUpdate();
    byte[] whole = Files.readAllBytes(file);
    Files.write(file, new byte[whole.length]);

    assertThat(product.command("compact").assertExit(2).output())
        .contains(ITEMS + " cannot be compacted", file.getFileName() + " is damaged");

    Files.write(file, whole);
    product.command("compact").assertExit(0);
    product.assertMirrored(ITEMS);
  }

  @Test
  void compactWithNoDaemonReportsAFailedReadAsAnOutage() throws IOException {
    Path file = copyAndUpdate();
    Files.delete(file);
    // A folder opens as a file does, and then fails every read.
    Files.createDirectory(file);

    product.command("compact").assertExit(3);
  }

  /** Returns the data file of the first copy, which now has deletes and waits for compaction. */
  private Path copyAndUpdate() throws IOException {
    product.set("maintenance.enabled", false).runOnce();
    Path file = files(items(), "data").get(0);
    update();
    product.runOnce();
    return file;
  }

  private void update() {
    source.execute(
        "update items set note = 'round %1$d' where id %% 17 = %1$d %% 17".formatted(++round));
  }

  private Table items() {
    return product.mirror().table(ITEMS);
  }

  private Map<String, String> summary() {
    return items().currentSnapshot().summary();
  }

  private Table stateTable() {
    return product.mirror().tables().stream()
        .filter(table -> table.location().contains("/state_"))
        .findFirst()
        .orElseThrow();
  }

  private Path stray(String name, Duration age) throws IOException {
    Path file = Files.writeString(folder(items(), "data").resolve(name), "left by a crash");
    return Files.setLastModifiedTime(file, FileTime.from(Instant.now().minus(age)));
  }

  private static List<Path> files(Table table, String folder) throws IOException {
    try (Stream<Path> files = Files.list(folder(table, folder))) {
      return files.toList();
    }
  }

  private static Path folder(Table table, String name) {
    return Path.of(table.location().substring("file:".length()), name);
  }
}
