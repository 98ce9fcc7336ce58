package io.icewake.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.zip.CRC32;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/**
 * Decodes the rows of a relational table.
 *
 * <p>Where there is a key, nothing is taken from the old row: Debezium makes up zeros and defaults
 * for the columns that the log left out of it.
 */
final class RelationalDecoder implements EnvelopeDecoder {
  private final UnavailableValue placeholder;
  private final List<Field> fields;
  private final ConnectType[] types;
  private final boolean[] inKey;
  private final TableShape shape;
  private Schema rowSchema;
  private @Nullable Schema keySchema;

  RelationalDecoder(
      Schema envelope, @Nullable Schema keySchema, String placeholder, List<String> chosenKey) {
    this.placeholder = new UnavailableValue(placeholder);
    this.rowSchema = envelope.field("after").schema();
    this.keySchema = keySchema;
    if (rowSchema.type() != Schema.Type.STRUCT) {
      throw RecordErrorCode.RECORD_MALFORMED.exception(
          "The record's after field is neither a row nor a MongoDB document.", "");
    }
    fields = rowSchema.fields();
    types =
        fields.stream().map(field -> ConnectTypes.of(field.schema())).toArray(ConnectType[]::new);
    inKey = new boolean[types.length];
    List<Integer> key = keyNames(chosenKey).stream().map(this::keyIndex).toList();
    key.forEach(index -> inKey[index] = true);
    shape = new TableShape(columns(), key);
  }

  /** Positive, since the negative id stands for the column when it is hashed. */
  static int columnId(String name) {
    CRC32 checksum = new CRC32();
    checksum.update(name.getBytes(UTF_8));
    return (int) (checksum.getValue() % Integer.MAX_VALUE) + 1;
  }

  @Override
  public boolean fits(ChangeEnvelope envelope) {
    if (envelope.operation() == ChangeEnvelope.Operation.TRUNCATE) {
      return true;
    }
    Schema row = envelope.value().schema().field("after").schema();
    Schema key = envelope.keySchema();
    if (!rowSchema.equals(row) || !Objects.equals(keySchema, key)) {
      return false;
    }
    // The next envelope most likely has these very instances, which compare at once.
    rowSchema = row;
    keySchema = key;
    return true;
  }

  @Override
  public TableShape shape() {
    return shape;
  }

  @Override
  public Set<String> filledColumns() {
    return fields.stream()
        .filter(field -> isRequired(field.schema()) || ConnectTypes.mayHaveDefault(field.schema()))
        .map(Field::name)
        .collect(Collectors.toUnmodifiableSet());
  }

  @Override
  public Map<String, String> sourceTypes() {
    Map<String, String> found = new HashMap<>();
    fields.forEach(field -> found.put(field.name(), ConnectTypes.sourceType(field.schema())));
    found.values().removeIf(String::isEmpty);
    return found;
  }

  @Override
  public RowChange decode(ChangeEnvelope envelope) {
    return switch (envelope.operation()) {
      case READ, CREATE ->
          new RowChange.Insert(
              newRow(envelope, envelope.isHalfOfKeyChange() ? Unchanged.VALUE : null));
      case UPDATE ->
          new RowChange.Update(
              keySchema == null ? oldRow(envelope) : null, newRow(envelope, Unchanged.VALUE));
      case DELETE ->
          new RowChange.Delete(keySchema == null ? oldRow(envelope) : keyOnly(envelope.key()));
      case TRUNCATE -> new RowChange.Truncate();
    };
  }

  @Override
  public RowChange decodeKeyChange(ChangeEnvelope create) {
    return new RowChange.Update(keyOnly(create.oldKey()), newRow(create, Unchanged.VALUE));
  }

  private static boolean isRequired(Schema schema) {
    return !schema.isOptional()
        || (schema.parameters() != null && schema.parameters().containsKey(REQUIRED));
  }

  private @Nullable Object[] newRow(ChangeEnvelope envelope, @Nullable Object unavailable) {
    if (!(envelope.after() instanceof Struct after)) {
      throw RecordErrorCode.RECORD_INCOMPLETE.exception(
          "A change lacks its new row.", "Log whole rows.");
    }
    @Nullable Object[] row = values(after, unavailable);
    for (int index : shape.key()) {
      if (row[index] == null) {
        throw RecordErrorCode.RECORD_KEY_UNUSABLE.exception(
            "Key column %s is null.".formatted(fields.get(index).name()),
            "Choose a key that never is.");
      }
    }
    return row;
  }

  private @Nullable Object[] oldRow(ChangeEnvelope envelope) {
    if (!(envelope.before() instanceof Struct before)) {
      throw RecordErrorCode.RECORD_INCOMPLETE.exception(
          "A change has neither a key nor the old row.",
          "Give the table a primary key, or log whole old rows.");
    }
    return values(before, null);
  }

  /** Puts {@code unavailable} for each placeholder; if that is null, they are ordinary values. */
  private @Nullable Object[] values(Struct struct, @Nullable Object unavailable) {
    @Nullable Object[] row = new Object[types.length];
    for (int i = 0; i < row.length; i++) {
      Object value = struct.getWithoutDefault(fields.get(i).name());
      if (value != null) {
        boolean missing = unavailable != null && placeholder.matches(value);
        row[i] = missing ? unavailable : types[i].convert(value, inKey[i]);
        if (missing && inKey[i]) {
          throw RecordErrorCode.RECORD_INCOMPLETE.exception(
              "The source did not send key column %s.".formatted(fields.get(i).name()),
              "Log whole old rows.");
        }
      }
    }
    return row;
  }

  private @Nullable Object[] keyOnly(@Nullable Struct key) {
    @Nullable Object[] row = new Object[types.length];
    for (int index : shape.key()) {
      String name = fields.get(index).name();
      Object value = key == null ? null : ChangeEnvelope.field(key, name);
      if (value == null) {
        throw RecordErrorCode.RECORD_INCOMPLETE.exception(
            "A change lacks the old value of key column %s.".formatted(name),
            "Make the source log it.");
      }
      row[index] = types[index].convert(value, true);
    }
    return row;
  }

  private List<String> keyNames(List<String> chosen) {
    if (keySchema == null) {
      return chosen;
    }
    List<String> own = keySchema.fields().stream().map(Field::name).toList();
    if (!chosen.isEmpty() && !Set.copyOf(chosen).equals(Set.copyOf(own))) {
      throw RecordErrorCode.RECORD_KEY_UNUSABLE.exception(
          "Its records have the key %s, not %s.".formatted(own, chosen),
          "Remove the `key` setting, or set the connector's message.key.columns to match.");
    }
    return own;
  }

  private int keyIndex(String name) {
    Field field = rowSchema.field(name);
    if (field == null) {
      throw RecordErrorCode.RECORD_KEY_UNUSABLE.exception(
          "Key column %s is not among the columns that the connector sends.".formatted(name),
          "Include it.");
    }
    return field.index();
  }

  private List<Column> columns() {
    List<Column> columns = new ArrayList<>();
    Map<Integer, String> names = new HashMap<>();
    for (Field field : fields) {
      int id = columnId(field.name());
      String other = names.put(id, field.name());
      if (other != null) {
        throw RecordErrorCode.RECORD_COLUMN_CLASH.exception(
            "The names of columns %s and %s have the same checksum.".formatted(other, field.name()),
            "Rename or exclude one.");
      }
      columns.add(new Column(id, field.name(), types[field.index()].iceberg()));
    }
    return columns;
  }
}
