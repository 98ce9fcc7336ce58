package io.icewake.verify;

import static java.util.Objects.requireNonNull;

import io.icewake.verify.RowDigest.Origin;
import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.schema.ModeColumns;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Turns a mirror's rows into digests, finding each column by its name as any reader would. */
final class MirrorRows {
  private final Table table;
  private final TableMode mode;
  private final TableShape shape;
  private final Predicate<@Nullable Object[]> isArchived;
  private final Map<String, String> storedNames;

  /** Reads a table that should have this shape and the columns of its mode. */
  MirrorRows(Table table, TableMode mode, TableShape shape, Slice archived) {
    isArchived = archived.bind(shape);
    this.table = table;
    this.mode = mode;
    this.shape = shape;
    this.storedNames =
        CommitRecord.parse(table.name(), table.properties()).columns().storedNames(table.schema());
  }

  /**
   * A sentence for each column that is absent or has another type. If any, do not {@link #read}.
   */
  List<String> faultyColumns() {
    List<String> faults = new ArrayList<>();
    for (Column column : shape.columns()) {
      NestedField field = table.schema().asStruct().field(nameOf(column));
      if (field == null) {
        faults.add("The mirror lacks the column " + nameOf(column) + ".");
      } else if (!field.type().toString().equals(column.type().toString())) {
        faults.add(
            "The column %s is %s in the mirror, and should be %s."
                .formatted(column.name(), field.type(), column.type()));
      }
    }
    for (String name : modeColumns()) {
      if (table.schema().asStruct().field(name) == null) {
        faults.add("The mirror lacks the column " + name + ".");
      }
    }
    return faults;
  }

  /** A sentence for each column that should not be there, apart from fields kept for old values. */
  List<String> extraColumns(Set<Integer> retired) {
    Set<String> expected = Set.copyOf(names());
    return table.schema().columns().stream()
        .filter(field -> !expected.contains(field.name()) && !retired.contains(field.fieldId()))
        .map(field -> "The mirror has an extra column " + field.name() + ".")
        .toList();
  }

  /** Returns {@link MirrorFiles#deletesOfFile}. */
  List<BitSet> read(
      ColumnProjection projection, RowDigester digester, Consumer<RowDigest> digests) {
    Schema schema = fields(names());
    int width = shape.columns().size();
    if (mode == TableMode.HISTORY) {
      readHistory(schema, projection, digester, digests);
      return List.of();
    }
    Set<Integer> keyFields =
        shape.key().stream()
            .map(index -> schema.columns().get(index).fieldId())
            .collect(Collectors.toSet());
    MirrorFiles files = new MirrorFiles(table, keyFields);
    files.readKeyDeletes(
        (deleted, file) -> {
          byte[] key = digester.key(projection.apply(keyValues(deleted)));
          digests.accept(new RowDigest(key, Origin.EQUALITY_DELETE, file, RowDigest.NO_CELLS));
        });
    files.readRows(
        schema,
        (stored, file) -> {
          if (mode == TableMode.MIRROR || !Objects.equals(stored.get(width), true)) {
            @Nullable Object[] row = values(stored);
            add(digester.digest(Origin.MIRROR, file, projection.apply(row)), row, digests);
          }
        });
    return files.deletesOfFile();
  }

  private void readHistory(
      Schema schema,
      ColumnProjection projection,
      RowDigester digester,
      Consumer<RowDigest> digests) {
    MirrorFiles files = new MirrorFiles(table, Set.of());
    long start = startOfPresentRows(files);
    files.readRows(
        schema,
        (stored, file) -> {
          long sequence = number(stored, ModeColumns.SEQUENCE);
          if (sequence < start) {
            return;
          }
          Object operation = stored.getField(ModeColumns.OPERATION);
          if ("gap".equals(operation)) {
            return;
          }
          if (!digester.isKeyed() && "update".equals(operation)) {
            throw new NotComparableException(
                "A history with no key does not say which row an update replaced.",
                VerifyOutcome.SKIPPED);
          }
          @Nullable Object[] row = projection.apply(values(stored));
          long[] cells = "delete".equals(operation) ? RowDigest.NO_CELLS : digester.cells(row);
          add(
              new RowDigest(digester.key(row), Origin.HISTORY, sequence, cells),
              values(stored),
              digests);
        });
  }

  private void add(RowDigest digest, @Nullable Object[] stored, Consumer<RowDigest> digests) {
    digests.accept(digest);
    if (isArchived.test(stored)) {
      digests.accept(new RowDigest(digest.key(), Origin.ARCHIVED, 0, RowDigest.NO_CELLS));
    }
  }

  /** The first sequence after the last truncate, or of the last copy, whose rows share a time. */
  private long startOfPresentRows(MirrorFiles files) {
    AtomicLong afterTruncate = new AtomicLong();
    Map<Object, Long> startOfCopy = new HashMap<>();
    files.readRows(
        fields(modeColumns()),
        (stored, file) -> {
          Object operation = stored.getField(ModeColumns.OPERATION);
          long sequence = number(stored, ModeColumns.SEQUENCE);
          if ("truncate".equals(operation)) {
            afterTruncate.accumulateAndGet(sequence + 1, Math::max);
          } else if ("copy".equals(operation)) {
            startOfCopy.merge(stored.getField(ModeColumns.SOURCE_TIME), sequence, Math::min);
          }
        });
    return startOfCopy.values().stream().reduce(afterTruncate.get(), Math::max);
  }

  /** Another engine may have written a null. */
  private static long number(Record stored, String column) {
    return stored.getField(column) instanceof Long number ? Math.max(number, 0) : Long.MAX_VALUE;
  }

  private @Nullable Object[] values(Record stored) {
    @Nullable Object[] row = new Object[shape.columns().size()];
    for (int i = 0; i < row.length; i++) {
      row[i] = MirrorFiles.internal(stored.get(i));
    }
    return row;
  }

  private @Nullable Object[] keyValues(Record deleted) {
    @Nullable Object[] row = new Object[shape.columns().size()];
    for (int index : shape.key()) {
      row[index] = MirrorFiles.internal(deleted.getField(nameOf(shape.columns().get(index))));
    }
    return row;
  }

  private Schema fields(List<String> names) {
    return new Schema(
        names.stream().map(name -> requireNonNull(table.schema().asStruct().field(name))).toList());
  }

  private String nameOf(Column column) {
    return storedNames.getOrDefault(column.name(), column.name());
  }

  private List<String> names() {
    return Stream.concat(shape.columns().stream().map(this::nameOf), modeColumns().stream())
        .toList();
  }

  private List<String> modeColumns() {
    return switch (mode) {
      case MIRROR -> List.of();
      case SOFT_DELETE -> List.of(ModeColumns.DELETED);
      case HISTORY -> List.of(ModeColumns.OPERATION, ModeColumns.SOURCE_TIME, ModeColumns.SEQUENCE);
    };
  }
}
