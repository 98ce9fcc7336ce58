package io.icewake.it.bench;

import io.icewake.config.SourceReader;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.apache.iceberg.Table;

/** icewake through its launcher, with default settings. It can go back to the end of its copy. */
final class Daemon {
  /** The line that it logs just before its first step. */
  static final String READY = "Mirroring";

  private final Plan plan;
  private final PostgresWorkload workload;
  private final Path folder;

  Daemon(Plan plan, PostgresWorkload workload) throws IOException {
    this.plan = plan;
    this.workload = workload;
    this.folder = plan.newFolder("pipeline");
  }

  /** Copies from nothing, and keeps the result for {@link #rewind}. */
  Run copy() throws Exception {
    workload.dropSlots();
    Folders.delete(warehouse());
    Run run;
    try (ChildProcess child = start("")) {
      run = child.between(child.awaitLine(READY), awaitCaughtUp(child), workload.rows());
      child.stop();
    }
    check();
    workload.copySlot(name(), savedSlot());
    Folders.copy(warehouse(), folder.resolve("saved"));
    return run;
  }

  /** Takes in all changes since the copy. */
  Run drain() throws Exception {
    return drain(SourceReader.NATIVE);
  }

  Run drain(SourceReader reader) throws Exception {
    rewind();
    Run run;
    try (ChildProcess child = start(reader, "")) {
      ChildProcess.Mark ready = child.awaitLine(READY);
      ChildProcess.Mark reading = child.await("the first change", this::isReading);
      run =
          child
              .between(ready, awaitCaughtUp(child), workload.changes())
              .startingAfter(child.secondsTo(reading));
      child.stop();
    }
    check();
    return run;
  }

  /** Puts the warehouse and the slot back to the end of the copy. */
  void rewind() throws Exception {
    Folders.copy(folder.resolve("saved"), warehouse());
    workload.copySlot(savedSlot(), name());
  }

  ChildProcess start(String moreSettings) throws IOException {
    return start(SourceReader.NATIVE, moreSettings);
  }

  private ChildProcess start(SourceReader reader, String moreSettings) throws IOException {
    Files.writeString(
        folder.resolve("icewake.yaml"),
        """
        source: {url: "%s", reader: %s}
        target: {warehouse: "%s"}
        http: {listen: "off"}
        %s"""
            .formatted(
                workload.database().url(),
                reader.name().toLowerCase(Locale.ROOT),
                warehouse(),
                moreSettings));
    return new ChildProcess(
        new ProcessBuilder(TestHarness.CHECKOUT.resolve("bin/icewake").toString(), "run")
            .directory(folder.toFile()));
  }

  ChildProcess.Mark awaitCaughtUp(ChildProcess child) throws Exception {
    try (Positions positions = new Positions(warehouse())) {
      return child.await("the last commit", () -> positions.havePassed(workload.lastChanges()));
    }
  }

  /** Holds the warehouse to the source. Trino is quicker on one table, and slower on many. */
  void check() throws IOException {
    if (workload.shape().tables() == 1) {
      trino().check(workload.shape(), Shape.table(0), workload.digest(0));
      return;
    }
    Map<String, Table> tables = new HashMap<>();
    new WarehouseReader(warehouse())
        .tables()
        .forEach(table -> tables.put(table.properties().get("icewake.source-table"), table));
    for (int number = 0; number < workload.shape().tables(); number++) {
      workload
          .digest(number)
          .check(
              "Iceberg's reader",
              TableDigest.of(workload.shape(), tables.get(Shape.table(number))));
    }
  }

  /** Through a new link, since Trino would keep reading a catalog file that has been replaced. */
  Reader trino() throws IOException {
    return Reader.trino(
        Files.createSymbolicLink(plan.newFolder("view").resolve("warehouse"), warehouse()));
  }

  Path warehouse() {
    return folder.resolve("warehouse");
  }

  /** Of both its slot and its publication. */
  String name() {
    return "icewake_" + workload.database().name();
  }

  /** A copy of its slot as it was after the first copy. */
  String savedSlot() {
    return name() + "_saved";
  }

  private boolean isReading() {
    return !workload
        .database()
        .query(
            """
            select from pg_stat_replication, pg_replication_slots
            where slot_name = '%s' and sent_lsn > confirmed_flush_lsn"""
                .formatted(savedSlot()))
        .isEmpty();
  }
}
