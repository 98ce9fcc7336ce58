package io.icewake.verify;

import static java.util.Objects.requireNonNull;

import io.icewake.check.CheckErrorCode;
import io.icewake.check.TableApprovals;
import io.icewake.config.Settings;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.rows.HeldBackException;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.writer.TableStateException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Catalog;
import org.jspecify.annotations.Nullable;

/**
 * Compares a pipeline's tables with their source, whether its daemon is running, behind or stopped.
 * It claims nothing and changes no table. The caller closes the catalog and the source.
 */
public final class Verifier {
  private static final int ATTEMPTS = 3;
  private static final Comparator<TableName> BY_NAME =
      Comparator.comparing(TableName::schema).thenComparing(TableName::table);

  private final Settings settings;
  private final Catalog catalog;
  private final Source source;
  private final Limits limits;
  private final PipelineState state;
  private final Set<TableName> present;
  private final Map<TableName, Finding> leftOut;

  /**
   * What a comparison may use.
   *
   * @param memoryBytes for keys and digests; the rest goes to temporary files
   * @param listedKeys the most differences to name for one table
   * @param snapshotWait how long to wait for a snapshot of the source
   */
  public record Limits(long memoryBytes, int listedKeys, Duration snapshotWait) {
    public static final int LISTED_KEYS = 20;
    public static final int WAIT_SECONDS = 300;

    /** Enough for the sort's own bookkeeping, however small the daemon's buffer is. */
    private static final long LEAST_MEMORY = 1 << 20;

    /** The memory of {@code commit.buffer}, which is known to fit the heap. */
    public static Limits of(Settings settings, int listedKeys, Duration wait) {
      return new Limits(Math.max(settings.commit().bufferBytes(), LEAST_MEMORY), listedKeys, wait);
    }
  }

  /** With the default limits. */
  public Verifier(Settings settings, Catalog catalog, Source source) {
    this(
        settings,
        catalog,
        source,
        Limits.of(settings, Limits.LISTED_KEYS, Duration.ofSeconds(Limits.WAIT_SECONDS)));
  }

  /**
   * Looks at which tables the pipeline and the source have.
   *
   * @throws SetupException if the pipeline has never run
   */
  public Verifier(Settings settings, Catalog catalog, Source source, Limits limits) {
    this.settings = settings;
    this.catalog = catalog;
    this.source = source;
    this.limits = limits;
    state = new StateTable(catalog, settings.name()).read();
    if (state.position() == null) {
      throw neverRan();
    }
    DiscoveredTables discovered = new TableApprovals(settings, state).review(source.inspect());
    present = discovered.tables().stream().map(SourceTable::name).collect(Collectors.toSet());
    leftOut = discovered.leftOut();
  }

  /** The failure for a pipeline that has no state. */
  public static SetupException neverRan() {
    return new SetupException(
        StandardErrorCode.PIPELINE_NOT_STARTED,
        "This pipeline has no tables yet.",
        "Run `icewake run` first.");
  }

  /** The included tables that the pipeline or the source has. */
  public List<TableName> tables() {
    return Stream.of(
            state.tables().stream().map(TableCheckpoint::source),
            present.stream(),
            leftOut.keySet().stream())
        .flatMap(names -> names)
        .filter(name -> settings.source().includes(name.schema(), name.table()))
        .distinct()
        .sorted(BY_NAME)
        .toList();
  }

  /**
   * Compares some of {@link #tables}, or all of them if none is named. A table that is named is
   * never {@link VerifyOutcome#SKIPPED}, since the caller wants to know that it is equal.
   *
   * @throws OutageException if the source or the catalog fails
   */
  public VerifyReport verify(List<TableName> named) {
    Map<TableName, TableReport> reports = new TreeMap<>(BY_NAME);
    List<TableName> left = new ArrayList<>(named.isEmpty() ? tables() : Set.copyOf(named));
    left.forEach(table -> obstacle(table).ifPresent(report -> reports.put(table, report)));
    left.removeIf(reports::containsKey);
    for (int i = 0; i < ATTEMPTS && !left.isEmpty(); i++) {
      left = new Attempt(reports).run(left);
    }
    if (!named.isEmpty()) {
      reports.replaceAll(
          (table, report) ->
              report.outcome() == VerifyOutcome.SKIPPED
                  ? TableReport.withoutRows(table, VerifyOutcome.NOT_COMPARED, report.notes())
                  : report);
    }
    return VerifyReport.of(List.copyOf(reports.values()));
  }

