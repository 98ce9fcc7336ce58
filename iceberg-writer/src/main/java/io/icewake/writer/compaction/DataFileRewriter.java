package io.icewake.writer.compaction;

import static java.util.Objects.requireNonNull;

import io.icewake.writer.TableMode;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RollingRowWriter;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.scratch.ExternalSorter;
import io.icewake.writer.scratch.ExternalSorter.Limits;
import io.icewake.writer.scratch.ExternalSorter.Run;
import java.util.Comparator;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.types.Comparators;
import org.jspecify.annotations.Nullable;

/**
 * Writes a job's rows to new files in key order, under the table's default partition spec. Half the
 * job's memory is for sorting, and an eighth for each of the two open files.
 */
final class DataFileRewriter {
  /** Each open run also holds a connection to the store. */
  private static final int MAX_OPEN_RUNS = 16;

  /**
   * A new file.
   *
   * @param full whether it was closed for its size
   */
  record Output(DataFile file, boolean full) {}

  private final CompactionJob job;
  private final CompactionPlan plan;
  private final WorkThrottle throttle;
  private final RewriteInput inputs;
  private final FileWriters writers;
  private final PartitionSpec spec;
  private final @Nullable RowKeys keys;
  private final SortedMap<Integer, Output> outputs = new TreeMap<>();
  private int begun;

  DataFileRewriter(CompactionJob job, WorkThrottle throttle) {
    this.job = job;
    this.plan = job.plan;
    this.throttle = throttle;
    this.inputs = new RewriteInput(job, throttle);
    this.writers =
        new FileWriters(job.store, inputs.schema, plan.table().properties())
            .withRowGroupsOfAtMost(plan.memoryBytes() / 8);
    this.spec = plan.table().spec();
    this.keys = plan.layout().mode() == TableMode.HISTORY ? null : new RowKeys(plan.layout());
  }

  /** In the order of their numbers in the position mapping. */
  List<Output> outputs() {
    return List.copyOf(outputs.values());
  }

  /** Rewrites one partition's files. */
  void rewrite(CompactionPlan.FileGroup group) {
    List<DataFile> files =
        group.inputs().stream().map(input -> plan.sources().get(input).file()).toList();
    boolean repartitions = files.get(0).specId() != spec.specId() && !spec.fields().isEmpty();
    // Just after a commit that widens a column, Iceberg's spec still has the narrow transform.
    PartitionSpec bound = spec.toUnbound().bind(plan.layout().schema());
    PartitionKey key = new PartitionKey(bound, plan.layout().schema());
    Function<PackedRow, RewriteRow> rowOf =
        values -> {
          if (repartitions) {
            key.partition(values);
          }
          return new RewriteRow(values, inputs.firstSortColumn, repartitions ? key.copy() : null);
        };
    Comparator<RewriteRow> byPartition =
        Comparator.comparing(
            row -> requireNonNull(row.partition), Comparators.forType(spec.partitionType()));
    Comparator<RewriteRow> order =
        repartitions ? byPartition.thenComparing(inputs::compare) : inputs::compare;
    long memory = plan.memoryBytes() / 2;
    SpilledRuns scratch = new SpilledRuns(job.store, inputs.schema, memory, rowOf, throttle);
    Comparator<RewriteRow> throttled =
        (left, right) -> {
          throttle.step();
          return order.compare(left, right);
        };
    Limits limits = new Limits(memory / 2, memory / 2, MAX_OPEN_RUNS);
    try (var sorter = new ExternalSorter<>(throttled, row -> row.bytes, limits, scratch::write)) {
      for (int input : group.inputs()) {
        Run<RewriteRow> rows = inputs.rows(input, rowOf);
        if (!repartitions && inputs.isSortedRun(plan.sources().get(input).file())) {
          sorter.addSorted(rows);
        } else {
          try (rows) {
            rows.forEach(sorter::add);
          }
        }
      }
      boolean separateHot = group.separatesHot() && !repartitions;
      write(sorter, spec.fields().isEmpty() ? null : files.get(0).partition(), separateHot);
    }
  }

  private void write(
      ExternalSorter<RewriteRow> rows, @Nullable StructLike oldPartition, boolean separateHot) {
    try (OutputWriter cold = new OutputWriter(false);
        OutputWriter hot = new OutputWriter(true)) {
      rows.drain(
          row -> {
            long high = 0;
            long low = 0;
            if (keys != null && keys.read(row.values)) {
              high = keys.high();
              low = keys.low();
            }
            OutputWriter writer = separateHot && plan.hot().contains(high, low) ? hot : cold;
            job.mapping.add(row.input, row.position, writer.add(row, oldPartition), high, low);
            throttle.worked(row.bytes);
          });
      cold.files.finishFile();
      hot.files.finishFile();
    }
  }

  /** Numbers the hot or the cold files as they begin. */
  private final class OutputWriter implements AutoCloseable {
    private final boolean hot;
    private int number;
    private final RollingRowWriter files =
        new RollingRowWriter(
            writers, spec, (file, full) -> outputs.put(number, new Output(file, full)));

    OutputWriter(boolean hot) {
      this.hot = hot;
    }

    /** Returns the number of the row's file. */
    int add(RewriteRow row, @Nullable StructLike oldPartition) {
      files.enter(row.partition == null ? oldPartition : row.partition, hot);
      if (files.add(row.values) == 0) {
        number = begun++;
      }
      return number;
    }

    @Override
    public void close() {
      files.close();
    }
  }
}
