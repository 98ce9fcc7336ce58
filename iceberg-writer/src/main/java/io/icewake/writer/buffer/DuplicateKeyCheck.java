package io.icewake.writer.buffer;

import io.icewake.index.Place;
import io.icewake.writer.DuplicateKeyException;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.files.RowSize;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/** Keys that must have no live row in the files. They are sought together, before a flush. */
final class DuplicateKeyCheck {
  private final OpenCommit commit;
  private final TableLayout layout;
  private List<@Nullable Object[]> keys = new ArrayList<>();
  private String message = "";

  DuplicateKeyCheck(OpenCommit commit) {
    this.commit = commit;
    this.layout = commit.layout();
  }

  /** Takes the key of a row, and returns the heap that it holds. */
  long add(@Nullable Object[] row, String ifLive) {
    message = ifLive;
    @Nullable Object[] key = commit.keys().withKeyOnly(row, null);
    keys.add(key);
    return RowSize.of(key);
  }

  void requireAbsent() {
    if (keys.isEmpty()) {
      return;
    }
    commit.seal();
    long[] places =
        Arrays.stream(LiveRowLookup.locate(commit, keys)).filter(at -> at >= 0).sorted().toArray();
    keys = new ArrayList<>();
    if (places.length > 0 && anyLive(places)) {
      throw new DuplicateKeyException(message);
    }
  }

  private boolean anyLive(long[] places) {
    return switch (layout.mode()) {
      case MIRROR -> true;
      case SOFT_DELETE -> any(places, layout.width(), Boolean.FALSE::equals);
      case HISTORY -> {
        long start = startOfPresentRows();
        yield any(places, layout.width() + 2, value -> value instanceof Long at && at >= start);
      }
    };
  }

  /** Tests one column of the rows at some ascending places. */
  private boolean any(long[] places, int position, Predicate<@Nullable Object> test) {
    Schema column = layout.projection(position);
    for (int i = 0; i < places.length; ) {
      int file = Place.file(places[i]);
      try (RowReader reader = open(commit.files().byId(file), column)) {
        for (; i < places.length && Place.file(places[i]) == file; i++) {
          reader.seek(Place.row(places[i]));
          if (test.test(reader.row()[0])) {
            return true;
          }
        }
      }
    }
    return false;
  }

  /** A history's first sequence after its last truncate, or of its last copy. */
  private long startOfPresentRows() {
    int width = layout.width();
    Schema event = layout.projection(width, width + 1, width + 2);
    long afterTruncate = 0;
    Map<@Nullable Object, Long> startOfCopy = new HashMap<>();
    for (StoredFile file : commit.files().all()) {
      try (RowReader reader = open(file, event)) {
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

  private RowReader open(StoredFile file, Schema projection) {
    return RowReader.open(commit.files().store().io(), file.file(), projection);
  }
}
