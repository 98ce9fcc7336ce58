package io.icewake.status;

import static io.icewake.failure.StandardErrorCode.COLUMN_HELD_BACK;
import static io.icewake.failure.StandardErrorCode.TABLE_HELD_BACK;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import io.icewake.catalog.InternalTables;
import io.icewake.config.CommitSettings;
import io.icewake.config.Settings;
import io.icewake.failure.Problem;
import io.icewake.rows.ColumnDecision;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.ColumnPolicy;
import io.icewake.rows.HeldBackAdvice;
import io.icewake.rows.TableApproval;
import io.icewake.rows.TableRules;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.state.TableCounters;
import io.icewake.state.TableRename;
import io.icewake.text.Units;
import io.icewake.writer.WriterStats;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One table's part of a {@link StatusReport}. Counts run over the pipeline's whole life.
 *
 * @param table the source's name for it
 * @param target the Iceberg table
 * @param phase a {@link Phase#label}
 * @param reason why it is not streaming, with the fix
 * @param problem why it has stopped or fails, as {@code code}, {@code cause} and {@code fix}
 * @param awaitsAccess whether it is fit to be mirrored, but lacks a grant or is not published
 * @param rows an upper bound while equality deletes are live
 * @param copy null unless one is under way
 * @param lag null for a table that is left out, and so has no mirror
 * @param commitSeconds the time that all those {@code commits} took
 * @param bytesRewritten by maintenance, beside the {@code bytesWritten} by commits
 * @param hotKeys the hottest first
 * @param heldBack null if nothing is
 */
public record TableStatus(
    String table,
    String target,
    String phase,
    @Nullable String reason,
    @JsonUnwrapped @Nullable Problem problem,
    boolean awaitsAccess,
    long rows,
    @Nullable Copy copy,
    @Nullable Lag lag,
    double changesPerSecond,
    long changes,
    @Nullable Instant lastCommit,
    long commits,
    double commitSeconds,
    @JsonFormat(shape = JsonFormat.Shape.STRING) @Nullable Long snapshotId,
    long dataFiles,
    long deleteFiles,
    long bytesWritten,
    long bytesRewritten,
    DeleteCounts deletes,
    Index index,
    List<WriterStats.HotKey> hotKeys,
    long rejectedValues,
    @Nullable HeldBackStatus heldBack,
    AuditStatus audit,
    List<String> warnings) {

  /**
   * What the column policy keeps out of the lake until the settings approve it.
   *
   * @param table whether it is the table that is not approved, and not just some columns
   * @param advice names them, with the YAML that approves them
   */
  public record HeldBackStatus(boolean table, List<String> columns, String advice, String code) {
    static Optional<HeldBackStatus> of(ColumnPolicy policy, TableApproval approval) {
      List<String> columns = approval.heldBack().stream().map(ColumnDecision::name).toList();
      return HeldBackAdvice.of(policy, approval)
          .map(
              finding ->
                  new HeldBackStatus(
                      !approval.approved(), columns, finding.advice(), finding.problem().code()));
    }
  }

  /**
   * How far a copy has got.
   *
   * @param estimatedRows the source's guess at the total; 0 if it has none
   */
  public record Copy(long rows, long estimatedRows) {}

  /**
   * How far the table is behind.
   *
   * @param seconds how old its rows may be: it has all that the source had committed so long ago
   * @param lastSeconds from the oldest change of the last commit to its end; the mean and the
   *     deviation are of this, over this run
   * @param stale whether it streams, and is further behind than the commit interval explains
   */
  public record Lag(
      double seconds,
      double lastSeconds,
      double meanSeconds,
      double deviationSeconds,
      boolean stale) {
    /** On top of the waits for a heartbeat, for a commit, and for the state to be stored. */
    private static final Duration SLACK = Duration.ofSeconds(20);

    static @Nullable Lag of(CommitSettings commit, TableCheckpoint checkpoint, Instant now) {
      TableCounters counters = checkpoint.figures();
      Instant asOf = counters.asOf() != null ? counters.asOf() : counters.lastCommit();
      if (asOf == null || checkpoint.phase() == Phase.LEFT_OUT) {
        return null;
      }
      Duration poll = commit.schemaPollInterval();
      Instant due = asOf.plus(commit.interval()).plus(poll).plus(poll);
      return new Lag(
          Math.max(0, Duration.between(asOf, now).toMillis() / 1e3),
          counters.lagSeconds(),
          counters.meanLagSeconds(),
          counters.lagDeviationSeconds(),
          checkpoint.phase() == Phase.STREAMING && now.isAfter(due.plus(SLACK)));
    }
  }

  /**
   * How old rows were removed.
   *
   * @param avoided changes that needed no delete: replaced in the buffer, or known to be new
   */
  public record DeleteCounts(long position, long equality, long avoided) {}

  /**
   * The key index.
   *
   * @param hitRate from 0 to 1; null before the first look-up
   */
  public record Index(long bytes, long hits, long misses, @Nullable Double hitRate) {}

  public TableStatus {
    hotKeys = List.copyOf(hotKeys);
    warnings = List.copyOf(warnings);
  }

  /** The advice on what is held back, unless the {@link #reason} has it. */
  public Optional<String> heldBackAdvice() {
    boolean inReason =
        problem != null && (problem.is(TABLE_HELD_BACK) || problem.is(COLUMN_HELD_BACK));
    return heldBack == null || inReason ? Optional.empty() : Optional.of(heldBack.advice());
  }

  /** Its name, phase and reason, as a sentence. */
  public String summary() {
    String start = table + " is " + phase;
    if (reason == null) {
      return start + ".";
    }
    // The reason for leaving a table out already names it.
    return phase.equals(Phase.LEFT_OUT.label()) ? reason : start + ": " + reason;
  }

  static TableStatus of(
      Settings settings,
      TableCheckpoint checkpoint,
      Optional<TableApproval> approval,
      boolean running,
      Instant now) {
    TableCounters counters = checkpoint.figures();
    WriterStats writer = counters.writer();
    TableCheckpoint.Published published = checkpoint.published();
    Supplier<TableRules> rules = () -> new TableRules(settings, checkpoint.source());
    boolean streaming = running && checkpoint.phase() == Phase.STREAMING;
    // Keys that were stored under other rules may hold values that the settings now hide.
    boolean sameRules =
        published != null
            && !writer.hotKeys().isEmpty()
            && hasSameRules(rules.get(), published, approval);
    long lookUps = writer.indexHits() + writer.indexMisses();
    List<String> warnings = new ArrayList<>(checkpoint.warnings());
    if (counters.rejectedValues() > 0) {
      warnings.add(
          "%s has had %s that Iceberg cannot hold, stored as null. Find the originals in %s, and correct them at the source."
              .formatted(
                  checkpoint.source(),
                  Units.count(counters.rejectedValues(), "value"),
                  InternalTables.REJECTED_VALUES));
    }
    AuditStatus audit = AuditStatus.of(settings.audit(), checkpoint, streaming, now);
    warnings.addAll(audit.warnings(checkpoint.source(), now));
    TableRename rename = checkpoint.rename();
    if (rename != null && checkpoint.isActive()) {
      warnings.add(
          "%s was renamed from %s, and keeps that table's settings and its Iceberg table %s."
              .formatted(checkpoint.source(), rename.earlier().get(0), checkpoint.identifier()));
    }
    return new TableStatus(
        checkpoint.source().toString(),
        checkpoint.identifier().toString(),
        checkpoint.phase().label(),
        checkpoint.reason(),
        checkpoint.latestProblem(),
        checkpoint.awaitsAccess(),
        writer.rows(),
        running && checkpoint.phase() == Phase.COPYING
            ? new Copy(counters.copiedRows(), counters.rowsToCopy())
            : null,
        Lag.of(settings.commit(), checkpoint, now),
        streaming ? counters.changesPerSecond() : 0,
        writer.changes(),
        counters.lastCommit(),
        counters.commits(),
        counters.commitSeconds(),
        published == null ? null : Long.valueOf(published.snapshotId()),
        writer.dataFiles(),
        writer.deleteFiles(),
        writer.bytesWritten(),
        writer.bytesRewritten(),
        new DeleteCounts(
            writer.positionDeletes(), writer.equalityDeletes(), writer.deletesAvoided()),
        new Index(
            writer.indexBytes(),
            writer.indexHits(),
            writer.indexMisses(),
            lookUps == 0 ? null : Double.valueOf((double) writer.indexHits() / lookUps)),
        sameRules ? writer.hotKeys() : List.of(),
        counters.rejectedValues(),
        approval
            .filter(unused -> checkpoint.phase() != Phase.ENDED)
            .flatMap(stored -> HeldBackStatus.of(rules.get().policy(), stored))
            .orElse(null),
        audit,
        warnings);
  }

  private static boolean hasSameRules(
      TableRules rules, TableCheckpoint.Published published, Optional<TableApproval> approval) {
    Optional<ColumnDecisions> stored = approval.map(TableApproval::columns);
    return (stored.isPresent() || rules.hiding().isEmpty())
        && !rules.outdate(published.rules(), stored.orElse(new ColumnDecisions(List.of())));
  }
}
