package io.icewake.writer.compaction;

import io.icewake.index.Place;
import io.icewake.index.TableIndex;
import io.icewake.writer.commit.PendingMetadata;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.livefiles.KeyFile;
import io.icewake.writer.livefiles.PendingRewrite;
import io.icewake.writer.livefiles.PendingRewrite.AddedFile;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.DeleteFileSet;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * The writer's half of a compaction, for one commit attempt. It remaps the deletes that arrived
 * while the job ran to the rows' new positions, and after the commit remaps the index.
 */
public final class RewriteCommit {
  private final CompactionJob job;
  private final CompactionPlan plan;
  private final TableFiles files;

  /** By file id, the equality-deleted rows that the index still counts. */
  private final Map<Integer, RoaringBitmap> counted = new HashMap<>();

  public RewriteCommit(CompactionJob job, TableFiles files) {
    this.job = job;
    this.plan = job.plan;
    this.files = files;
  }

  /** Whether the table has changed in a way that conflicts with the job's result. */
  public boolean hasConflict(TableMetadata table) {
    return files.isReplacing()
        || table.defaultSpecId() != plan.table().defaultSpecId()
        || CompactionPlan.hasRowIds(table) != CompactionPlan.hasRowIds(plan.table())
        || plan.sources().stream().filter(job::rewrites).anyMatch(this::isRemovedOrRegainedRows)
        || !resolvesEqualityDeletes(table);
  }

  /** The change to the table's files. There must be no conflict. */
  public PendingRewrite prepare(PendingMetadata staged) {
    TableMetadata table = staged.metadata();
    PendingRewrite rewrite =
        new PendingRewrite(
            files,
            staged,
            new FileWriters(job.store, table.schema(), table.properties()),
            plan.sequence(),
            plan.converts());
    for (StoredFile file : files.committed()) {
      RoaringBitmap equalityDeleted = job.equalityDeleted(file);
      if (!equalityDeleted.isEmpty()) {
        counted.put(file.id(), RoaringBitmap.andNot(equalityDeleted, file.allDeletes()));
      }
      if (job.rewrites(file)) {
        rewrite.remove(file);
      } else {
        rewrite.keep(file, equalityDeleted);
      }
    }
    remapDeletes().forEach(rewrite::add);
    return rewrite;
  }

  /**
   * Updates a loaded index after the commit.
   *
   * @param layout the one by which the index makes its keys
   * @param added the new files, by location
   * @return false, with the index unchanged, if the job made its keys from other columns
   */
  public boolean remapIndex(TableIndex index, TableLayout layout, Map<String, StoredFile> added) {
    if (!keyFields(layout).equals(keyFields(plan.layout()))) {
      return false;
    }
    @Nullable StoredFile[] outputs =
        job.outputs().stream()
            .map(out -> added.get(out.file().location()))
            .toArray(StoredFile[]::new);
    Map<StoredFile, IndexRemapper> open = new HashMap<>();
    Function<StoredFile, IndexRemapper> start = file -> new IndexRemapper(index, file);
    PositionMapping.Visitor remap =
        (input, position, output, high, low) -> {
          long place = Place.of(plan.sources().get(input).id(), position);
          if (output == CompactionJob.EQUALITY_DELETED) {
            RoaringBitmap rows = counted.get(Place.file(place));
            if (rows != null && rows.contains(position)) {
              index.removed(high, low, place);
            }
            return;
          }
          StoredFile file = outputs[output];
          if (file != null && open.computeIfAbsent(file, start).add(high, low, place)) {
            open.remove(file);
          }
        };
    job.mapping.replay(remap);
    return true;
  }

  private List<AddedFile> remapDeletes() {
    List<AddedFile> added =
        job.outputs().stream()
            .map(output -> new AddedFile(output.file(), new RoaringBitmap(), new RoaringBitmap()))
            .toList();
    RoaringBitmap[] committed = new RoaringBitmap[plan.sources().size()];
    RoaringBitmap[] pending = new RoaringBitmap[committed.length];
    boolean any = false;
    for (int input = 0; input < committed.length; input++) {
      StoredFile planned = plan.sources().get(input);
      if (job.rewrites(planned)) {
        StoredFile current = files.byId(planned.id());
        committed[input] =
            hasSameDeletes(planned, current) ? new RoaringBitmap() : current.committedDeletes();
        pending[input] = current.pendingDeletes();
        any |= !committed[input].isEmpty() || !pending[input].isEmpty();
      }
    }
    if (any) {
      int[] written = new int[added.size()];
      job.mapping.replay(
          (input, position, output, high, low) -> {
            if (output != CompactionJob.EQUALITY_DELETED) {
              int row = written[output]++;
              if (committed[input].contains(position)) {
                added.get(output).deleted().add(row);
              } else if (pending[input].contains(position)) {
                added.get(output).pending().add(row);
              }
            }
          });
    }
    return added;
  }

  /** Rows are resurrected when another engine undoes a delete of its own. */
  private boolean isRemovedOrRegainedRows(StoredFile planned) {
    StoredFile current = files.find(planned.id());
    return current == null
        || !(hasSameDeletes(planned, current)
            || current.committedDeletes().contains(planned.committedDeletes()));
  }

  /** Whether the job applied the right equality deletes, and in a conversion to every file. */
  private boolean resolvesEqualityDeletes(TableMetadata table) {
    List<KeyFile> current = files.committedEqualityDeletes();
    List<KeyFile> applied =
        current.stream().filter(keys -> keys.sequence() <= plan.sequence()).toList();
    long newest =
        plan.converts() ? applied.stream().mapToLong(KeyFile::sequence).max().orElse(0) : 0;
    Set<Integer> seen = plan.sources().stream().map(StoredFile::id).collect(Collectors.toSet());
    return CompactionPlan.areByKey(current, table, plan.layout())
        && locations(applied).equals(locations(plan.equalityDeletes()))
        && files.committed().stream()
            .allMatch(file -> file.sequence() >= newest || seen.contains(file.id()));
  }

  private static Set<String> locations(List<KeyFile> deletes) {
    return deletes.stream().map(keys -> keys.file().location()).collect(Collectors.toSet());
  }

  private static boolean hasSameDeletes(StoredFile planned, StoredFile current) {
    return DeleteFileSet.of(planned.deleteFiles()).equals(DeleteFileSet.of(current.deleteFiles()));
  }

  private static List<Integer> keyFields(TableLayout layout) {
    return new RowKeys(layout).projection().columns().stream().map(NestedField::fieldId).toList();
  }

  /** Moves one new file's rows in the index, in batches long enough for its compact form. */
  private static final class IndexRemapper {
    private static final int BATCH = 8192;

    private final TableIndex index;
    private final StoredFile file;
    private final long[] highs;
    private final long[] lows;
    private final long[] places;
    private long moved;
    private int count;

    IndexRemapper(TableIndex index, StoredFile file) {
      this.index = index;
      this.file = file;
      this.highs = new long[(int) Math.min(BATCH, file.file().recordCount())];
      this.lows = new long[highs.length];
      this.places = new long[highs.length];
    }

    /** Takes the file's next row, and tells whether that was its last. */
    boolean add(long high, long low, long oldPlace) {
      highs[count] = high;
      lows[count] = low;
      places[count++] = oldPlace;
      boolean last = moved + count == file.file().recordCount();
      if (count == BATCH || last) {
        index.move(file.id(), moved, highs, lows, count, places);
        moved += count;
        count = 0;
      }
      return last;
    }
  }
}
