package io.icewake.state;

import static io.icewake.failure.StandardErrorCode.TABLE_BUSY;
import static io.icewake.failure.StandardErrorCode.TABLE_DROPPED;
import static io.icewake.writer.WriterErrorCode.RESYNC_REQUIRED;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import io.icewake.failure.Problem;
import io.icewake.source.TableName;
import io.icewake.writer.WriterStats;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.TableIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * One table's entry in the checkpoint.
 *
 * @param target the levels of the Iceberg table's name
 * @param reason why the table is not streaming, with the fix
 * @param needsResync whether only {@code resync} can bring a suspended table back
 * @param published what the Iceberg table held at the checkpoint; null before its first copy
 * @param nextCopy names the copy under way, so that a restart can tell whether it was published
 * @param partialCopy what an unpublished copy has finished, which the next attempt may reuse
 * @param failing set while it fails by itself and is tried again
 * @param awaitsAccess whether it is fit to be mirrored, but lacks a grant or is not published
 * @param problem the code, cause and fix behind a stopped table's {@code reason}; optional
 * @param sourceId what the log calls the table; optional, as are those after it
 */
public record TableCheckpoint(
    TableName source,
    List<String> target,
    Phase phase,
    @Nullable String reason,
    boolean needsResync,
    @Nullable Published published,
    @Nullable String nextCopy,
    @Nullable PartialCopy partialCopy,
    TableCounters figures,
    List<String> warnings,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable FailureStreak failing,
    @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean awaitsAccess,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Problem problem,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String sourceId,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable TableRename rename,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable AuditProgress audit) {
  /** Where a table is in its replication. */
  public enum Phase {
    /** Its rows are being copied; readers see the old ones until that is done. */
    COPYING,
    /** Changes from the WAL, binlog or connector are applied to it. */
    STREAMING,
    /** It cannot go on. */
    SUSPENDED,
    /** The source no longer has it. */
    ENDED,
    /** It cannot be mirrored, and never was. */
    LEFT_OUT;

    /** The phase in the words of reports. */
    public String label() {
      return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
  }

  /**
   * A table's last known commit.
   *
   * @param copy names the copy that the rows descend from
   * @param position the position stored with the rows
   * @param through the rows equal the source's up to here, so tables with the same value agree with
   *     each other; null if the checkpoint does not cover the table, which must be copied again
   * @param rules a digest of the settings that only a new copy can change
   * @param earlier set while the table is ahead of one that is slow to commit; optional
   */
  public record Published(
      UUID uuid,
      long snapshotId,
      String copy,
      String position,
      @Nullable String through,
      String rules,
      @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Earlier earlier) {

    /** The snapshot that equals the source at the last barrier that every table has passed. */
    public record Earlier(String position, long snapshotId) {}

    public Published(
        UUID uuid,
        long snapshotId,
        String copy,
        String position,
        @Nullable String through,
        String rules) {
      this(uuid, snapshotId, copy, position, through, rules, null);
    }

    public Published withEarlier(Earlier snapshot) {
      return new Published(uuid, snapshotId, copy, position, through, rules, snapshot);
    }

    public Published withSnapshot(long snapshotId) {
      return new Published(uuid, snapshotId, copy, position, through, rules);
    }

    public Published withThrough(@Nullable String through) {
      return new Published(uuid, snapshotId, copy, position, through, rules);
    }
  }

  /** Whether the table is being kept equal to its source, or is on its way there. */
  @JsonIgnore
  public boolean isActive() {
    return phase == Phase.COPYING || phase == Phase.STREAMING;
  }

  /** Its name, phase and reason, as a sentence. */
  public String summary() {
    return source + " is " + phase.label() + (reason == null ? "." : ": " + reason);
  }

  /** What has stopped the table, or else made its last attempt fail. */
  public @Nullable Problem latestProblem() {
    if (problem == null && reason != null && (needsResync || phase == Phase.ENDED)) {
      // A release that stored no codes has stopped it, and no restart decides that anew.
      return new Problem(
          phase == Phase.ENDED ? TABLE_DROPPED.name() : RESYNC_REQUIRED.name(), reason, "");
    }
    return problem == null && failing != null ? failing.problem() : problem;
  }

  /** The {@link #summary} as an error, for a command that needs the table to be streaming. */
  public Problem asProblem() {
    Problem latest = latestProblem();
    if (latest != null && latest.message().equals(reason)) {
      return latest.prefixed(source + " is " + phase.label() + ": ");
    }
    return new Problem(latest == null ? TABLE_BUSY.name() : latest.code(), summary(), "");
  }

  public TableCheckpoint with(@Nullable Published commit, List<String> advice) {
    return Objects.equals(commit, published) && advice.equals(warnings)
        ? this
        : with(commit, figures, advice);
  }

  TableCheckpoint withHotKeys(List<WriterStats.HotKey> keys) {
    return keys.equals(figures.writer().hotKeys())
        ? this
        : with(published, figures.withHotKeys(keys), warnings);
  }

  TableCheckpoint with(@Nullable Published commit, TableCounters counters, List<String> advice) {
    return new TableCheckpoint(
        source,
        target,
        phase,
        reason,
        needsResync,
        commit,
        nextCopy,
        partialCopy,
        counters,
        advice,
        failing,
        awaitsAccess,
        problem,
        sourceId,
        rename,
        audit);
  }

  public TableCheckpoint withAudit(@Nullable AuditProgress progress) {
    return Objects.equals(progress, audit)
        ? this
        : new TableCheckpoint(
            source,
            target,
            phase,
            reason,
            needsResync,
            published,
            nextCopy,
            partialCopy,
            figures,
            warnings,
            failing,
            awaitsAccess,
            problem,
            sourceId,
            rename,
            progress);
  }

  /** The same mirror, of a table that the source now has under another name. */
  public TableCheckpoint renamed(TableName name, @Nullable TableRename how) {
    return new TableCheckpoint(
        name,
        target,
        phase,
        reason,
        needsResync,
        published,
        nextCopy,
        null,
        figures,
        warnings,
        failing,
        awaitsAccess,
        problem,
        null,
        how,
        audit);
  }

  /** A name as it is stored. */
  public static List<String> levels(TableIdentifier name) {
    return Stream.concat(Stream.of(name.namespace().levels()), Stream.of(name.name())).toList();
  }

  public TableIdentifier identifier() {
    return TableIdentifier.of(target.toArray(String[]::new));
  }
}
