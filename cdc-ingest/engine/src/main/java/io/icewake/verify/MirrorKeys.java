package io.icewake.verify;

import static java.util.Objects.requireNonNull;

import io.icewake.source.ValueCodec;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.scratch.ByteSorter;
import io.icewake.writer.scratch.RecordFile;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * The keys in a mirror's current snapshot, each once, in an order that does not depend on its
 * files. Some of them may be deleted. They wait in the temporary folder.
 */
public final class MirrorKeys implements AutoCloseable {
  private static final long SORT_BYTES = 8 << 20;

  private final RecordFile file = new RecordFile("The keys of a mirror cannot be kept");
  private final RecordFile.Reader reader = file.reader();

  /** Reads those that follow a key, or all of them if that is empty. */
  public MirrorKeys(Table table, List<Object> after) {
    List<Integer> fields = CommitRecord.parse(table.name(), table.properties()).columns().key();
    Schema keys = new Schema(fields.stream().map(table.schema()::findField).toList());
    byte[][] last = {after.isEmpty() ? new byte[0] : ValueCodec.toBytes(after)};
    try (ByteSorter sorter = new ByteSorter(SORT_BYTES)) {
      new MirrorFiles(table, Set.copyOf(fields))
          .readRows(
              keys,
              (row, number) -> {
                List<@Nullable Object> key = new ArrayList<>();
                keys.columns()
                    .forEach(field -> key.add(MirrorFiles.internal(row.getField(field.name()))));
                // A history's marks have no key.
                if (!key.contains(null)) {
                  sorter.add(ValueCodec.toBytes(key));
                }
              });
      sorter.drain(
          key -> {
            if (Arrays.compareUnsigned(key, last[0]) > 0) {
              last[0] = key;
              file.append(out -> out.write(key));
            }
          });
    } catch (RuntimeException e) {
      file.close();
      throw e;
    }
  }

  /** Removes up to so many. */
  @SuppressWarnings("unchecked") // Each record is a key.
  public synchronized List<List<Object>> take(int count) {
    List<List<Object>> keys = new ArrayList<>();
    while (keys.size() < count && reader.hasNext()) {
      keys.add(reader.next(in -> (List<Object>) requireNonNull(ValueCodec.read(in))));
    }
    return keys;
  }

  @Override
  public synchronized void close() {
    file.close();
  }
}
