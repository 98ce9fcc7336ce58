package io.icewake.it.bench;

import io.icewake.it.rig.Mirror;
import io.icewake.it.rig.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.Table;

/** icewake through its launcher, with default settings. It can go back to the end of its copy. */
final class Daemon {
  /** The line that it logs just before its first step. */
  static final String READY = "Mirroring";

  private final Plan plan;
  private final Shop shop;
  private final Path folder;

  Daemon(Plan plan, Shop shop) throws IOException {
    this.plan = plan;
    this.shop = shop;
    this.folder = plan.newFolder("pipeline");
  }

  /** Copies from nothing, and keeps the result for {@link #rewind}. */
  Run copy() throws Exception {
    shop.dropSlots();
    Folders.delete(warehouse());
    Run run;
    try (Child child = start("")) {
      run = child.between(child.awaitLine(READY), awaitCaughtUp(child), shop.rows());
      child.stop();
    }
    check();
    shop.copySlot(name(), savedSlot());
    Folders.copy(warehouse(), folder.resolve("saved"));
    return run;
  }

  /** Takes in all changes since the copy. */
  Run drain() throws Exception {
    rewind();
    Run run;
    try (Child child = start("")) {
      Child.Mark ready = child.awaitLine(READY);
      Child.Mark reading = child.await("the first change", this::isReading);
      run =
          child
              .between(ready, awaitCaughtUp(child), shop.changes())
              .startingAfter(child.secondsTo(reading));
      child.stop();
    }
    check();
    return run;
  }

  /** Puts the warehouse and the slot back to the end of the copy. */
  void rewind() throws Exception {
    Folders.copy(folder.resolve("saved"), warehouse());
    shop.copySlot(savedSlot(), name());
  }

  Child start(String moreSettings) throws IOException {
    Files.writeString(
        folder.resolve("icewake.yaml"),
        """
        source: {url: "%s"}
        target: {warehouse: "%s"}
        http: {listen: "off"}
        %s"""
            .formatted(shop.database().url(), warehouse(), moreSettings));
    return new Child(
        new ProcessBuilder(Rig.CHECKOUT.resolve("bin/icewake").toString(), "run")
            .directory(folder.toFile()));
  }

  Child.Mark awaitCaughtUp(Child child) throws Exception {
    try (Positions positions = new Positions(warehouse())) {
      return child.await("the last commit", () -> positions.havePassed(shop.lastChanges()));
    }
  }

  /** Holds the warehouse to the source. Trino is quicker on one table, and slower on many. */
  void check() throws IOException {
    if (shop.shape().tables() == 1) {
      trino().check(shop.shape(), Shape.table(0), shop.digest(0));
      return;
    }
    Map<String, Table> tables = new HashMap<>();
    new Mirror(warehouse())
        .tables()
        .forEach(table -> tables.put(table.properties().get("icewake.source-table"), table));
    for (int number = 0; number < shop.shape().tables(); number++) {
      shop.digest(number)
          .check("Iceberg's reader", Digest.of(shop.shape(), tables.get(Shape.table(number))));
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
    return "icewake_" + shop.database().name();
  }

  /** A copy of its slot as it was after the first copy. */
  String savedSlot() {
    return name() + "_saved";
  }

  private boolean isReading() {
    return !shop.database()
        .query(
            """
            select from pg_stat_replication, pg_replication_slots
            where slot_name = '%s' and sent_lsn > confirmed_flush_lsn"""
                .formatted(savedSlot()))
        .isEmpty();
  }
}