  private Optional<TableReport> obstacle(TableName table) {
    TableCheckpoint checkpoint = state.table(table).orElse(null);
    Phase phase = checkpoint == null ? Phase.LEFT_OUT : checkpoint.phase();
    Finding refusal = leftOut.get(table);
    String reason =
        checkpoint == null || checkpoint.reason() == null ? "." : ": " + checkpoint.reason();
    boolean atSource = present.contains(table);
    boolean gone = phase == Phase.ENDED || phase == Phase.LEFT_OUT;
    String note;
    if (phase == Phase.STREAMING) {
      if (atSource) {
        return Optional.empty();
      }
      note = refusal == null ? "The source no longer has this table." : refusal.problem().message();
    } else if (phase == Phase.COPYING) {
      note = "It is being copied. Verify it once that is done.";
    } else if (gone && atSource) {
      note = "It is not copied yet. Run `icewake run`.";
    } else if (gone && refusal != null) {
      note = "It is left out: " + refusal.problem().message();
    } else {
      note = "It is " + phase.label() + reason;
    }
    VerifyOutcome outcome = gone && !atSource ? VerifyOutcome.SKIPPED : VerifyOutcome.NOT_COMPARED;
    return Optional.of(TableReport.withoutRows(table, outcome, List.of(note)));
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a late snapshot.
  private SourceSnapshot openSnapshot() {
    CompletableFuture<SourceSnapshot> opening =
        CompletableFuture.supplyAsync(
            source::openSnapshot,
            work -> {
              Thread thread = new Thread(work, "icewake-verify-snapshot");
              thread.setDaemon(true);
              thread.start();
            });
    try {
      return opening.get(limits.snapshotWait().toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    } catch (TimeoutException e) {
      opening.thenAccept(SourceSnapshot::close);
      throw new OutageException(
          CheckErrorCode.VERIFY_INCONCLUSIVE,
          "Could not compare: the source gave no snapshot within %d s. A snapshot waits for every transaction that is writing."
              .formatted(limits.snapshotWait().toSeconds()),
          "End the oldest, or raise --wait.");
    } catch (InterruptedException e) {
      opening.thenAccept(SourceSnapshot::close);
      Thread.currentThread().interrupt();
      throw new OutageException(
          StandardErrorCode.INTERRUPTED, "The comparison was interrupted.", "", e);
    }
  }

  /**
   * One attempt to compare some tables, all at the position of one source snapshot.
   *
   * <p>The order matters. The log is held first, since the daemon lets it go only up to a stored
   * checkpoint; then the mirrors are loaded, so the held log reaches back to each; then the
   * snapshot is opened, so it is later than each.
   */
  private final class Attempt {
    private final Map<TableName, TableReport> reports;
    private final List<TableName> worthRetrying = new ArrayList<>();

    Attempt(Map<TableName, TableReport> reports) {
      this.reports = reports;
    }

    /** Reports on tables that the checkpoint lists, and returns those worth another attempt. */
    List<TableName> run(List<TableName> tables) {
      List<MirrorBaseline> baselines = new ArrayList<>();
      try (Source.RetainedLog held = source.holdLog()) {
        PipelineState latest = new StateTable(catalog, settings.name()).read();
        Optional.ofNullable(latest.sourceMemory()).ifPresent(source::restoreSchemaHistory);
        for (TableName table : tables) {
          attempt(table, () -> baselines.add(load(latest, table)));
        }
        if (!baselines.isEmpty()) {
          List<LogPosition> starts = new ArrayList<>();
          baselines.forEach(baseline -> starts.add(baseline.position()));
          if (latest.sourceMemory() != null) {
            // The stored schema history may not reach a table that is ahead of the checkpoint.
            starts.add(source.position(requireNonNull(latest.position())));
          }
          compare(new ChangesInFlight(source, held, Collections.min(starts)), baselines);
        }
      }
      return worthRetrying;
    }

    private MirrorBaseline load(PipelineState latest, TableName table) {
      TableCheckpoint checkpoint =
          latest
              .table(table)
              .filter(found -> found.phase() == Phase.STREAMING)
              .orElseThrow(
                  () -> new NotComparableException("It has just stopped following the log."));
      MirrorBaseline baseline = MirrorBaseline.load(settings, catalog, source, checkpoint);
      if (!source.continues(baseline.position())) {
        throw NotComparableException.untilCopied("its position is not in this server's past");
      }
      return baseline;
    }

    private void compare(ChangesInFlight changes, List<MirrorBaseline> baselines) {
      try (changes;
          SourceSnapshot snapshot = openSnapshot()) {
        changes.read(baselines, snapshot);
        for (MirrorBaseline baseline : baselines) {
          attempt(baseline.name(), () -> compare(baseline, snapshot, changes));
        }
      }
    }

    private void compare(
        MirrorBaseline baseline, SourceSnapshot snapshot, ChangesInFlight changes) {
      TableReport report = new TableComparison(baseline, source, limits).run(snapshot, changes);
      // What a foreign key has changed is in no event, so until it is committed it would differ.
      if (changes.mayHaveCascadedTo(baseline) && report.outcome() == VerifyOutcome.DIFFERENT) {
        throw new ScanException(
            CheckErrorCode.VERIFY_INCONCLUSIVE,
            "A foreign key's action has yet to reach the mirror.",
            "Verify it again once `icewake run` has caught up.",
            true);
      }
      reports.put(baseline.name(), report);
    }

    private void attempt(TableName table, Runnable work) {
      try {
        work.run();
      } catch (NotComparableException e) {
        giveUp(table, e.outcome(), e.getMessage());
      } catch (ScanException | TableStateException | HeldBackException e) {
        giveUp(table, VerifyOutcome.NOT_COMPARED, e.getMessage());
        if (e instanceof ScanException scan && scan.isTemporary()) {
          worthRetrying.add(table);
        }
      }
    }

    private void giveUp(TableName table, VerifyOutcome outcome, @Nullable String note) {
      reports.put(table, TableReport.withoutRows(table, outcome, List.of(String.valueOf(note))));
    }
  }
}
