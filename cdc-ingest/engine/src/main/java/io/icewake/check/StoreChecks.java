package io.icewake.check;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.catalog.Catalogs;
import io.icewake.catalog.InternalTables;
import io.icewake.config.Settings;
import io.icewake.config.TargetSettings;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.source.Finding;
import io.icewake.text.Units;
import java.io.FileNotFoundException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.SupportsPrefixOperations;

/** Whether files can be kept in the warehouse, as far as that shows without writing one. */
final class StoreChecks {
  private static final long LITTLE_ROOM = 1L << 30;

  private StoreChecks() {}

  static Finding run(Settings settings, Optional<Catalog> catalog) {
    return Catalogs.localFolder(settings.target())
        .map(StoreChecks::folder)
        .orElseGet(() -> remote(settings, catalog));
  }

  private static Finding folder(Path warehouse) {
    Path nearest = warehouse;
    while (!Files.exists(nearest, LinkOption.NOFOLLOW_LINKS) && nearest.getParent() != null) {
      nearest = nearest.getParent();
    }
    if (!Files.isDirectory(nearest) || !Files.isWritable(nearest)) {
      return Finding.error(
          StandardErrorCode.STORE_MISCONFIGURED,
          nearest + " is not a folder that this user can write.",
          "Change its permissions, or set target.warehouse to another folder.");
    }
    long free = nearest.toFile().getUsableSpace();
    String message =
        "%s can be %s, and its disk has %s free."
            .formatted(
                warehouse, nearest.equals(warehouse) ? "written" : "made", Units.bytes(free));
    return free < LITTLE_ROOM
        ? Finding.warning(
            CheckErrorCode.STORE_LOW_ON_SPACE,
            message,
            "Make room, or set target.warehouse to another disk.")
        : Finding.ok(message);
  }

  /** Goes through a table if there is one, since a catalog may hand out the credentials. */
  private static Finding remote(Settings settings, Optional<Catalog> catalog) {
    String warehouse = settings.target().warehouse();
    Optional<Table> state =
        catalog
            .flatMap(found -> InternalTables.find(found, InternalTables.state(settings.name())))
            .filter(table -> table.currentSnapshot() != null);
    if (state.isEmpty()) {
      return list(settings.target());
    }
    state.get().currentSnapshot().allManifests(state.get().io());
    return Finding.ok(warehouse + " can be read. Writing was not tried.");
  }

  private static Finding list(TargetSettings target) {
    try (FileIO store = Catalogs.openStore(target, Map.of("s3.retry.num-retries", "1"))) {
      String folder = target.warehouse() + "/";
      if (store instanceof SupportsPrefixOperations listing) {
        boolean empty = !listing.listPrefix(folder).iterator().hasNext();
        return reached(target, empty);
      }
      return reached(target, !store.newInputFile(folder).exists());
    } catch (SetupException e) {
      throw e;
    } catch (RuntimeException e) {
      if (e.getCause() instanceof FileNotFoundException) {
        return reached(target, true);
      }
      String message =
          target.warehouse() + " cannot be listed: " + CatalogSecrets.describe(e, target);
      boolean mayBeVended =
          "rest".equalsIgnoreCase(target.catalog().get("type"))
              && !target.catalog().containsKey("s3.access-key-id");
      return mayBeVended
          ? Finding.warning(
              StandardErrorCode.STORE_ACCESS_DENIED,
              message,
              "If the catalog hands out the store's credentials, check again after the first run.")
          : Finding.error(
              StandardErrorCode.STORE_MISCONFIGURED,
              message,
              "Create the bucket, or correct the store's address and credentials in target.catalog.");
    }
  }

  private static Finding reached(TargetSettings target, boolean empty) {
    return Finding.ok(
        "%s can be reached%s. Writing was not tried."
            .formatted(target.warehouse(), empty ? ", and is empty" : ""));
  }
}
