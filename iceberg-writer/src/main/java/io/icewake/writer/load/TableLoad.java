package io.icewake.writer.load;

import static io.icewake.writer.WriterErrorCode.NULL_IN_KEY;

import io.icewake.writer.Load;
import io.icewake.writer.RowBuilder;
import io.icewake.writer.TableStateException;
import io.icewake.writer.files.FileStore;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.PackedRowBuilder;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Gathers the files of a copy's parts. It touches nothing else of its writer until it ends. */
public final class TableLoad implements Load {
  /** The writer's side. It is called on the thread that ends the copy. */
  public interface Target {
    /** Takes the rows, and returns the {@link Load#differences}. */
    long finish(StagedRows rows, boolean afterGap);

    void suspend();
  }

  /**
   * Where a copy begins.
   *
   * @param base tells the table from any other table, and from itself after another copy
   * @param process tells this process from any other
   * @param sequence a history's next {@code _sequence}
   */
  public record Start(String base, String process, Instant time, long sequence) {}

  private final TableLayout layout;
  private final PartLayout partLayout;
  private final FileWriters writers;
  private final FileStore store;
  private final Target target;
  private final PartManifests kept;
  private final long micros;
  private final AtomicLong nextSequence;
  private final List<PartFile> files = new ArrayList<>();
  private List<PartFile> unchecked = List.of();
  private Map<Integer, Object> defaults = Map.of();
  private long firstSequence;
  private long lastPatch;
  private long differences = -1;
  private int openParts;
  private boolean reused;
  private boolean afterGap;
  private boolean ended;

  public TableLoad(TableLayout layout, FileWriters writers, Start start, Target target) {
    this.layout = layout;
    this.partLayout = PartLayout.of(layout);
    this.writers = writers;
    this.store = writers.store();
    this.target = target;
    this.kept = new PartManifests(layout, store, start.base(), start.process());
    this.micros = DateTimeUtil.microsFromInstant(start.time());
    this.firstSequence = start.sequence();
    this.nextSequence = new AtomicLong(firstSequence);
  }

  @Override
  public Part part(long bufferBytes) {
    return new CopyPart(bufferBytes);
  }

  @Override
  public Patch patch(long bufferBytes) {
    if (layout.columns().key().isEmpty()) {
      throw new IllegalStateException("A table with no key cannot be patched");
    }
    return new CopyPatch(bufferBytes);
  }

  @Override
  public synchronized void markGap() {
    // The mark will come before the rows, which then need not be numbered again.
    if (!afterGap && nextSequence.compareAndSet(firstSequence, firstSequence + 1)) {
      firstSequence++;
    }
    afterGap = true;
  }

  @Override
  public Optional<String> keep() {
    synchronized (kept) {
      List<PartFile> finished;
      synchronized (this) {
        if (ended) {
          return Optional.empty();
        }
        finished = List.copyOf(files);
      }
      return Optional.of(kept.write(finished));
    }
  }

  @Override
  public boolean reuse(String list, Map<Integer, Object> initialDefaults) {
    synchronized (this) {
      if (ended || reused || openParts > 0 || !files.isEmpty()) {
        throw new IllegalStateException("A copy can reuse another only before its first part");
      }
    }
    PartManifests.Contents found = kept.read(list).orElse(null);
    if (found == null
        || !found.files().stream()
            .map(PartFile::layout)
            .distinct()
            .allMatch(earlier -> earlier.projectedTo(layout, Map.of()).isPromotion())
        || (!found.checked() && missing(found.files()).isPresent())) {
      return false;
    }
    kept.adopt(found);
    found.files().forEach(file -> store.adopt(file.file().location()));
    synchronized (this) {
      files.addAll(found.files());
      unchecked = found.checked() ? found.files() : List.of();
      lastPatch = files.stream().mapToLong(PartFile::patch).max().orElse(0);
      defaults = Map.copyOf(initialDefaults);
      reused = true;
    }
    return true;
  }

  @Override
  public void suspend() {
    end();
    files.forEach(file -> store.discard(file.file().location()));
    target.suspend();
  }

  @Override
  public void finish() {
    end();
    Optional<String> gone = missing(unchecked);
    if (gone.isPresent()) {
      kept.locations().forEach(store::delete);
      throw new NotFoundException("A file of the copy's earlier parts is gone: %s", gone.get());
    }
    StagedRows rows = new StagedRows(layout, writers, micros, files, defaults);
    if (!reused) {
      rows.numberedWithin(firstSequence, nextSequence.get());
    }
    differences = target.finish(rows, afterGap);
    store.retire(kept.keptLocations(files));
  }

