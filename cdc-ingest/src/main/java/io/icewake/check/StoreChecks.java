package io.icewake.check;

import io.icewake.catalog.Catalogs;
import io.icewake.catalog.OwnTables;
import io.icewake.check.CheckReport.Item;
import io.icewake.check.CheckReport.Result;
import io.icewake.config.Settings;
import io.icewake.text.Units;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;

/** Whether files can be kept in the warehouse, as far as that shows without writing one. */
final class StoreChecks {
  private static final long LITTLE_ROOM = 1L << 30;

  private StoreChecks() {}

  static List<Item> run(Settings settings, Optional<Catalog> catalog) {
    return List.of(
        Catalogs.localFolder(settings.target())
            .map(StoreChecks::folder)
            .orElseGet(() -> remote(settings, catalog)));
  }

  private static Item folder(Path warehouse) {
    Path nearest = warehouse;
    while (!Files.exists(nearest, LinkOption.NOFOLLOW_LINKS) && nearest.getParent() != null) {
      nearest = nearest.getParent();
    }
    if (!Files.isDirectory(nearest) || !Files.isWritable(nearest)) {
      return Item.of(
          Result.ERROR,
          nearest + " is not a folder that this user can write.",
          "Change its permissions, or set target.warehouse to another folder.");
    }
    long free = nearest.toFile().getUsableSpace();
    String message =
        "%s can be %s, and its disk has %s free."
            .formatted(
                warehouse, nearest.equals(warehouse) ? "written" : "made", Units.bytes(free));
    return free < LITTLE_ROOM
        ? Item.of(Result.WARNING, message, "Make room, or set target.warehouse to another disk.")
        : Item.ok(message);
  }

  /**
   * Only a table has the means to reach the store, since a catalog may hand out the credentials.
   */
  private static Item remote(Settings settings, Optional<Catalog> catalog) {
    String warehouse = settings.target().warehouse();
    Optional<Table> state =
        catalog
            .flatMap(found -> OwnTables.find(found, OwnTables.state(settings.name())))
            .filter(table -> table.currentSnapshot() != null);
    if (state.isEmpty()) {
      return Item.of(
          Result.SKIPPED,
          warehouse
              + " is tested by the first run, which writes to it before it changes the source.",
          "");
    }
    state.get().currentSnapshot().allManifests(state.get().io());
    return Item.ok(warehouse + " can be read. Writing was not tried.");
  }
}
