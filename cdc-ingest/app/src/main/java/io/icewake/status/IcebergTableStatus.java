package io.icewake.status;

import io.icewake.writer.TableStateException;
import io.icewake.writer.commit.CommitRecord;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.HistoryEntry;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * What a mirror's own metadata says, which other engines can change too.
 *
 * @param table the source's name for it
 * @param timeTravelSince the earliest time as of which it can be read; null with no snapshot
 * @param snapshots those that can be read by time, so not older ones that only a tag keeps
 * @param renamedColumns from the source's name to Iceberg's, where Iceberg cannot take the first
 */
public record IcebergTableStatus(
    String table,
    @Nullable Instant timeTravelSince,
    int snapshots,
    Map<String, String> renamedColumns) {

  static IcebergTableStatus of(String source, Table table) {
    List<HistoryEntry> log = table.history();
    return new IcebergTableStatus(
        source,
        log.isEmpty() ? null : Instant.ofEpochMilli(log.get(0).timestampMillis()),
        log.size(),
        renamedColumns(table));
  }

  private static Map<String, String> renamedColumns(Table table) {
    try {
      return CommitRecord.parse(table.name(), table.properties())
          .columns()
          .storedNames(table.schema());
    } catch (TableStateException notOurs) {
      // Another engine has replaced the table, which suspends it with that reason.
      return Map.of();
    }
  }
}
