package io.icewake.writer.buffer;

import io.icewake.writer.DuplicateKeyException;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/** Keys that must have no live row in the files. They are sought together, before a flush. */
final class DuplicateKeyCheck {
  private final OpenCommit commit;
  private final TableLayout layout;
  private List<PackedRow> keys = new ArrayList<>();
  private String description = "";
  private String fix = "";

  DuplicateKeyCheck(OpenCommit commit) {
    this.commit = commit;
    this.layout = commit.layout();
  }

  /** Takes a row that has only a key, and returns the heap that it holds. */
  long add(PackedRow key, String description, String fix) {
    this.description = description;
    this.fix = fix;
    keys.add(key);
    return key.heapBytes();
  }

  void requireAbsent() {
    long[] places = LiveRowLookup.locate(commit, keys);
    keys = new ArrayList<>();
    if (Arrays.stream(places).allMatch(place -> place < 0)) {
      return;
    }
    if (layout.mode() == TableMode.MIRROR) {
      throw new DuplicateKeyException(description, fix);
    }
    boolean history = layout.mode() == TableMode.HISTORY;
    long start = history ? startOfPresentRows() : 0;
    LiveRowLookup.read(
        commit,
        places,
        new int[] {history ? layout.width() + 2 : layout.width()},
        (row, key) -> {
          if (history ? row[0] instanceof Long at && at >= start : Boolean.FALSE.equals(row[0])) {
            throw new DuplicateKeyException(description, fix);
          }
        });
  }

  /** A history's first sequence after its last truncate, or of its last copy. */
  private long startOfPresentRows() {
    int width = layout.width();
    Schema event = layout.projection(width, width + 1, width + 2);
    long afterTruncate = 0;
    Map<@Nullable Object, Long> startOfCopy = new HashMap<>();
    for (StoredFile file : commit.files().all()) {
      try (RowReader reader = RowReader.open(commit.files().store().io(), file.file(), event)) {
        while (reader.next()) {
          @Nullable Object[] row = reader.row();
          if (row[2] instanceof Long sequence) {
            if ("truncate".equals(row[0])) {
              afterTruncate = Math.max(afterTruncate, sequence + 1);
            } else if ("copy".equals(row[0])) {
              startOfCopy.merge(row[1], sequence, Math::min);
            }
          }
        }
      }
    }
    return startOfCopy.values().stream().reduce(afterTruncate, Math::max);
  }
}
