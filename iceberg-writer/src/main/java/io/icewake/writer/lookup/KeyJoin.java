package io.icewake.writer.lookup;

import static io.icewake.writer.WriterErrorCode.FOREIGN_FILE_UNSUPPORTED;

import io.icewake.index.KeyKind;
import io.icewake.writer.TableStateException;
import io.icewake.writer.files.ColumnProbe;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.livefiles.KeyFile;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.schema.RowKeys;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.types.Comparators;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Finds the rows of data files whose keys are listed in other files. It takes the listed keys a
 * chunk at a time, and for each chunk reads the key columns of the files that its bounds overlap.
 */
public final class KeyJoin {
  private static final int BYTES_PER_KEY = KeySlots.BYTES_PER_KEY + 2 * Long.BYTES;
  private static final int SMALL_CHUNK_KEYS = 1 << 16;
  private static final int LARGE_CHUNK_KEYS = 1 << 19;

  /**
   * After a restart every table may rebuild its index at once, so the process has only as many
   * large chunks as fit in an eighth of the heap. A join that gets none reads more often, and never
   * waits.
   */
  private static final Semaphore LARGE_CHUNKS =
      new Semaphore(
          (int)
              Math.max(1, Runtime.getRuntime().maxMemory() / 8 / LARGE_CHUNK_KEYS / BYTES_PER_KEY));

  /** Is called once for each matched row, with its key. */
  public interface Listener {
    void matched(StoredFile file, int position, long high, long low);
  }

  private final FileIO io;
  private final RowKeys keys;
  private final Collection<StoredFile> targets;
  private final Map<StoredFile, RoaringBitmap> matches = new LinkedHashMap<>();
  private final @Nullable Comparator<Object> order;
  private int chunkKeys = SMALL_CHUNK_KEYS;
  private boolean mayEnlarge = true;
  private boolean enlarged;
  private Runnable rowRead = () -> {};
  private Listener listener = (file, position, high, low) -> {};
  private KeySlots chunk = new KeySlots();

  /** For each key, its highest sequence number; or in a table with no key, its count. */
  private long[] values = new long[16];

  private long newest;
  private @Nullable Object lowest;
  private @Nullable Object highest;
  private boolean unbounded;

  /** Prepares one join against these data files. */
  public KeyJoin(FileIO io, RowKeys keys, Collection<StoredFile> targets) {
    this.io = io;
    this.keys = keys;
    this.targets = targets;
    Type type = keys.probeField().type();
    this.order = ColumnProbe.hasBounds(type) ? Comparators.forType(type.asPrimitiveType()) : null;
  }

  /**
   * The rows to which the listed keys apply and that no position delete covers. In a table with no
   * key, each listed row is matched once.
   */
  public Map<StoredFile, RoaringBitmap> match(List<KeyFile> listed) {
    try {
      return joinAll(listed);
    } finally {
      LARGE_CHUNKS.release(enlarged ? 1 : 0);
    }
  }

  /** The same, for work in the background, holding no more keys than fit in the given heap. */
  public Map<StoredFile, RoaringBitmap> matchInBackground(
      List<KeyFile> listed, long memoryBytes, Runnable rowRead, Listener listener) {
    this.chunkKeys = (int) Math.max(1024, Math.min(memoryBytes / BYTES_PER_KEY, 1 << 24));
    this.mayEnlarge = false;
    this.rowRead = rowRead;
    this.listener = listener;
    return joinAll(listed);
  }

  /** The rows that an equality delete removes and no position delete covers. */
  public static Map<StoredFile, RoaringBitmap> equalityDeleted(TableFiles files, RowKeys keys) {
    checkEqualityDeletes(files, keys);
    return new KeyJoin(files.store().io(), keys, files.all()).match(files.equalityDeletes());
  }

  /** Refuses equality deletes by other columns than the key. */
  static void checkEqualityDeletes(TableFiles files, RowKeys keys) {
    Set<Integer> keyFields =
        keys.projection().columns().stream().map(NestedField::fieldId).collect(Collectors.toSet());
    for (KeyFile deletes : files.equalityDeletes()) {
      if (!keyFields.equals(Set.copyOf(deletes.file().equalityFieldIds()))) {
        throw new TableStateException(
            FOREIGN_FILE_UNSUPPORTED,
            "Another engine has deleted rows by other columns than the key.",
            "Compact the table with that engine.");
      }
    }
  }

  private Map<StoredFile, RoaringBitmap> joinAll(List<KeyFile> listed) {
    long oldest = targets.stream().mapToLong(StoredFile::sequence).min().orElse(Long.MAX_VALUE);

    for (KeyFile source : listed) {
      if (source.sequence() <= oldest) {
        continue;
      }
      try (RowReader reader = RowReader.open(io, source.file(), keys.projection())) {
        while (reader.next()) {
          rowRead.run();
          if (keys.readKey(reader)) {
            add(keys.probeValueOfKey(reader), source.sequence());
          }
          if (chunk.size() == chunkKeys && !enlargeChunk()) {
            joinChunk();
          }
        }
      }
    }
    joinChunk();
    return matches;
  }

  private boolean enlargeChunk() {
    if (!mayEnlarge || enlarged || !LARGE_CHUNKS.tryAcquire()) {
      return false;
    }
    enlarged = true;
    chunkKeys = LARGE_CHUNK_KEYS;
    return true;
  }

  private void add(@Nullable Object probeValue, long sequence) {
    int slot = chunk.add(keys.high(), keys.low());
    if (slot == values.length) {
      values = Arrays.copyOf(values, 2 * slot);
    }
    values[slot] =
        keys.kind() == KeyKind.MULTISET ? values[slot] + 1 : Math.max(values[slot], sequence);
    newest = Math.max(newest, sequence);
    if (order == null || probeValue == null) {
      unbounded = true;
      return;
    }
    if (lowest == null || order.compare(probeValue, lowest) < 0) {
      lowest = probeValue;
    }
    if (highest == null || order.compare(probeValue, highest) > 0) {
      highest = probeValue;
    }
  }

  private void joinChunk() {
    for (StoredFile target : targets) {
      if (target.sequence() < newest && overlaps(target.file())) {
        join(target, matches.computeIfAbsent(target, file -> new RoaringBitmap()));
      }
    }
    chunk = new KeySlots();
    Arrays.fill(values, 0);
    newest = 0;
    lowest = null;
    highest = null;
    unbounded = false;
  }

  private boolean overlaps(DataFile file) {
    if (unbounded || order == null) {
      return true;
    }
    Object lower = ColumnProbe.bound(file.lowerBounds(), keys.probeField());
    Object upper = ColumnProbe.bound(file.upperBounds(), keys.probeField());
    return (lower == null || order.compare(lower, highest) <= 0)
        && (upper == null || order.compare(upper, lowest) >= 0);
  }

  private void join(StoredFile target, RoaringBitmap matched) {
    boolean counted = keys.kind() == KeyKind.MULTISET;

    try (RowReader reader = RowReader.open(io, target.file(), keys.projection())) {
      while (reader.next()) {
        rowRead.run();
        int slot = keys.readKey(reader) ? chunk.find(keys.high(), keys.low()) : -1;
        if (slot >= 0
            && values[slot] > (counted ? 0 : target.sequence())
            && !target.isDeleted(reader.position())
            && matched.checkedAdd((int) reader.position())) {
          values[slot] -= counted ? 1 : 0;
          listener.matched(target, (int) reader.position(), keys.high(), keys.low());
        }
      }
    }
  }
}
