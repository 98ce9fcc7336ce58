package io.icewake.writer.table;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.MaintenanceJob;
import io.icewake.writer.MaintenanceOptions;
import io.icewake.writer.TableWriter;
import io.icewake.writer.retention.RetentionSchedule;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.exceptions.NotFoundException;

/** Takes maintenance one step further at a time, and checks each snapshot that it makes. */
final class ModelMaintenance {
  private final TableFixture bench;
  private final Random random;
  private final BiConsumer<String, Long> note;
  private MaintenanceJob job;
  private TableWriter planner;
  private int steps;
  private boolean ran;
  private boolean thorough;

  ModelMaintenance(TableFixture bench, long seed, BiConsumer<String, Long> note) {
    this.bench = bench;
    this.random = new Random(seed ^ 0x5DEECE66DL);
    this.note = note;
  }

  void step() {
    bench.clock.advance(
        ++steps % 20 == 0 ? RetentionSchedule.LONGEST_FILE_WAIT : Duration.ofSeconds(20));
    if (job != null && (planner != bench.writer || random.nextInt(30) == 0)) {
      job.abandon();
      job = null;
    }
    if (job == null) {
      plan();
    }
    if (job != null && !ran && random.nextInt(4) > 0) {
      run();
    } else if (job != null && ran && random.nextBoolean()) {
      finish();
    }
  }

  /** Has changes land between a job and its handover, which the random steps do only by luck. */
  void overtake(Runnable changes) {
    if (job != null) {
      job.abandon();
    }
    job =
        bench
            .writer
            .planMaintenance(new MaintenanceOptions(Duration.ofMinutes(2), 100, 8 << 20), true)
            .orElse(null);
    planner = bench.writer;
    if (job != null) {
      run();
    }
    changes.run();
    if (job != null) {
      finish();
    }
  }

  /** Ends with a thorough pass, which must leave no deletes and no file that nothing names. */
  void end() {
    if (job != null) {
      job.abandon();
    }
    // A cleanup that is left over may still meet files that another engine has expired.
    for (plan(); job != null; plan()) {
      run();
      if (job != null) {
        bench.writer.finishMaintenance(job);
      }
    }
    bench.maintain(false);
    List<String> before = rows();
    bench.maintain(true);
    assertSameRows(before);
    assertThat(bench.table().currentSnapshot().summary())
        .containsEntry(SnapshotSummary.TOTAL_DELETE_FILES_PROP, "0");
    assertThat(bench.writer.stats().rows()).isEqualTo(before.size());
    assertThat(bench.storedFiles()).containsAll(bench.namedFiles());
  }

  private void plan() {
    thorough ^= random.nextInt(4) == 0;
    long memory = random.nextBoolean() ? 16 << 10 : 8 << 20;
    job =
        bench
            .writer
            .planMaintenance(new MaintenanceOptions(Duration.ofMinutes(2), 100, memory), thorough)
            .orElse(null);
    planner = bench.writer;
    ran = false;
  }

  private void run() {
    try {
      job.run(() -> {});
      ran = true;
    } catch (NotFoundException e) {
      assertThat(bench.expiredElsewhere).as("another engine took the job's files").isTrue();
      job.abandon();
      job = null;
    }
  }

  private void finish() {
    List<String> before = rows();
    long head = bench.table().currentSnapshot().snapshotId();
    String position = bench.writer.stamp().orElseThrow().position();
    boolean hadChanges = bench.writer.hasChanges();
    bench.writer.finishMaintenance(job);
    job = null;
    Snapshot snapshot = bench.table().currentSnapshot();
    if (snapshot.snapshotId() != head) {
      assertThat(snapshot.parentId()).isEqualTo(head);
      assertThat(snapshot.summary()).containsEntry("icewake.maintenance", "true");
      assertThat(snapshot.summary()).containsEntry("icewake.position", position);
      assertThat(bench.writer.stamp().orElseThrow().snapshotId()).isEqualTo(snapshot.snapshotId());
      assertSameRows(before);
      Map<String, String> summary = snapshot.summary();
      note.accept("compactions", 1L);
      note.accept("compactions within a commit", hadChanges ? 1L : 0);
      note.accept(
          "compactions that wrote deletes",
          summary.containsKey(SnapshotSummary.ADDED_POS_DELETES_PROP) ? 1L : 0);
    }
  }

  private void assertSameRows(List<String> before) {
    assertThat(rows()).isEqualTo(before);
  }

  /** With their lineage, on format 3. */
  private List<String> rows() {
    Table table = bench.table();
    Schema schema =
        table.currentSnapshot().firstRowId() == null
            ? table.schema()
            : MetadataColumns.schemaWithRowLineage(table.schema());
    return TableFixture.all(IcebergGenerics.read(table).project(schema).build()).stream()
        .map(
            row ->
                schema.columns().stream()
                    .map(field -> row.getField(field.name()))
                    .toList()
                    .toString())
        .sorted()
        .toList();
  }
}
