package io.icewake.writer.compaction;

import static java.util.Objects.requireNonNull;

import io.icewake.writer.TableMode;
import io.icewake.writer.files.DataFileWriter;
import io.icewake.writer.files.FileStore;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.Row;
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
final class Rewriter {
  /** Fewer rows share one file: a second would cost more than parting them saves. */
  private static final int LEAST_ROWS_TO_PART = 256;

  /**
   * A new file.
   *
   * @param full whether it was ended for its size
   */
  record Output(DataFile file, boolean full) {}

  private final Plan plan;
  private final FileStore store;
  private final RowTrail trail;
  private final Pace pace;
  private final InputRows inputs;
  private final FileWriters writers;
  private final PartitionSpec spec;
  private final Comparator<StructLike> partitionOrder;
  private final @Nullable RowKeys keys;
  private final SortedMap<Integer, Output> outputs = new TreeMap<>();
  private int begun;

  Rewriter(Plan plan, FileStore store, RowTrail trail, Pace pace) {
    this.plan = plan;
    this.store = store;
    this.trail = trail;
    this.pace = pace;
    this.inputs = new InputRows(plan, store.io(), pace);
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
  void rewrite(Plan.Merge merge, IntFunction<RoaringBitmap> hidden) {
    List<DataFile> files =
        merge.inputs().stream().map(input -> plan.sources().get(input).file()).toList();
    boolean regroups = files.get(0).specId() != spec.specId() && !spec.fields().isEmpty();
    PartitionKey key = new PartitionKey(spec, plan.layout().schema());
    Row view = new Row();
    Function<@Nullable Object[], @Nullable StructLike> partitioner =
        values -> {
          if (!regroups) {
            return null;
          }
          key.partition(view.wrap(values));
          return key.copy();
        };
    Comparator<MovingRow> order =
        regroups
            ? Comparator.comparing((MovingRow row) -> requireNonNull(row.partition), partitionOrder)
                .thenComparing(inputs.order())
            : inputs.order();
    long memory = plan.memoryBytes() / 2;
    ScratchRuns scratch = new ScratchRuns(store, inputs.schema(), memory, partitioner, pace);
    try (RowSorter sorter = new RowSorter(order, memory, scratch::write, pace)) {
      for (int input : merge.inputs()) {
        RowSorter.Run rows = inputs.rows(input, hidden.apply(input), partitioner);
        if (!regroups && inputs.isRun(plan.sources().get(input).file())) {
          sorter.add(rows);
        } else {
          addLoose(rows, sorter);
        }
      }
      boolean partsHot =
          !merge.settled()
              && !regroups
              && files.stream().mapToLong(DataFile::recordCount).sum() >= LEAST_ROWS_TO_PART;
      write(sorter.finish(), spec.fields().isEmpty() ? null : files.get(0).partition(), partsHot);
    }
  }

  private static void addLoose(RowSorter.Run run, RowSorter sorter) {
    try (Cursor rows = run.open()) {
      for (MovingRow row = rows.next(); row != null; row = rows.next()) {
        sorter.add(row);
      }
    }
  }

  private void write(Cursor rows, @Nullable StructLike oldPartition, boolean partsHot) {
    try (Series cold = new Series(false);
        Series hot = new Series(true)) {
      for (MovingRow row = rows.next(); row != null; row = rows.next()) {
        long high = 0;
        long low = 0;
        if (keys != null && keys.read(row.values)) {
          high = keys.high();
          low = keys.low();
        }
        Series series = partsHot && plan.hot().contains(high, low) ? hot : cold;
        trail.add(row.input, row.position, series.add(row, oldPartition), high, low);
        pace.worked(row.bytes);
      }
      cold.finishFile(false);
      hot.finishFile(false);
    }
  }

  /** One file after another, with one open at a time. */
  private final class Series implements AutoCloseable {
    private final boolean hot;
    private @Nullable DataFileWriter open;
    private @Nullable StructLike partition;
    private int number;

    Series(boolean hot) {
      this.hot = hot;
    }

    /** Returns the number of the row's file. */
    int add(MovingRow row, @Nullable StructLike oldPartition) {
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
