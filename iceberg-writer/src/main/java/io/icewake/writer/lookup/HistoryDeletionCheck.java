package io.icewake.writer.lookup;

import io.icewake.writer.files.ColumnProbe;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.ObjLongConsumer;
import java.util.stream.Collectors;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.longlong.Roaring64Bitmap;

/**
 * Checks whether another engine's deletes have made a history table's last rows unreliable.
 *
 * <p>An unchanged value is taken from its key's last row. If that row is gone and an earlier one
 * stays, the earlier one would pass for the last, and nothing in the table says otherwise. So it
 * must be noticed as it happens. Deleting old rows, or all rows of a key, does no such harm.
 */
public final class HistoryDeletionCheck {
  private static final int BATCH_KEYS = 100_000;

  private final TableMetadata table;
  private final TableLayout layout;
  private final RowKeys keys;
  private final TableFiles after;

  /**
   * Reads the manifests of the current snapshot.
   *
   * @param open lends its store, and is not changed
   */
  public HistoryDeletionCheck(TableFiles open, TableMetadata table, TableLayout layout) {
    this.table = table;
    this.layout = layout;
    keys = new RowKeys(layout);
    after = open.committedAt(table.currentSnapshot(), table.specsById());
  }

  /**
   * The {@code _sequence} below which a key's last row may be out of date, or 0.
   *
   * @param before the snapshot before the deletion; null if it has expired
   * @param nextSequence the least that no committed row has used
   */
  public long unreliableBelow(@Nullable Snapshot before, long nextSequence) {
    if (before == null) {
      return assumeTheWorst(nextSequence);
    }
    try {
      return compare(after.committedAt(before, table.specsById()));
    } catch (NotFoundException e) {
      return assumeTheWorst(nextSequence);
    }
  }

  /** With nothing to compare, only a gapless run of the newest rows is reliable. */
  private long assumeTheWorst(long nextSequence) {
    long[] least = {nextSequence};
    read(after.all(), (row, sequence) -> least[0] = Math.min(least[0], sequence));
    return after.committedRows() == nextSequence - least[0] ? 0 : nextSequence;
  }

  private long compare(TableFiles before) {
    List<StoredFile> changed = differing(before, after);
    Roaring64Bitmap lost = new Roaring64Bitmap();
    read(changed, (row, sequence) -> lost.add(sequence));
    read(differing(after, before), (row, sequence) -> lost.removeLong(sequence));
    Batch batch = new Batch();
    read(
        changed,
        (row, sequence) -> {
          // A key's next event after a delete brings a whole row.
          if (lost.contains(sequence) && !"delete".equals(row[layout.width()])) {
            batch.add(PackedRow.of(row), sequence);
          }
        });
    batch.check();
    return batch.unreliable;
  }

  private static List<StoredFile> differing(TableFiles files, TableFiles others) {
    Map<String, Long> rows =
        others.all().stream()
            .collect(Collectors.toMap(file -> file.file().location(), StoredFile::committedRows));
    return files.all().stream()
        .filter(file -> rows.getOrDefault(file.file().location(), -1L) != file.committedRows())
        .toList();
  }

  /** Gives each live row as a stored one that has only its key and its operation. */
  private void read(Collection<StoredFile> files, ObjLongConsumer<@Nullable Object[]> each) {
    int[] positions = KeyLookup.eventPositions(keys, layout);
    Schema projection = layout.projection(positions);
    @Nullable Object[] row = new Object[layout.width() + 3];
    for (StoredFile file : files) {
      try (RowReader reader = RowReader.open(after.store().io(), file.file(), projection)) {
        while (reader.next()) {
          @Nullable Object[] values = reader.row();
          for (int at = 0; at < positions.length; at++) {
            row[positions[at]] = values[at];
          }
          if (!file.isDeleted(reader.position()) && row[row.length - 1] instanceof Long sequence) {
            each.accept(row, sequence);
          }
        }
      }
    }
  }

  /** Keys that have lost a row, each with the latest that it lost. */
  private final class Batch {
    private final List<Long> latestLost = new ArrayList<>();
    private KeyLookup lookup = new KeyLookup(after, keys);
    private long unreliable;

    void add(PackedRow row, long sequence) {
      if (!keys.read(row)) {
        return;
      }
      int slot = lookup.add(row);
      if (slot == latestLost.size()) {
        latestLost.add(sequence);
      } else {
        latestLost.set(slot, Math.max(sequence, latestLost.get(slot)));
      }
      if (latestLost.size() == BATCH_KEYS) {
        check();
      }
    }

    void check() {
      if (latestLost.isEmpty()) {
        return;
      }
      long newestLost = Collections.max(latestLost);
      if (after.all().stream().anyMatch(file -> mayHaveEarlier(file, newestLost))) {
        long[] latestKept = lookup.latestLiveSequences(layout);
        for (int slot = 0; slot < latestKept.length; slot++) {
          if (latestKept[slot] >= 0 && latestKept[slot] < latestLost.get(slot)) {
            unreliable = Math.max(unreliable, latestKept[slot] + 1);
          }
        }
      }
      latestLost.clear();
      lookup = new KeyLookup(after, keys);
    }

    /** Avoids the look-up when the oldest rows were deleted, which may be most of a table. */
    private boolean mayHaveEarlier(StoredFile file, long sequence) {
      Object least = ColumnProbe.bound(file.file().lowerBounds(), layout.field(layout.width() + 2));
      return !(least instanceof Long bound) || bound < sequence;
    }
  }
}