  @Override
  public long differences() {
    return differences;
  }

  /** Waits for a {@link #keep} that is under way. */
  private void end() {
    synchronized (kept) {
      synchronized (this) {
        if (ended || openParts > 0) {
          throw new IllegalStateException("The copy has ended, or has an unfinished part");
        }
        ended = true;
      }
    }
  }

  private Optional<String> missing(List<PartFile> some) {
    return some.stream()
        .map(file -> file.file().location())
        .filter(location -> !store.exists(location))
        .findFirst();
  }

  private synchronized void partBegan() {
    if (ended) {
      throw new IllegalStateException("The copy has ended");
    }
    openParts++;
  }

  private synchronized void partEnded(List<DataFile> rows, List<DataFile> removals, boolean patch) {
    long number = patch ? ++lastPatch : 0;
    rows.forEach(file -> files.add(new PartFile(file, partLayout, number, false)));
    removals.forEach(file -> files.add(new PartFile(file, partLayout, number, true)));
    openParts--;
  }

  private PackedRow withKey(PackedRow row, int[] key) {
    for (int position : key) {
      if (row.isNull(position)) {
        throw new TableStateException(
            NULL_IN_KEY,
            "The key column \"%s\" has a null.".formatted(layout.field(position).name()),
            "Choose a key that is never null.");
      }
    }
    return row;
  }

  private final class CopyPart implements Part {
    private final BulkWriter writer;
    private final int[] required =
        layout.schema().identifierFieldIds().stream().mapToInt(layout::position).toArray();
    private final RowBuilder wholeRows = builder(row -> {});
    private boolean open = true;

    CopyPart(long bufferBytes) {
      this.writer = new BulkWriter(layout, writers, bufferBytes);
      partBegan();
    }

    @Override
    public void add(@Nullable Object[] row) {
      wholeRows.addRow(row.length == layout.width() ? row : Arrays.copyOf(row, layout.width()));
    }

    @Override
    public RowBuilder builder(Consumer<StructLike> taken) {
      Consumer<RowBuilder> modeValues =
          switch (layout.mode()) {
            case MIRROR -> row -> {};
            case SOFT_DELETE -> row -> row.add(false);
            case HISTORY ->
                row -> ModeColumns.addEvent(row, "copy", micros, nextSequence.getAndIncrement());
          };
      return new PackedRowBuilder(
          layout.width() + ModeColumns.count(layout.mode()),
          modeValues,
          row -> {
            taken.accept(row);
            writer.add(withKey(row, required));
          });
    }

    @Override
    public void finish() {
      if (!open) {
        throw new IllegalStateException("The part has ended");
      }
      List<DataFile> written = writer.finish();
      open = false;
      partEnded(written, List.of(), false);
    }

    @Override
    public void close() {
      if (open) {
        open = false;
        writer.close();
        partEnded(List.of(), List.of(), false);
      }
    }
  }

  private final class CopyPatch implements Patch {
    private final RowKeys keys = new RowKeys(layout);
    private final int[] key = keys.positions();
    private final BulkWriter rows;
    private final BulkWriter removals;
    private boolean open = true;

    CopyPatch(long bufferBytes) {
      this.rows = new BulkWriter(layout, writers, bufferBytes - bufferBytes / 4);
      this.removals = new BulkWriter(layout, writers, bufferBytes / 4);
      partBegan();
    }

    @Override
    public void put(@Nullable Object[] row) {
      long sequence = nextSequence.getAndIncrement();
      rows.add(withKey(ModeColumns.copied(layout, row, micros, sequence), key));
    }

    @Override
    public void remove(@Nullable Object[] keyRow) {
      removals.add(withKey(ModeColumns.copied(layout, keys.withKeyOnly(keyRow, null), 0, 0), key));
    }

    @Override
    public void finish() {
      if (!open) {
        throw new IllegalStateException("The patch has ended");
      }
      List<DataFile> written = rows.finish();
      List<DataFile> removed = removals.finish();
      open = false;
      partEnded(written, removed, true);
    }

    @Override
    public void close() {
      if (open) {
        open = false;
        rows.close();
        removals.close();
        partEnded(List.of(), List.of(), false);
      }
    }
  }
}
