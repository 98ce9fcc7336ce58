package io.icewake.check;

import io.icewake.config.MaintenanceSettings;
import io.icewake.config.Settings;
import io.icewake.config.TableRule;
import io.icewake.source.Finding;
import io.icewake.text.Units;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.TableProperties;

/** Estimates the metadata file of a table that may keep more snapshots than it does by default. */
final class MetadataSizeCheck {
  private static final long BYTES_PER_SNAPSHOT = 1000;

  /** From here on, writing and parsing the file takes a good part of a second. */
  private static final long LARGE_BYTES = 16 << 20;

  private MetadataSizeCheck() {}

  static List<Finding> check(Settings settings) {
    MaintenanceSettings maintenance = settings.maintenance();
    if (!maintenance.enabled()) {
      return List.of();
    }
    long interval = settings.commit().interval().toMillis();
    List<Finding> findings = new ArrayList<>();
    long kept =
        Math.min(maintenance.maxSnapshots(), maintenance.keepSnapshots().toMillis() / interval);
    String fix = "Shorten it, raise commit.interval, or limit maintenance.max-snapshots.";
    findings.addAll(estimate("maintenance.keep-snapshots", kept, fix));
    for (TableRule rule : settings.tables()) {
      String age = rule.properties().getOrDefault(TableProperties.MAX_SNAPSHOT_AGE_MS, "");
      if (age.matches("\\d{1,15}")) {
        String setting = TableProperties.MAX_SNAPSHOT_AGE_MS + " of " + rule.tables();
        kept = Long.parseLong(age) / interval;
        findings.addAll(estimate(setting, kept, "Shorten it, or raise commit.interval."));
      }
    }
    return findings;
  }

  private static List<Finding> estimate(String setting, long snapshots, String fix) {
    if (snapshots <= MaintenanceSettings.DEFAULT_CAP) {
      return List.of();
    }
    long bytes = snapshots * BYTES_PER_SNAPSHOT;
    String message =
        ("With %s, a table that changes in every commit interval keeps about %s. Its metadata file,"
                + " which each commit writes and each query reads, then has about %s.")
            .formatted(setting, Units.count(snapshots, "snapshot"), Units.bytes(bytes));
    return List.of(
        bytes < LARGE_BYTES
            ? Finding.ok(message)
            : Finding.warning(CheckErrorCode.METADATA_LARGE, message, fix));
  }
}
