package io.icewake.writer.load;

import static io.icewake.writer.WriterErrorCode.NULL_IN_KEY;

import io.icewake.writer.Load;
import io.icewake.writer.RowBuilder;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.PackedRowBuilder;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.TableLayout;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Gathers the files of a copy's parts. It touches nothing else of its writer until it ends. */
public final class TableLoad implements Load {
  private static final long GAP_BUFFER_BYTES = 1 << 20;

  private final TableLayout layout;
  private final FileWriters writers;
  private final Consumer<RowBuilder> modeValues;
  private final Consumer<List<DataFile>> finished;
  private final PartManifests kept;
  private final @Nullable Runnable gapMarked;
  private final Supplier<PackedRow> gapRow;
  private final List<DataFile> files = new ArrayList<>();
  private int openParts;
  private boolean ended;

  /**
   * Starts a copy.
   *
   * @param base tells the table as it is now from any other table, and from itself at other times
   * @param sequence gives a history's next {@code _sequence}, on any thread
   * @param gapMarked hears of {@link #markGap}; null if the copy replaces all that the table had
   * @param finished takes the files, on the thread that calls {@link #finish}
   */
  public TableLoad(
      TableLayout layout,
      FileWriters writers,
      String base,
      Instant time,
      LongSupplier sequence,
      @Nullable Runnable gapMarked,
      Consumer<List<DataFile>> finished) {
    this.layout = layout;
    this.writers = writers;
    this.finished = finished;
    this.gapMarked = gapMarked;
    this.kept = new PartManifests(layout, writers.store(), base);
    int width = layout.width();
    long micros = DateTimeUtil.microsFromInstant(time);
    this.gapRow =
        () -> ModeColumns.event(new Object[width], width, "gap", micros, sequence.getAsLong());
    this.modeValues =
        switch (layout.mode()) {
          case MIRROR -> row -> {};
          case SOFT_DELETE -> row -> row.add(false);
          case HISTORY -> row -> ModeColumns.addEvent(row, "copy", micros, sequence.getAsLong());
        };
  }

  @Override
  public synchronized Part part(long bufferBytes) {
    if (ended) {
      throw new IllegalStateException("The copy has ended");
    }
    openParts++;
    return new CopyPart(new BulkWriter(layout, writers, bufferBytes));
  }

  @Override
  public synchronized void markGap() {
    if (gapMarked == null) {
      return;
    }
    if (layout.mode() == TableMode.HISTORY) {
      BulkWriter writer = new BulkWriter(layout, writers, GAP_BUFFER_BYTES);
      writer.add(gapRow.get());
      files.addAll(writer.finish());
    }
    gapMarked.run();
  }

  @Override
  public Patch patch(long bufferBytes) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void suspend() {
    throw new UnsupportedOperationException();
  }

  @Override
  public long differences() {
    return -1;
  }

  @Override
  public synchronized Optional<String> keep() {
    return files.isEmpty() || layout.mode() == TableMode.HISTORY
        ? Optional.empty()
        : Optional.of(kept.write(files));
  }

  @Override
  public boolean reuse(String part, java.util.Map<Integer, Object> initialDefaults) {
    List<DataFile> found = kept.read(part);
    synchronized (this) {
      files.addAll(found);
    }
    return !found.isEmpty();
  }

  @Override
  public synchronized void finish() {
    if (ended || openParts > 0) {
      throw new IllegalStateException("The copy has ended, or has an unfinished part");
    }
    ended = true;
    finished.accept(files);
  }

  private synchronized void partEnded(List<DataFile> written) {
    files.addAll(written);
    openParts--;
  }

  private final class CopyPart implements Part {
    private final BulkWriter writer;
    private final int[] required =
        layout.schema().identifierFieldIds().stream().mapToInt(layout::position).toArray();
    private final RowBuilder wholeRows = builder(row -> {});
    private List<DataFile> written = List.of();
    private boolean open = true;

    CopyPart(BulkWriter writer) {
      this.writer = writer;
    }

    @Override
    public void add(@Nullable Object[] row) {
      wholeRows.addRow(row.length == layout.width() ? row : Arrays.copyOf(row, layout.width()));
    }

    @Override
    public RowBuilder builder(Consumer<StructLike> taken) {
      return new PackedRowBuilder(
          layout.width() + ModeColumns.count(layout.mode()),
          modeValues,
          row -> {
            taken.accept(row);
            write(row);
          });
    }

    private void write(PackedRow row) {
      for (int position : required) {
        if (row.isNull(position)) {
          throw new TableStateException(
              NULL_IN_KEY,
              "The key column \"%s\" has a null.".formatted(layout.field(position).name()),
              "Choose a key that is never null.");
        }
      }
      writer.add(row);
    }

    @Override
    public void finish() {
      if (!open) {
        throw new IllegalStateException("The part has ended");
      }
      written = writer.finish();
      open = false;
      partEnded(written);
    }

    @Override
    public void close() {
      if (open) {
        open = false;
        writer.close();
        partEnded(List.of());
      }
    }
  }
}
