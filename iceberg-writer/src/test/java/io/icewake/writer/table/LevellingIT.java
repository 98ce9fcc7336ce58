package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import io.icewake.writer.MaintenanceJob;
import io.icewake.writer.WriterStats;
import io.icewake.writer.retention.RetentionSchedule;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Skewed updates, with a commit between the start and the end of every job. */
class LevellingIT {
  private static final int ROWS = Integer.getInteger("icewake.rows", 20_000);
  private static final int COMMITS = Integer.getInteger("icewake.commits", 240);
  private static final long SEED = Long.getLong("icewake.seed", 1);

  /** The most that was seen of each. */
  private record Peak(
      long dataFiles, long liveBytes, long snapshots, long manifests, long storedFiles) {
    Peak max(Peak other) {
      return new Peak(
          Math.max(dataFiles, other.dataFiles),
          Math.max(liveBytes, other.liveBytes),
          Math.max(snapshots, other.snapshots),
          Math.max(manifests, other.manifests),
          Math.max(storedFiles, other.storedFiles));
    }
  }

  private final TableFixture bench = new TableFixture();
  private final Random random = new Random(SEED);
  private final String[] model = new String[ROWS];
  private MaintenanceJob job;

  @AfterEach
  void close() {
    bench.close();
  }

  @ParameterizedTest
  @CsvSource({"ADAPTIVE,2", "MIXED,3"})
  void filesAndMetadataLevelOffUnderConstantUpdates(DeleteStrategy strategy, int format) {
    bench.use(strategy, format);
    Arrays.setAll(model, id -> text());
    bench.start(
        SHAPE,
        IntStream.range(0, ROWS).mapToObj(id -> row(id, model[id])).toArray(Object[][]::new));
    long fresh = figure(SnapshotSummary.TOTAL_FILE_SIZE_PROP);

    Peak first = play(COMMITS / 2);
    Peak second = play(COMMITS / 2);

    WriterStats stats = bench.writer.stats();
    System.out.printf(
        "Seed %d, %s: fresh %d bytes; %s, then %s; wrote %d bytes and rewrote %d%n",
        SEED, strategy, fresh, first, second, stats.bytesWritten(), stats.bytesRewritten());
    assertThat(second.dataFiles()).isLessThanOrEqualTo(50);
    assertThat(second.liveBytes()).isLessThanOrEqualTo(fresh * 3 / 2);
    assertThat(second.snapshots()).isLessThanOrEqualTo(first.snapshots() * 5 / 4);
    assertThat(second.manifests()).isLessThanOrEqualTo(20);
    assertThat(second.storedFiles()).isLessThanOrEqualTo(first.storedFiles() * 5 / 4);

    finishJob();
    for (int round = 0; round < 3; round++) {
      bench.clock.advance(RetentionSchedule.LONGEST_FILE_WAIT);
      bench.maintain(false);
    }
    assertThat(figure(SnapshotSummary.TOTAL_EQ_DELETES_PROP)).isZero();
    assertThat(bench.tasks()).allMatch(task -> task.deletes().size() <= 1);
    assertThat(bench.storedFiles()).containsExactlyInAnyOrderElementsOf(bench.namedFiles());
    List<List<Object>> rows = new ArrayList<>(bench.rows());
    rows.sort(Comparator.comparing(row -> (Integer) row.get(0)));
    assertThat(rows)
        .isEqualTo(IntStream.range(0, ROWS).mapToObj(id -> values(id, model[id])).toList());
  }

  private Peak play(int commits) {
    Peak peak = new Peak(0, 0, 0, 0, 0);
    for (int commit = 0; commit < commits; commit++) {
      for (int change = 0; change < ROWS / 500; change++) {
        // Each power of ten of the ranks gets an equal share, and the ranks are scattered.
        int id = (int) ((long) Math.pow(ROWS, random.nextDouble()) * 7919 % ROWS);
        model[id] = text();
        bench.update(id, model[id]);
      }
      bench.clock.advance(Duration.ofMinutes(1));
      bench.commit();
      finishJob();
      job = bench.writer.planMaintenance(bench.limits, false).orElse(null);
      if (job != null) {
        job.run(() -> {});
      }
      Table table = bench.table();
      peak =
          peak.max(
              new Peak(
                  bench.writer.stats().dataFiles(),
                  Long.parseLong(
                      table.currentSnapshot().summary().get(SnapshotSummary.TOTAL_FILE_SIZE_PROP)),
                  table.history().size(),
                  table.currentSnapshot().allManifests(table.io()).size(),
                  bench.catalog.files.size()));
    }
    return peak;
  }

  private void finishJob() {
    if (job != null) {
      bench.writer.finishMaintenance(job);
    }
  }

  private long figure(String name) {
    return Long.parseLong(bench.table().currentSnapshot().summary().get(name));
  }

  private String text() {
    return new UUID(random.nextLong(), random.nextLong()).toString();
  }
}
