package io.icewake.testing;

import static io.icewake.writer.WriterErrorCode.RESYNC_REQUIRED;

import io.icewake.config.Settings;
import io.icewake.failure.Problem;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.state.Approvals;
import io.icewake.state.PipelineOwner;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.state.TableCounters;
import io.icewake.state.TableGroup;
import io.icewake.writer.WriterStats;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;

/** A pipeline's state, made up, for tests of what shows it. */
public final class SampleState {
  /** The time of every sample. */
  public static final Instant NOW = Instant.now();

  private static final Settings SETTINGS = SampleSettings.of("", "");

  private SampleState() {}

  /** A table of the schema public, with 1,000 rows, that is a quarter through any copy. */
  public static TableCheckpoint table(
      String table, Phase phase, long changes, double lag, String hotKey) {
    return table(table, phase, changes, NOW.minusMillis((long) (lag * 1000)), hotKey);
  }

  /** The same, with all that the source had at a time. */
  public static TableCheckpoint table(
      String table, Phase phase, long changes, Instant asOf, String hotKey) {
    TableName name = new TableName("public", table);
    WriterStats stats =
        new WriterStats(
            1000,
            3,
            2,
            changes,
            60,
            10,
            30,
            2048,
            9,
            1,
            500,
            50,
            List.of(new WriterStats.HotKey(hotKey, changes, changes + 5)));
    Problem problem =
        phase == Phase.SUSPENDED
            ? new Problem(RESYNC_REQUIRED.name(), "It was rolled back.", "Run `icewake resync`.")
            : null;
    return new TableCheckpoint(
        name,
        List.of("public", table.replaceAll("\\W", "_")),
        phase,
        problem == null ? null : problem.message(),
        false,
        new TableCheckpoint.Published(
            new UUID(0, 1), 1, "copy", "P", "P", new TableRules(SETTINGS, name).digest()),
        null,
        null,
        new TableCounters(stats, 0, NOW, 8, 2.5, asOf, 1, 1, 0, 20, 250, 1000),
        List.of(),
        null,
        false,
        problem,
        null,
        null,
        null);
  }

  /** Owned by a daemon on another machine, whose lease outlasts any test. */
  public static PipelineState running(List<TableCheckpoint> tables) {

    PipelineOwner owner =
        new PipelineOwner("id", "etl1", 42, NOW, NOW.plus(Duration.ofDays(1)), null);
    return new PipelineState(
        PipelineState.FORMAT_VERSION,
        1,
        owner,
        "P",
        tables,
        List.of(),
        3L << 20,
        List.of(),
        tables.isEmpty()
            ? List.of()
            : List.of(new TableGroup(tables.stream().map(TableCheckpoint::source).toList(), NOW)),
        Approvals.NONE,
        null,
        NOW,
        List.of(),
        List.of());
  }
}
