package io.icewake.check;

import io.icewake.config.DeleteMode;
import io.icewake.config.ReplicationMode;
import io.icewake.config.Settings;
import io.icewake.config.TableSettings;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.text.Units;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import org.apache.iceberg.types.Type.TypeID;

/** Compares the size that the key index may reach with {@code index.memory}. */
final class IndexSizeCheck {
  // The index's upper bounds for each row.
  private static final int INTEGER_KEY_BYTES = 24;
  private static final int OTHER_KEY_BYTES = 36;
  private static final int ASCENDING_KEY_BYTES = 2;

  private IndexSizeCheck() {}

  static Finding check(Settings settings, DiscoveredTables discovered) {
    DeleteMode deletes = settings.index().deletes();
    if (deletes == DeleteMode.MIXED) {
      return Finding.ok("With index.deletes: mixed, no index is kept between commits.");
    }
    long rows = 0;
    long least = 0;
    long most = 0;
    for (SourceTable table : discovered.tables()) {
      TableSettings rules = settings.table(table.name().schema(), table.name().table());
      if (rules.mode() != ReplicationMode.HISTORY) {
        long estimate = Math.max(0, discovered.estimatedRows().getOrDefault(table.name(), 0L));
        boolean integer = hasIntegerKey(table.shape(), rules);
        rows += estimate;
        least += estimate * (integer ? ASCENDING_KEY_BYTES : OTHER_KEY_BYTES);
        most += estimate * (integer ? INTEGER_KEY_BYTES : OTHER_KEY_BYTES);
      }
    }
    long memory = settings.index().memoryBytes();
    String need =
        "By the source's estimate of %s, the index needs up to %s. index.memory is %s."
            .formatted(Units.count(rows, "row"), Units.bytes(most), Units.bytes(memory));
    if (most <= memory) {
      return Finding.ok(need);
    }
    if (least <= memory) {
      return Finding.ok(
          "%s Integer keys that ascend and seldom change need only %s."
              .formatted(need, Units.bytes(least)));
    }
    return Finding.warning(
        CheckErrorCode.INDEX_MEMORY_LOW,
        need
            + (deletes == DeleteMode.POSITION
                ? " Keys that do not fit are looked up, which slows commits."
                : " Keys that do not fit get equality deletes, which some readers refuse."),
        "Raise index.memory, and the heap with ICEWAKE_HEAP. The rows are right either way.");
  }

  private static boolean hasIntegerKey(TableShape shape, TableSettings rules) {
    if (shape.key().size() != 1) {
      return false;
    }
    Column key = shape.columns().get(shape.key().get(0));
    TypeID type = key.type().typeId();
    return (type == TypeID.INTEGER || type == TypeID.LONG)
        && !rules.columns().containsKey(key.name());
  }
}
