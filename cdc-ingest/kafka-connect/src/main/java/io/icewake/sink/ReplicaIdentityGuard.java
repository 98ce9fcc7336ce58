package io.icewake.sink;

import io.icewake.connect.UnreadableRecordException;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.writer.ShardWriter;
import io.icewake.writer.TableShape;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a PostgreSQL delete whose key Debezium has made up. It does so when the replica identity
 * is an index that lacks a column of the key: that column gets its default or its type's zero.
 *
 * <p>Such a delete has real old values only in the index's columns, which are NOT NULL. So can the
 * true delete of a row whose key has a zero, and the shard's row then tells the two apart.
 */
final class ReplicaIdentityGuard {
  private final ShardWriter shard;
  private final boolean mayLackRows;

  /** Key columns that the identity was shown to have. One row proves it until the commit. */
  private final Set<String> proven = new HashSet<>();

  ReplicaIdentityGuard(ShardWriter shard, boolean mayLackRows) {
    this.shard = shard;
    this.mayLackRows = mayLackRows;
  }

  /** Checks a delete that is about to be applied, whose key in the table's shape is given. */
  void check(SinkRecord delete, TableShape shape, @Nullable Object[] keyRow) {
    if (!(delete.key() instanceof Struct key)
        || !(delete.value() instanceof Struct value)
        || value.schema().field("before") == null
        || !(value.getWithoutDefault("before") instanceof Struct before)) {
      return;
    }
    List<String> doubtful =
        key.schema().fields().stream()
            .filter(field -> !isReal(key, field) && !proven.contains(field.name()))
            .map(Field::name)
            .toList();
    if (doubtful.isEmpty()) {
      return;
    }
    List<Field> real =
        before.schema().fields().stream()
            .filter(field -> key.schema().field(field.name()) == null && isReal(before, field))
            .toList();
    if (real.isEmpty() || real.stream().anyMatch(field -> field.schema().isOptional())) {
      return;
    }
    Optional<@Nullable Object[]> row = shard.find(keyRow);
    if (row.isPresent()
        && real.stream().allMatch(field -> agrees(before, field, shape, row.get()))) {
      proven.addAll(doubtful);
    } else if (row.isPresent() || !mayLackRows) {
      throw new UnreadableRecordException(
          SinkErrorCode.OLD_ROW_MISSING,
          "The source did not log the key of a delete, so Debezium made up its %s."
              .formatted(String.join(", ", doubtful)),
          "Set REPLICA IDENTITY FULL on the source table. " + TopicChecks.REBUILD);
    }
  }

  /** The replica identity may change at any time. */
  void reset() {
    proven.clear();
  }

  private static boolean isReal(Struct row, Field field) {
    Object value = row.getWithoutDefault(field.name());
    if (value == null || Objects.deepEquals(value, field.schema().defaultValue())) {
      return false;
    }
    if (value instanceof String text) {
      return !text.isEmpty() && !text.startsWith("1970-01-01T00:00:00");
    }
    if (value instanceof Number number) {
      return number.doubleValue() != 0;
    }
    return value instanceof ByteBuffer buffer
        ? buffer.hasRemaining()
        : !(value instanceof byte[] bytes && bytes.length == 0) && !Boolean.FALSE.equals(value);
  }

  /** Compares only what is stored as it is sent. */
  private static boolean agrees(
      Struct before, Field field, TableShape shape, @Nullable Object[] row) {
    int index = SchemaPlanner.names(shape).indexOf(field.name());
    Object sent = before.getWithoutDefault(field.name());
    String type = field.schema().name();
    boolean comparable =
        index >= 0
            && ColumnApprovals.treatment(shape.columns().get(index)) == Treatment.KEEP
            && (type == null || type.equals("io.debezium.data.Uuid"))
            && (sent instanceof String || sent instanceof Integer || sent instanceof Long);
    return !comparable
        || String.valueOf(sent).stripTrailing().equals(String.valueOf(row[index]).stripTrailing());
  }
}
