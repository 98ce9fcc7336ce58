package io.icewake.writer.load;

import io.icewake.writer.files.FileStore;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.livefiles.KeyFile;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.lookup.IncomingRows;
import io.icewake.writer.lookup.KeyJoin;
import io.icewake.writer.lookup.Places;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * The rows of a finished copy, in files of its layout that no table has yet. A row that a patch
 * supersedes has a pending position delete.
 */
public final class StagedRows implements IncomingRows {
  private final TableLayout layout;
  private final FileWriters writers;
  private final FileStore store;
  private final long micros;

  /** It numbers the files, and so also has those that were written again. */
  private final TableFiles numbered;

  private final List<StoredFile> files = new ArrayList<>();
  private long firstSequence = -1;
  private long endSequence = -1;

  /** Writes again those files that do not fit the layout, and resolves the patches. */
  StagedRows(
      TableLayout layout,
      FileWriters writers,
      long micros,
      List<PartFile> parts,
      Map<Integer, Object> defaults) {
    this.layout = layout;
    this.writers = writers;
    this.store = writers.store();
    this.micros = micros;
    this.numbered = new TableFiles(store);
    List<StoredFile> targets = new ArrayList<>();
    List<KeyFile> patches = new ArrayList<>();
    for (PartFile part : fitted(parts, defaults)) {
      if (part.patch() > 0) {
        patches.add(new KeyFile(part.file(), part.patch()));
      }
      if (!part.removal()) {
        targets.add(add(part.file()).withSequence(part.patch()));
      }
    }
    if (!patches.isEmpty()) {
      new KeyJoin(store.io(), new RowKeys(layout), targets)
          .match(patches)
          .forEach((file, rows) -> numbered.byId(file.id()).pendingDeletes().or(rows));
      Set<String> needed = new HashSet<>();
      files.forEach(file -> needed.add(file.file().location()));
      patches.stream()
          .map(patch -> patch.file().location())
          .filter(location -> !needed.contains(location))
          .forEach(store::discard);
    }
  }

  /** Says that a history's rows have distinct sequences within this range, and the copy's time. */
  void numberedWithin(long first, long end) {
    firstSequence = first;
    endSequence = end;
  }

  public long size() {
    return remaining(files).size();
  }

  @Override
  public void read(@Nullable Places only, ObjLongConsumer<@Nullable Object[]> action) {
    Places rows = only == null ? new Places() : only;
    if (only == null) {
      RemainingRows live = remaining(files);
      files.forEach(file -> rows.of(file.id()).or(live.of(file)));
    }
    rows.read(numbered, layout, IntStream.range(0, layout.width()).toArray(), action);
  }

  /** Gives a history's rows the copy's time, and each sequence from this one on. */
  public void numberFrom(long first) {
    boolean whole = files.stream().allMatch(file -> file.pendingDeletes().isEmpty());
    if (whole && first == firstSequence && size() == endSequence - first) {
      return;
    }
    long[] next = {first};
    rewrite(
        List.copyOf(files),
        row -> {
          row[layout.width() + 1] = micros;
          row[layout.width() + 2] = next[0]++;
        });
  }

  /** The files, once those with superseded rows are written again without them. */
  public List<DataFile> withoutDeletes() {
    rewrite(files.stream().filter(file -> !file.pendingDeletes().isEmpty()).toList(), row -> {});
    return files.stream().map(StoredFile::file).toList();
  }

  /** Adds the files and their position deletes to a table's open commit. */
  public void addTo(TableFiles table) {
    for (StoredFile file : files) {
      StoredFile added = table.add(layout.spec());
      added.written(file.file());
      added.pendingDeletes().or(file.pendingDeletes());
    }
  }

  /** Deletes the files, apart from kept ones. */
  public void discard() {
    files.forEach(file -> store.discard(file.file().location()));
    files.clear();
  }

  /**
   * Adds those rows of some files whose keys the copy lacks, each key once.
   *
   * @return whether one of those keys had several rows
   */
  boolean addAbsent(List<DataFile> others) {
    if (others.isEmpty()) {
      return false;
    }
    RowKeys keys = new RowKeys(layout);
    List<DataFile> copy = withoutDeletes();
    RemainingRows added = remaining(others.stream().map(this::add).toList());
    added.skipKeysOf(keys, copy);
    boolean repeated = added.skipRepeatedKeys(keys);
    added.skipped().forEach((file, rows) -> file.pendingDeletes().or(rows));
    firstSequence = -1;
    return repeated;
  }

  private List<PartFile> fitted(List<PartFile> parts, Map<Integer, Object> defaults) {
    record Batch(PartLayout layout, long patch, boolean removal) {}
    PartLayout own = PartLayout.of(layout);
    Map<PartLayout, Boolean> fitting = new HashMap<>(Map.of(own, true));
    Map<Batch, List<DataFile>> unfit = new LinkedHashMap<>();
    List<PartFile> fitted = new ArrayList<>();
    for (PartFile part : parts) {
      if (fitting.computeIfAbsent(part.layout(), other -> other.fits(layout, defaults))) {
        fitted.add(part);
      } else {
        Batch batch = new Batch(part.layout(), part.patch(), part.removal());
        unfit.computeIfAbsent(batch, none -> new ArrayList<>()).add(part.file());
      }
    }
    unfit.forEach(
        (batch, old) ->
            project(old, batch.layout().projectedTo(layout, defaults))
                .forEach(
                    file -> fitted.add(new PartFile(file, own, batch.patch(), batch.removal()))));
    return fitted;
  }

  private List<DataFile> project(List<DataFile> old, StoredRowProjection projection) {
    return BulkWriter.write(
        layout,
        writers,
        output -> {
          for (DataFile file : old) {
            projection.read(
                store.io(),
                file,
                RoaringBitmap.bitmapOfRange(0, file.recordCount()),
                (row, lost) -> output.accept(ModeColumns.copied(layout, row, micros, 0)));
          }
        });
  }

  private void rewrite(List<StoredFile> old, Consumer<@Nullable Object[]> change) {
    List<DataFile> written =
        remaining(old)
            .rewrite(
                layout.wholeRow(),
                layout,
                writers,
                (row, place) -> {
                  change.accept(row);
                  return true;
                });
    files.removeAll(Set.copyOf(old));
    old.forEach(file -> store.discard(file.file().location()));
    written.forEach(this::add);
  }

  private StoredFile add(DataFile written) {
    StoredFile file = numbered.add(layout.spec());
    file.written(written);
    files.add(file);
    return file;
  }

  private RemainingRows remaining(List<StoredFile> some) {
    return new RemainingRows(store.io(), some, new HashMap<>());
  }
}
