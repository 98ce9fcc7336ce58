package io.icewake.plugin;

import java.util.Map;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** Reads the records that are no changes. */
final class ControlRecords {
  private ControlRecords() {}

  /** Whether the name of the value's schema ends so, as in {@code Heartbeat}. */
  static boolean is(SourceRecord record, String kind) {
    return record.valueSchema() != null
        && String.valueOf(record.valueSchema().name()).endsWith("." + kind);
  }

  /** What a notification says of a snapshot, such as {@code COMPLETED}; else nothing. */
  static String snapshotStep(SourceRecord record) {
    return is(record, "Notification") && "Initial Snapshot".equals(field(record, "aggregate_type"))
        ? String.valueOf(field(record, "type"))
        : "";
  }

  static @Nullable Object additionalData(SourceRecord notification, String name) {
    return field(notification, "additional_data") instanceof Map<?, ?> data ? data.get(name) : null;
  }

  static @Nullable Object field(SourceRecord record, String name) {
    return record.value() instanceof Struct value && value.schema().field(name) != null
        ? value.get(name)
        : null;
  }
}
