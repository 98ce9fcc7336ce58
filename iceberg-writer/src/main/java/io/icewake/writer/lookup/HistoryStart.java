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
 * of its last truncate, or the first of its last run of {@code copy} rows. It reads each file once.
 */
public final class HistoryStart {
  private final Map<StoredFile, FileSummary> known = new WeakHashMap<>();

  /** What the live rows of one file say. */
  private static final class FileSummary {
    /** The first sequence of each copy, whose rows share a time. */
    private final Map<@Nullable Object, Long> copies = new HashMap<>();

    private final Roaring64NavigableMap sequences = new Roaring64NavigableMap();
    private final Roaring64NavigableMap notCopied = new Roaring64NavigableMap();
    private long lastCopied;
    private long lastTruncate;
    private long lastUpdate;

    /** The position deletes that the file had when it was read. */
    private long deleted;
  }

  /**
   * The files must all be written.
   *
   * @param nextSequence the least that no row has used
   * @return empty if another engine may have deleted any row since, as in pruning old ones, or if a
   *     table with no key has an update since, which does not name the old row
   */
  public OptionalLong of(TableFiles files, TableLayout layout, long nextSequence) {
    long start = unchecked(files, layout);
    List<FileSummary> all = summaries(files, layout);
    boolean truncated = all.stream().anyMatch(one -> one.lastTruncate == start);
    // Only the row before a copy shows that the copy's own first rows are there.
    long first = Math.max(1, truncated ? start : start - 1);
    long rows =
        all.stream()
            .mapToLong(
                one -> one.sequences.getLongCardinality() - one.sequences.rankLong(first - 1))
            .sum();
    boolean uncountable =
        layout.columns().key().isEmpty() && all.stream().anyMatch(one -> one.lastUpdate > start);
    return rows == nextSequence - first && files.equalityDeletes().isEmpty() && !uncountable
        ? OptionalLong.of(start)
        : OptionalLong.empty();
  }

  /** The start, whether or not all rows since are there. */
  public long unchecked(TableFiles files, TableLayout layout) {
    List<FileSummary> all = summaries(files, layout);
    long lastCopied = all.stream().mapToLong(one -> one.lastCopied).max().orElse(0);
    Map<@Nullable Object, Long> copies = new HashMap<>();
    long start = 0;
    for (FileSummary summary : all) {
      summary.copies.forEach((time, first) -> copies.merge(time, first, Math::min));
      long before = summary.notCopied.rankLong(lastCopied);
      start = Math.max(start, before == 0 ? 0 : summary.notCopied.select(before - 1) + 1);
      start = Math.max(start, summary.lastTruncate);
    }
    return copies.values().stream().reduce(start, Math::max);
  }

  private List<FileSummary> summaries(TableFiles files, TableLayout layout) {
    List<FileSummary> all = new ArrayList<>();
    for (StoredFile file : files.all()) {
      FileSummary summary = known.get(file);
      if (summary == null || summary.deleted != file.allDeletes().getLongCardinality()) {
        summary = read(files, file, layout);
        known.put(file, summary);
      }
      all.add(summary);
    }
    return all;
  }

  private static FileSummary read(TableFiles files, StoredFile file, TableLayout layout) {
    int width = layout.width();
    FileSummary summary = new FileSummary();
    @Nullable Object[] row = new Object[3];
    RoaringBitmap deleted = file.allDeletes();
    summary.deleted = deleted.getLongCardinality();
    try (RowReader reader =
        RowReader.open(
            files.store().io(), file.file(), layout.projection(width, width + 1, width + 2))) {
      while (reader.next()) {
        if (!deleted.contains((int) reader.position())
            && reader.row(row)[2] instanceof Long sequence) {
          summary.sequences.addLong(sequence);
          if ("copy".equals(row[0])) {
            summary.copies.merge(row[1], sequence, Math::min);
            summary.lastCopied = Math.max(summary.lastCopied, sequence);
            continue;
          }
          summary.notCopied.addLong(sequence);
          if ("truncate".equals(row[0])) {
            summary.lastTruncate = Math.max(summary.lastTruncate, sequence);
          } else if ("update".equals(row[0])) {
            summary.lastUpdate = Math.max(summary.lastUpdate, sequence);
          }
        }
      }
    }
    summary.sequences.runOptimize();
    summary.notCopied.runOptimize();
    return summary;
  }
}
