package io.icewake.connect;

import io.icewake.source.TableName;
import java.util.Optional;
import org.apache.kafka.connect.connector.ConnectRecord;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.header.Header;
import org.jspecify.annotations.Nullable;

/** One of Debezium's change events. An {@link EnvelopeDecoder} gives its values their types. */
public record ChangeEnvelope(
    ConnectRecord<?> record, Struct value, Struct source, Operation operation) {
  private static final String OLD_KEY = "__debezium.oldkey";
  private static final String NEW_KEY = "__debezium.newkey";

  /** What happened. */
  public enum Operation {
    /** A snapshot found the row. */
    READ,
    CREATE,
    UPDATE,
    DELETE,
    TRUNCATE
  }

  /**
   * Opens a record.
   *
   * @return empty for one that changes no row: a tombstone, heartbeat, transaction marker, schema
   *     change, notification or logical message
   * @throws UnreadableRecordException if it is none of Debezium's
   */
  public static Optional<ChangeEnvelope> of(ConnectRecord<?> record) {
    if (record.value() == null) {
      return Optional.empty();
    }
    if (!(record.value() instanceof Struct value)) {
      throw RecordErrorCode.RECORD_SCHEMA_MISSING.exception(
          "The record's value is not a struct with a schema.",
          "Use a converter that keeps schemas.");
    }
    Object code = field(value, "op");
    if (code != null && field(value, "source") instanceof Struct source) {
      Operation operation = operation(code.toString());
      if (operation != null && value.schema().field("after") != null) {
        return Optional.of(new ChangeEnvelope(record, value, source, operation));
      }
    }
    if ("m".equals(code) || ControlRecordType.of(record) != ControlRecordType.NONE) {
      return Optional.empty();
    }
    throw RecordErrorCode.RECORD_MALFORMED.exception(
        "The record is not a Debezium change event with op, source and after.",
        "Remove any transform that unwraps it.");
  }

  /** The delete that a tombstone stands for, of a row that has only the key's columns. */
  public static ChangeEnvelope ofTombstone(ConnectRecord<?> record) {
    if (!(record.key() instanceof Struct key)) {
      throw RecordErrorCode.RECORD_SCHEMA_MISSING.exception(
          "A tombstone's key is not a struct with a schema.",
          "Use a key converter that keeps schemas.");
    }
    SchemaBuilder schema = SchemaBuilder.struct().field("after", key.schema());
    schema.field("ts_ms", Schema.OPTIONAL_INT64_SCHEMA);
    Struct value = new Struct(schema.build()).put("ts_ms", record.timestamp());
    Struct source = new Struct(SchemaBuilder.struct().build());
    return new ChangeEnvelope(record, value, source, Operation.DELETE);
  }

  /** The table, under its schema or, where there are none, its database. */
  public TableName table() {
    Object schema = either("schema", either("db", field(source, "keyspace")));
    Object table = either("table", field(source, "collection"));
    if (schema == null || table == null) {
      throw RecordErrorCode.RECORD_MALFORMED.exception(
          "The record's source block names no table.", "Remove any transform that changes it.");
    }
    return new TableName(schema.toString(), table.toString());
  }

  /** When the source made the change or, if it does not say, when the connector saw it. */
  public long timeMicros() {
    if (field(source, "ts_us") instanceof Long micros && micros > 0) {
      return micros;
    }
    if (field(source, "ts_ms") instanceof Long millis && millis > 0) {
      return millis * 1000;
    }
    return field(value, "ts_ms") instanceof Long millis ? millis * 1000 : 0;
  }

  /** A field of the block that says where the change came from, such as {@code db}. */
  public @Nullable Object source(String name) {
    return field(source, name);
  }

  /** Whether it is the delete or the create into which Debezium splits a change of key. */
  public boolean isHalfOfKeyChange() {
    return operation != Operation.UPDATE
        && record.headers().lastWithName(operation == Operation.DELETE ? NEW_KEY : OLD_KEY) != null;
  }

  /**
   * Whether it is MongoDB's update without the document. That is harmless only if the connector
   * looks documents up, since the document was then gone, and its delete follows.
   */
  public boolean lacksDocument() {
    return operation == Operation.UPDATE && isDocument() && after() == null;
  }

  boolean isDocument() {
    return source.schema().field("collection") != null
        && value.schema().field("updateDescription") != null;
  }

  @Nullable Struct key() {
    if (record.key() == null || record.key() instanceof Struct) {
      return (Struct) record.key();
    }
    throw RecordErrorCode.RECORD_SCHEMA_MISSING.exception(
        "The record's key is not a struct with a schema.",
        "Use a key converter that keeps schemas.");
  }

  @Nullable Schema keySchema() {
    Struct key = key();
    return key == null ? null : key.schema();
  }

  @Nullable Struct oldKey() {
    Header header = record.headers().lastWithName(OLD_KEY);
    return header != null && header.value() instanceof Struct key ? key : null;
  }

  @Nullable Object before() {
    return field(value, "before");
  }

  @Nullable Object after() {
    return field(value, "after");
  }

  /** Null if there is no such field. {@link Struct#get} would give a default in place of NULL. */
  public static @Nullable Object field(Struct struct, String name) {
    return struct.schema().field(name) == null ? null : struct.getWithoutDefault(name);
  }

  private @Nullable Object either(String name, @Nullable Object otherwise) {
    Object found = field(source, name);
    return found == null || "".equals(found) ? otherwise : found;
  }

  private static @Nullable Operation operation(String code) {
    return switch (code) {
      case "r" -> Operation.READ;
      case "c" -> Operation.CREATE;
      case "u" -> Operation.UPDATE;
      case "d" -> Operation.DELETE;
      case "t" -> Operation.TRUNCATE;
      default -> null;
    };
  }
}
