package io.icewake.plugin;

import static io.icewake.connect.ChangeEnvelope.field;

import io.icewake.connect.ControlRecordType;
import java.util.Map;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/** The steps that Debezium's notifications report of its initial snapshot. */
enum SnapshotProgress {
  /** The connector knows its schemas, and reads rows. */
  IN_PROGRESS,
  TABLE_SCAN_COMPLETED,
  COMPLETED,
  SKIPPED,
  /** Any other record. */
  NONE;

  static SnapshotProgress of(SourceRecord record) {
    if (ControlRecordType.of(record) == ControlRecordType.NOTIFICATION
        && record.value() instanceof Struct value
        && "Initial Snapshot".equals(field(value, "aggregate_type"))) {
      for (SnapshotProgress step : values()) {
        if (step.name().equals(field(value, "type"))) {
          return step;
        }
      }
    }
    return NONE;
  }

  static Map<?, ?> additionalData(SourceRecord notification) {
    Object data = field((Struct) notification.value(), "additional_data");
    return data instanceof Map<?, ?> map ? map : Map.of();
  }
}
