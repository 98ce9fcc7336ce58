package io.icewake.connect;

import io.icewake.source.TableName;
import java.util.Optional;
import org.apache.kafka.connect.connector.ConnectRecord;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.header.Header;
import org.jspecify.annotations.Nullable;

/** One of Debezium's change events. An {@link EnvelopeDecoder} gives its values their types. */
public final class ChangeEnvelope {
  private static final String OLD_KEY = "__debezium.oldkey";
  private static final String NEW_KEY = "__debezium.newkey";

  private final ConnectRecord<?> record;
  private final Struct value;
  private final Struct source;
  private final Operation operation;

  /** What happened. */
  public enum Operation {
    /** A snapshot found the row. */
    READ,
    CREATE,
    UPDATE,
    DELETE,
    TRUNCATE
  }

  private ChangeEnvelope(
      ConnectRecord<?> record, Struct value, Struct source, Operation operation) {
    this.record = record;
    this.value = value;
    this.source = source;
    this.operation = operation;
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
      throw new UnreadableRecordException(
          RecordErrorCode.RECORD_SCHEMA_MISSING,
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
    throw new UnreadableRecordException(
        RecordErrorCode.RECORD_MALFORMED,
        "The record is not a Debezium change event with op, source and after.",
        "Remove any transform that unwraps it.");
  }

  /** The delete that a tombstone stands for, of a row that has only the key's columns. */
  public static ChangeEnvelope ofTombstone(ConnectRecord<?> record) {
    if (!(record.key() instanceof Struct key)) {
      throw new UnreadableRecordException(
          RecordErrorCode.RECORD_SCHEMA_MISSING,
          "A tombstone's key is not a struct with a schema.",
          "Use a key converter that keeps schemas.");
    }
    Struct value =
        new Struct(
            SchemaBuilder.struct()
                .field("after", key.schema())
                .field("ts_ms", Schema.OPTIONAL_INT64_SCHEMA)
                .build());
    value.put("ts_ms", record.timestamp());
    return new ChangeEnvelope(
        record, value, new Struct(SchemaBuilder.struct().build()), Operation.DELETE);
  }

  public Operation operation() {
    return operation;
  }

  /** The table, under its schema or, where there are none, its database. */
  public TableName table() {
    Object schema = either("schema", either("db", field(source, "keyspace")));
    Object table = either("table", field(source, "collection"));
    if (schema == null || table == null) {
      throw new UnreadableRecordException(
          RecordErrorCode.RECORD_MALFORMED,
          "The record's source block names no table.",
          "Remove any transform that changes it.");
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

  Struct value() {
    return value;
  }

  @Nullable Struct key() {
    if (record.key() == null || record.key() instanceof Struct) {
      return (Struct) record.key();
    }
    throw new UnreadableRecordException(
        RecordErrorCode.RECORD_SCHEMA_MISSING,
        "The record's key is not a struct with a schema.",
        "Use a key converter that keeps schemas.");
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
    Field field = struct.schema().field(name);
    return field == null ? null : struct.getWithoutDefault(name);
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
