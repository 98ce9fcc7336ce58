package io.icewake.verify;

import io.icewake.failure.Failures;
import io.icewake.failure.StandardErrorCode;
import io.icewake.source.ScanException;
import java.io.IOException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.DeleteFilter;
import org.apache.iceberg.data.IdentityPartitionConverters;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.formats.FormatModelRegistry;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.iceberg.util.PartitionUtil;
import org.jspecify.annotations.Nullable;

/**
 * A table's current snapshot, through Iceberg's own planner, readers and delete filter.
 *
 * <p>That filter holds all of a file's equality deletes in memory. So those on the key are kept
 * from it and handed out as rows, for the caller to sort. The planner still decides which delete
 * files apply to which data files.
 */
final class MirrorFiles {
  private final Table table;
  private final Set<Integer> keyFields;
  private final List<FileScanTask> tasks = new ArrayList<>();
  private final List<DeleteFile> keyDeletes = new ArrayList<>();
  private final List<BitSet> deletesOfFile = new ArrayList<>();

  /**
   * Plans the scan.
   *
   * @param keyFields the fields of the equality deletes to hand out; empty for none
   */
  MirrorFiles(Table table, Set<Integer> keyFields) {
    this.table = table;
    this.keyFields = keyFields;
    Map<String, Integer> numbers = new HashMap<>();
    forEach(() -> table.newScan().planFiles(), tasks::add);
    for (FileScanTask task : tasks) {
      BitSet deletes = new BitSet();
      for (DeleteFile file : task.deletes()) {
        if (isOnKey(file)) {
          if (numbers.putIfAbsent(file.location(), keyDeletes.size()) == null) {
            keyDeletes.add(file);
          }
          deletes.set(numbers.getOrDefault(file.location(), 0));
        }
      }
      deletesOfFile.add(deletes);
    }
  }

  /**
   * For each data file's number, the numbers of the files of {@link #readKeyDeletes} that apply.
   */
  List<BitSet> deletesOfFile() {
    return deletesOfFile;
  }

  /** Gives each deleted key and the number of its file. */
  void readKeyDeletes(ObjIntConsumer<Record> keys) {
    Schema projection = TypeUtil.select(table.schema(), keyFields);
    for (int i = 0; i < keyDeletes.size(); i++) {
      int number = i;
      forEach(
          () -> open(keyDeletes.get(number), projection, Map.of()),
          key -> keys.accept(key, number));
    }
  }

  /** Gives each row that no other delete removes, and the number of its file. */
  void readRows(Schema projection, ObjIntConsumer<Record> rows) {
    for (int i = 0; i < tasks.size(); i++) {
      int number = i;
      forEach(() -> open(tasks.get(number), projection), row -> rows.accept(row, number));
    }
  }

  /** A value of Iceberg's generic reader in the form that {@link RowChange} describes. */
  static @Nullable Object internal(@Nullable Object value) {
    if (value instanceof LocalDate date) {
      return DateTimeUtil.daysFromDate(date);
    }
    if (value instanceof LocalDateTime time) {
      return DateTimeUtil.microsFromTimestamp(time);
    }
    if (value instanceof OffsetDateTime time) {
      return DateTimeUtil.microsFromTimestamptz(time);
    }
    if (value instanceof List<?> list) {
      List<@Nullable Object> elements = new ArrayList<>(list.size());
      list.forEach(element -> elements.add(internal(element)));
      return elements;
    }
    if (value instanceof Map<?, ?> map) {
      Map<@Nullable Object, @Nullable Object> entries = new HashMap<>();
      map.forEach((key, element) -> entries.put(internal(key), internal(element)));
      return entries;
    }
    return value;
  }

  private boolean isOnKey(DeleteFile file) {
    return file.content() == FileContent.EQUALITY_DELETES
        && Set.copyOf(file.equalityFieldIds()).equals(keyFields);
  }

  private CloseableIterable<Record> open(FileScanTask task, Schema projection) {
    List<DeleteFile> deletes = task.deletes().stream().filter(file -> !isOnKey(file)).toList();
    Filter filter = new Filter(task.file().location(), deletes, projection);
    Map<Integer, ?> partition =
        PartitionUtil.constantsMap(task, IdentityPartitionConverters::convertConstant);
    return filter.filter(open(task.file(), filter.requiredSchema(), partition));
  }

  private CloseableIterable<Record> open(
      ContentFile<?> file, Schema projection, Map<Integer, ?> constants) {
    InputFile input = table.io().newInputFile(file.location(), file.fileSizeInBytes());
    return FormatModelRegistry.<Record, Object>readBuilder(file.format(), Record.class, input)
        .project(projection)
        .idToConstant(constants)
        .build();
  }

  /** Iceberg reports a damaged file with exceptions of any type, unlike those of the consumer. */
  private static <T> void forEach(Supplier<CloseableIterable<T>> source, Consumer<T> consumer) {
    boolean consuming = false;
    try (CloseableIterable<T> items = source.get()) {
      for (T item : items) {
        consuming = true;
        consumer.accept(item);
        consuming = false;
      }
    } catch (IOException e) {
      throw unreadable(e);
    } catch (RuntimeException e) {
      throw consuming ? e : unreadable(e);
    }
  }

  /** Temporary, since the snapshot may have expired meanwhile. */
  private static ScanException unreadable(Exception cause) {
    String text = "Iceberg cannot read the mirror: " + Failures.describe(cause);
    return new ScanException(StandardErrorCode.TABLE_UNREADABLE, text, "", true);
  }

  private final class Filter extends DeleteFilter<Record> {
    private final InternalRecordWrapper wrapper;

    Filter(String location, List<DeleteFile> deletes, Schema projection) {
      super(location, deletes, table.schema(), projection);
      wrapper = new InternalRecordWrapper(requiredSchema().asStruct());
    }

    @Override
    protected StructLike asStructLike(Record row) {
      return wrapper.wrap(row);
    }

    @Override
    protected InputFile getInputFile(String location) {
      return table.io().newInputFile(location);
    }
  }
}
