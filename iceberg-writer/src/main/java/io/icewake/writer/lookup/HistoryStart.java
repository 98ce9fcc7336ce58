package io.icewake.writer.lookup;

import io.icewake.writer.files.RowReader;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.longlong.Roaring64NavigableMap;

/**
 * Finds the {@code _sequence} from which a history table's rows describe the current source: that
 * of its last truncate or gap, or the first of its last copy. It reads each file once.
 */
public final class HistoryStart {
  private final Map<StoredFile, FileSummary> known = new WeakHashMap<>();

  /**
   * The summary of one file.
   *
   * @param copies the first sequence of each copy, whose rows share a time
   * @param sequences those of the live rows
   * @param deleted the position deletes that the file had when it was read
   */
  private record FileSummary(
      long lastBreak,
      Map<@Nullable Object, Long> copies,
      Roaring64NavigableMap sequences,
      long deleted) {}

  /**
   * The files must all be written.
   *
   * @param nextSequence the least that no row has used
   * @return empty if another engine may have deleted any row since, as in pruning old ones
   */
  public OptionalLong of(TableFiles files, TableLayout layout, long nextSequence) {
    long lastBreak = 0;
    Map<@Nullable Object, Long> copies = new HashMap<>();
    List<FileSummary> all = new ArrayList<>();
    for (StoredFile file : files.all()) {
      FileSummary summary = known.get(file);
      if (summary == null || summary.deleted != file.allDeletes().getLongCardinality()) {
        summary = read(files, file, layout);
        known.put(file, summary);
      }
      all.add(summary);
      lastBreak = Math.max(lastBreak, summary.lastBreak);
      summary.copies.forEach((time, first) -> copies.merge(time, first, Math::min));
    }
    long start = copies.values().stream().reduce(lastBreak, Math::max);
    // Only the row before a copy shows that the copy's own first rows are there.
    long first = Math.max(1, start == lastBreak ? start : start - 1);
    long rows =
        all.stream()
            .mapToLong(
                one -> one.sequences.getLongCardinality() - one.sequences.rankLong(first - 1))
            .sum();
    return rows == nextSequence - first && files.equalityDeletes().isEmpty()
        ? OptionalLong.of(start)
        : OptionalLong.empty();
  }

  private static FileSummary read(TableFiles files, StoredFile file, TableLayout layout) {
    int width = layout.width();
    long lastBreak = 0;
    Map<@Nullable Object, Long> copies = new HashMap<>();
    @Nullable Object[] row = new Object[3];
    RoaringBitmap deleted = file.allDeletes();
    Roaring64NavigableMap sequences = new Roaring64NavigableMap();
    try (RowReader reader =
        RowReader.open(
            files.store().io(), file.file(), layout.projection(width, width + 1, width + 2))) {
      while (reader.next()) {
        if (!deleted.contains((int) reader.position())
            && reader.row(row)[2] instanceof Long sequence) {
          sequences.addLong(sequence);
          if ("copy".equals(row[0])) {
            copies.merge(row[1], sequence, Math::min);
          } else if ("truncate".equals(row[0]) || "gap".equals(row[0])) {
            lastBreak = Math.max(lastBreak, sequence);
          }
        }
      }
    }
    sequences.runOptimize();
    return new FileSummary(lastBreak, copies, sequences, deleted.getLongCardinality());
  }
}
