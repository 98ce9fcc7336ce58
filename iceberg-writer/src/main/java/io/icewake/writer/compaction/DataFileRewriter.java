package io.icewake.writer.compaction;

import static java.util.Objects.requireNonNull;

import io.icewake.writer.TableMode;
import io.icewake.writer.files.ArrayStruct;
import io.icewake.writer.files.DataFileWriter;
import io.icewake.writer.files.FileStore;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.schema.RowKeys;
import java.util.Comparator;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.types.Comparators;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Writes a job's rows to new files in key order, under the table's present partitioning. Half the
 * job's memory is for sorting, and an eighth for each of the two open files.
 */
final class DataFileRewriter {
  /** Fewer rows share one file: a second would cost more than parting them saves. */
  private static final int LEAST_ROWS_TO_PART = 256;

  /**
   * A new file.
   *
   * @param full whether it was ended for its size
   */
  record Output(DataFile file, boolean full) {}

  private final CompactionPlan plan;
  private final FileStore store;
  private final PositionMapping trail;
  private final WorkThrottle throttle;
  private final RewriteInput inputs;
  private final FileWriters writers;
  private final PartitionSpec spec;
  private final Comparator<StructLike> partitionOrder;
  private final @Nullable RowKeys keys;
  private final SortedMap<Integer, Output> outputs = new TreeMap<>();
  private int begun;

  DataFileRewriter(
      CompactionPlan plan, FileStore store, PositionMapping trail, WorkThrottle throttle) {
    this.plan = plan;
    this.store = store;
    this.trail = trail;
    this.throttle = throttle;
    this.inputs = new RewriteInput(plan, store.io(), throttle);
    this.writers =
        new FileWriters(store, inputs.schema(), plan.table().properties())
            .withRowGroupsOfAtMost(plan.memoryBytes() / 8);
    this.spec = plan.table().spec();
    this.partitionOrder = Comparators.forType(spec.partitionType());
    this.keys = plan.layout().mode() == TableMode.HISTORY ? null : new RowKeys(plan.layout());
  }

  /** As the trail numbers them. */
  List<Output> outputs() {
    return List.copyOf(outputs.values());
  }

  /**
   * Rewrites one partition's files.
   *
   * @param hidden for each source, the rows that equality deletes hide
   */
  void rewrite(CompactionPlan.FileGroup group, IntFunction<RoaringBitmap> hidden) {
    List<DataFile> files =
        group.inputs().stream().map(input -> plan.sources().get(input).file()).toList();
    boolean regroups = files.get(0).specId() != spec.specId() && !spec.fields().isEmpty();
    PartitionKey key = new PartitionKey(spec, plan.layout().schema());
    ArrayStruct view = new ArrayStruct();
    Function<@Nullable Object[], @Nullable StructLike> partitioner =
        values -> {
          if (!regroups) {
            return null;
          }
          key.partition(view.wrap(values));
          return key.copy();
        };
    Comparator<RewriteRow> order =
        regroups
            ? Comparator.comparing(
                    (RewriteRow row) -> requireNonNull(row.partition), partitionOrder)
                .thenComparing(inputs.order())
            : inputs.order();
    long memory = plan.memoryBytes() / 2;
    SpilledRuns scratch = new SpilledRuns(store, inputs.schema(), memory, partitioner, throttle);
    try (RowSorter sorter = new RowSorter(order, memory, scratch::write, throttle)) {
      for (int input : group.inputs()) {
        RowSorter.SortedRun rows = inputs.rows(input, hidden.apply(input), partitioner);
        if (!regroups && inputs.isSortedRun(plan.sources().get(input).file())) {
          sorter.add(rows);
        } else {
          addLoose(rows, sorter);
        }
      }
      boolean partsHot =
          !group.settled()
              && !regroups
              && files.stream().mapToLong(DataFile::recordCount).sum() >= LEAST_ROWS_TO_PART;
      write(sorter.finish(), spec.fields().isEmpty() ? null : files.get(0).partition(), partsHot);
    }
  }

  private static void addLoose(RowSorter.SortedRun run, RowSorter sorter) {
    try (RowCursor rows = run.open()) {
      for (RewriteRow row = rows.next(); row != null; row = rows.next()) {
        sorter.add(row);
      }
    }
  }

  private void write(RowCursor rows, @Nullable StructLike oldPartition, boolean partsHot) {
    try (OutputWriter cold = new OutputWriter(false);
        OutputWriter hot = new OutputWriter(true)) {
      for (RewriteRow row = rows.next(); row != null; row = rows.next()) {
        long high = 0;
        long low = 0;
        if (keys != null && keys.read(row.values)) {
          high = keys.high();
          low = keys.low();
        }
        OutputWriter writer = partsHot && plan.hot().contains(high, low) ? hot : cold;
        trail.add(row.input, row.position, writer.add(row, oldPartition), high, low);
        throttle.worked(row.bytes);
      }
      cold.finishFile(false);
      hot.finishFile(false);
    }
  }

  /** One file after another, with one open at a time. */
  private final class OutputWriter implements AutoCloseable {
    private final boolean hot;
    private @Nullable DataFileWriter open;
    private @Nullable StructLike partition;
    private int number;

    OutputWriter(boolean hot) {
      this.hot = hot;
    }

    /** Returns the number of the row's file. */
    int add(RewriteRow row, @Nullable StructLike oldPartition) {
      if (open != null
          && row.partition != null
          && partitionOrder.compare(row.partition, partition) != 0) {
        finishFile(false);
      } else if (open != null && !open.hasRoomFor(row.bytes)) {
        finishFile(true);
      }
      if (open == null) {
        partition = row.partition == null ? oldPartition : row.partition;
        open = writers.data(spec, partition, hot);
        number = begun++;
      }
      open.add(row.values, row.bytes);
      return number;
    }

    void finishFile(boolean full) {
      if (open != null) {
        outputs.put(number, new Output(open.finish(), full));
        open = null;
      }
    }

    @Override
    public void close() {
      if (open != null) {
        open.close();
      }
    }
  }
}
