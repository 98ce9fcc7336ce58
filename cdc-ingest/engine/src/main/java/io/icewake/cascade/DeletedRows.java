package io.icewake.cascade;

import io.icewake.writer.RowChange;
import io.icewake.writer.files.RowSize;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The rows that the current transaction has deleted from one table, as far as memory allows. MySQL
 * may log the delete of a row that a cascade has already deleted: in a DELETE of several tables, or
 * where a cascade leads back to its own first row.
 */
final class DeletedRows {
  private static final long ENTRY_BYTES = 80;

  private final List<Integer> key;
  private final long memoryBytes;
  private Set<List<@Nullable Object>> absent = new HashSet<>();
  private long bytes;
  private long timeMicros;

  DeletedRows(List<Integer> key, long memoryBytes) {
    this.key = key;
    this.memoryBytes = memoryBytes;
  }

  /**
   * Takes each of the table's changes, and tells whether it deletes a row for the second time.
   *
   * @param cascaded whether a referential action made it, which deletes every equal row too
   */
  boolean isRepeated(RowChange change, long time, boolean cascaded) {
    if (time != timeMicros) {
      timeMicros = time;
      clear();
    }
    if (change instanceof RowChange.Delete delete) {
      List<@Nullable Object> identity = ChildRows.identity(key, delete.before().clone());
      // A cascade deletes equal rows one by one.
      boolean repeated = !cascaded && absent.contains(identity);
      if ((cascaded || !key.isEmpty()) && bytes < memoryBytes && absent.add(identity)) {
        bytes += ENTRY_BYTES + RowSize.of(identity.toArray());
      }
      return repeated;
    }
    if (!absent.isEmpty() && change instanceof RowChange.Insert insert) {
      absent.remove(ChildRows.identity(key, insert.row()));
    } else if (!absent.isEmpty() && change instanceof RowChange.Update update) {
      absent.remove(ChildRows.identity(key, update.row()));
    }
    return false;
  }

  void clear() {
    if (bytes > 0) {
      absent = new HashSet<>();
      bytes = 0;
    }
  }
}
