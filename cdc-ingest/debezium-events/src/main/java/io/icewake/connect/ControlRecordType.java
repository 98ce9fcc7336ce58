package io.icewake.connect;

import org.apache.kafka.connect.connector.ConnectRecord;
import org.apache.kafka.connect.data.Struct;

/** The records that Debezium sends beside its change events, by the names of their schemas. */
public enum ControlRecordType {
  HEARTBEAT,
  TRANSACTION,
  SCHEMA_CHANGE,
  NOTIFICATION,
  MESSAGE,
  /** No control record. */
  NONE;

  public static ControlRecordType of(ConnectRecord<?> record) {
    String name = record.value() instanceof Struct value ? "" + value.schema().name() : "";
    return switch (name.substring(Math.max(name.lastIndexOf('.'), 0))) {
      case ".Heartbeat" -> HEARTBEAT;
      case ".TransactionMetadataValue" -> TRANSACTION;
      case ".SchemaChangeValue" -> SCHEMA_CHANGE;
      case ".Notification" -> NOTIFICATION;
      case ".MessageValue" -> MESSAGE;
      default -> NONE;
    };
  }
}
