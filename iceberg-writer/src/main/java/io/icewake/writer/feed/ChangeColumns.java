package io.icewake.writer.feed;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.schema.ModeColumns;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.JsonUtil;
import org.jspecify.annotations.Nullable;

/**
 * The columns in which the two ends of a range are compared: the newer end's, by field id.
 *
 * <p>A column that changes its type gets a new field, in which every old row is null. A delete
 * would then not say which row it means. So old rows are also read in the <em>former</em> fields:
 * those that have given their name to a new field, and those that were part of the key.
 */
final class ChangeColumns {
  final Schema after;
  final Schema before;

  /** The projection for added rows. */
  final Schema added;

  /** The projection for removed rows: the same, and then the former fields. */
  final Schema removed;

  private final int[] beforePositions;
  private final int[] key;

  /** The positions of a history's fields whose values may be filled in after an event. */
  private final BitSet fillable = new BitSet();

  ChangeColumns(TableMetadata table, Schema older, Schema newer) {
    List<Integer> oldKey = keyOf(table, older);
    List<NestedField> shown = optional(newer.columns());
    List<NestedField> read = optional(newer.columns());
    for (NestedField field : older.columns()) {
      NestedField namesake = newer.asStruct().field(field.name());
      boolean replaced = namesake != null && older.findField(namesake.fieldId()) == null;
      boolean wanted = replaced || (namesake == null && oldKey.contains(field.fieldId()));
      if (wanted && newer.findField(field.fieldId()) == null) {
        if (replaced) {
          shown.set(newer.columns().indexOf(namesake), field.asOptional());
        } else {
          shown.add(field.asOptional());
        }
        read.add(NestedField.optional(field.fieldId(), "\0" + field.fieldId(), field.type()));
      }
    }
    read.forEach(field -> SortableRowCodec.check(field.type()));
    this.after = newer;
    this.before = new Schema(shown);
    this.added = new Schema(optional(newer.columns()));
    this.removed = new Schema(read);
    List<Integer> ids = read.stream().map(NestedField::fieldId).toList();
    this.beforePositions =
        shown.stream().map(NestedField::fieldId).mapToInt(ids::indexOf).toArray();
    List<Integer> newKey = keyOf(table, newer);
    boolean sameKey = Set.copyOf(newKey).equals(Set.copyOf(oldKey));
    this.key = sameKey ? newKey.stream().mapToInt(ids::indexOf).toArray() : new int[0];
    if (isHistory()) {
      Set<Integer> successors = successors(table);
      for (int position = 0; position < newer.columns().size(); position++) {
        int id = ids.get(position);
        fillable.set(position, older.findField(id) == null || successors.contains(id));
      }
    }
  }

  /**
   * Whether a history's event has only been given values that it lacked: in a new column, or in the
   * new field of a column whose type has changed. That is no change, or the event would come twice.
   */
  boolean isFill(@Nullable Object[] old, @Nullable Object[] now) {
    return IntStream.range(0, old.length)
        .allMatch(
            at -> old[at] == null ? now[at] == null || fillable.get(at) : old[at].equals(now[at]));
  }

  boolean mayFill() {
    return !fillable.isEmpty();
  }

  boolean hasFormerFields() {
    return removed.columns().size() > added.columns().size();
  }

  /** How many columns pair an old row with a new one; none if the ends have different keys. */
  int keyWidth() {
    return key.length;
  }

  /** The positions of {@link #removed}, the key's first. */
  int[] keyFirst() {
    IntStream rest =
        IntStream.range(0, removed.columns().size())
            .filter(position -> Arrays.stream(key).noneMatch(part -> part == position));
    return IntStream.concat(Arrays.stream(key), rest).toArray();
  }

  /** Whether the rows are events, whose order matters. */
  boolean isHistory() {
    return isHistory(after);
  }

  /** The change between a row of {@link #removed} and one of {@link #added}. */
  Change change(
      Change.Op op, @Nullable Object @Nullable [] old, @Nullable Object @Nullable [] now) {
    return new Change(op, old == null ? null : asBefore(old), now == null ? null : asAfter(now));
  }

  private List<@Nullable Object> asBefore(@Nullable Object[] row) {
    @Nullable Object[] shown = new Object[beforePositions.length];
    for (int i = 0; i < shown.length; i++) {
      shown[i] = row[beforePositions[i]];
    }
    return Arrays.asList(shown);
  }

  private List<@Nullable Object> asAfter(@Nullable Object[] row) {
    return Arrays.asList(row).subList(0, after.columns().size());
  }

  private static List<NestedField> optional(List<NestedField> fields) {
    return new ArrayList<>(fields.stream().map(NestedField::asOptional).toList());
  }

  private static boolean isHistory(Schema schema) {
    return schema.identifierFieldIds().isEmpty()
        && Stream.of(ModeColumns.OPERATION, ModeColumns.SOURCE_TIME, ModeColumns.SEQUENCE)
            .allMatch(name -> schema.asStruct().field(name) != null);
  }

  /** A key only decides what is called an update. The changes are exact whatever it is. */
  private static List<Integer> keyOf(TableMetadata table, Schema schema) {
    if (isHistory(schema)) {
      return List.of(schema.asStruct().field(ModeColumns.SEQUENCE).fieldId());
    }
    Set<Integer> ids =
        schema.identifierFieldIds().isEmpty() ? recordedKey(table) : schema.identifierFieldIds();
    List<Integer> key =
        schema.columns().stream().map(NestedField::fieldId).filter(ids::contains).toList();
    return key.size() == ids.size() ? key : List.of();
  }

  /** A key that Iceberg does not take as identifier fields, such as a float. */
  private static Set<Integer> recordedKey(TableMetadata table) {
    Set<Integer> key = new HashSet<>();
    recordedColumns(table).path("key").forEach(id -> key.add(id.asInt()));
    return key;
  }

  /** The fields of the columns that also have a retired field. */
  private static Set<Integer> successors(TableMetadata table) {
    JsonNode columns = recordedColumns(table);
    Set<Integer> fields = new HashSet<>();
    columns
        .path("retired")
        .forEach(id -> fields.add(columns.path("fields").path(id.asText()).asInt()));
    return fields;
  }

  private static JsonNode recordedColumns(TableMetadata table) {
    try {
      return JsonUtil.mapper().readTree(table.property(CommitRecord.STATE, "{}")).path("columns");
    } catch (JsonProcessingException damaged) {
      return JsonUtil.mapper().missingNode();
    }
  }
}
