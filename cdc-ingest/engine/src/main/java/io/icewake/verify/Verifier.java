package io.icewake.verify;

import io.icewake.check.TableApprovals;
import io.icewake.config.Settings;
import io.icewake.failure.SetupException;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableCheckpoint;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Catalog;

/**
 * Compares a pipeline's tables with their source, whether its daemon is running, behind or stopped.
 * It claims nothing and changes no table. The caller closes the catalog and the source.
 */
public final class Verifier {
  private static final int ROUNDS = 3;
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
   * @param snapshotWait how long to wait for a view of the source
   */
  public record Limits(long memoryBytes, int listedKeys, Duration snapshotWait) {
    public static final int LISTED_KEYS = 20;
    public static final int WAIT_SECONDS = 300;

    /** Enough for the sort's own bookkeeping, however small the daemon's buffer is. */
    private static final long LEAST_MEMORY = 1 << 20;

    /** The memory of {@code commit.buffer}, which is known to fit the heap. */
    public static Limits of(Settings settings, int listedKeys, Duration patience) {
      return new Limits(
          Math.max(settings.commit().bufferBytes(), LEAST_MEMORY), listedKeys, patience);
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
    DiscoveredTables inventory = new TableApprovals(settings, state).review(source.inspect());
    present = inventory.tables().stream().map(SourceTable::name).collect(Collectors.toSet());
    leftOut = inventory.leftOut();
  }

  /** The failure for a pipeline that has no state. */
  public static SetupException neverRan() {
    return new SetupException("This pipeline has no tables yet. Run `icewake run` first.");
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
    List<TableName> pending = new ArrayList<>();
    for (TableName table : named.isEmpty() ? tables() : Set.copyOf(named)) {
      obstacle(table)
          .ifPresentOrElse(report -> reports.put(table, report), () -> pending.add(table));
    }
    List<TableName> left = pending;
    for (int attempt = 0; attempt < ROUNDS && !left.isEmpty(); attempt++) {
      VerifyAttempt round = new VerifyAttempt(settings, catalog, source, limits);
      reports.putAll(round.run(left));
      left = round.worthRetrying();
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
    TableCheckpoint line = state.table(table).orElse(null);
    TableCheckpoint.Phase phase = line == null ? TableCheckpoint.Phase.LEFT_OUT : line.phase();
    Finding refusal = leftOut.get(table);
    String reason = line == null || line.reason() == null ? "." : ": " + line.reason();
    return switch (phase) {
      case STREAMING -> {
        if (present.contains(table)) {
          yield Optional.empty();
        }
        yield because(
            table,
            VerifyOutcome.NOT_COMPARED,
            refusal == null ? "The source no longer has this table." : refusal.advice());
      }
      case COPYING ->
          because(
              table,
              VerifyOutcome.NOT_COMPARED,
              "It is being copied. Verify it once that is done.");
      case SUSPENDED -> because(table, VerifyOutcome.NOT_COMPARED, "It is suspended" + reason);
      case ENDED, LEFT_OUT -> {
        if (present.contains(table)) {
          yield because(
              table, VerifyOutcome.NOT_COMPARED, "It is not copied yet. Run `icewake run`.");
        }
        yield because(
            table,
            VerifyOutcome.SKIPPED,
            refusal == null
                ? "It is " + phase.label() + reason
                : "It is left out: " + refusal.advice());
      }
    };
  }

  private static Optional<TableReport> because(
      TableName table, VerifyOutcome outcome, String reason) {
    return Optional.of(TableReport.withoutRows(table, outcome, List.of(reason)));
  }
}
