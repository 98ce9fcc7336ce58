package io.icewake.writer.buffer;

import io.icewake.writer.DuplicateKeyException;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.lookup.HistoryStart;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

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
    long start = history ? new HistoryStart().unchecked(commit.files(), layout) : 0;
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
}
