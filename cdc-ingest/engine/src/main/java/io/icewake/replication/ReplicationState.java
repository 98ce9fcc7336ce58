package io.icewake.replication;

import static java.util.Objects.requireNonNull;

import io.icewake.failure.Problem;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.TableRules;
import io.icewake.source.LogPosition;
import io.icewake.state.PartialCopy;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.state.TableCheckpoint.Published;
import io.icewake.state.TableCounters;
import io.icewake.state.TableRename;
import io.icewake.writer.Stamp;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the checkpoint says of a table: its phase, the reason for that, and its last commit. */
final class ReplicationState {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicationState.class);

  private final TableRules rules;
  private final @Nullable TableRename rename;
  private Phase phase = Phase.LEFT_OUT;
  private @Nullable String reason;
  private @Nullable Problem problem;
  private boolean needsResync;
  private boolean awaitsAccess;
  private @Nullable DecidedTable unapproved;
  private @Nullable Published published;

  /** Takes from a stored entry what holds even if the table cannot be resumed. */
  ReplicationState(TableRules rules, @Nullable TableCheckpoint stored) {
    this.rules = rules;
    rename = stored == null ? null : stored.rename();
    if (stored != null) {
      published = stored.published();
      releaseLog();
      if (stored.needsResync() || stored.phase() == Phase.ENDED) {
        phase = stored.phase();
        reason = stored.reason();
        problem = stored.problem();
        needsResync = stored.needsResync();
      }
    }
  }

  Phase phase() {
    return phase;
  }

  boolean needsResync() {
    return needsResync;
  }

  Optional<Published> published() {
    return Optional.ofNullable(published);
  }

  void streaming(Published last) {
    published = last;
    enter(Phase.STREAMING, null, false);
  }

  void committed(Stamp stamp, String copy, LogPosition barrier) {
    streaming(
        new Published(
            stamp.tableUuid(),
            stamp.snapshotId(),
            copy,
            barrier.text(),
            barrier.text(),
            rules.copyDigest()));
  }

  /** A copy is published short of the log. The table keeps its phase, and any place in the log. */
  void committedInterim(Stamp stamp, String copy) {
    String through = published == null || published.through() == null ? null : stamp.position();
    published =
        new Published(
            stamp.tableUuid(),
            stamp.snapshotId(),
            copy,
            stamp.position(),
            through,
            rules.copyDigest());
  }

  void unchangedThrough(LogPosition barrier) {
    published = requireNonNull(published).withThrough(barrier.text());
  }

  void maintained(long snapshotId) {
    published = requireNonNull(published).withSnapshot(snapshotId);
  }

  void copying(@Nullable String why) {
    if (why != null) {
      LOG.info("{} is copied again: {}", rules.name(), why);
    }
    enter(Phase.COPYING, why, false);
  }

  void copyingSlices(@Nullable String why) {
    if (why != null) {
      LOG.info("{}: some of its rows are replaced, since {}", rules.name(), why);
    }
    enter(Phase.COPYING, why, false);
  }

  /** Its copy has failed, and another follows. */
  void copyingStill() {
    enter(Phase.COPYING, phase == Phase.COPYING ? reason : null, false);
  }

  void stopped(Phase next, Problem why, boolean untilResync) {
    if (phase != next || !why.message().equals(reason)) {
      // The reason for leaving a table out already names it.
      String opening =
          next == Phase.LEFT_OUT ? "" : "%s is %s: ".formatted(rules.name(), next.label());
      LOG.warn("{}{}", opening, why);
    }
    enter(next, why.message(), untilResync);
    problem = why;
  }

  /** Becomes as a table that the pipeline has never seen. */
  void forget() {
    enter(Phase.LEFT_OUT, null, false);
  }

  /** Notes that a stopped table lacks only access, until its phase next changes. */
  void awaitAccess() {
    awaitsAccess = true;
  }

  /** Keeps a stopped table so until the next start, which may have other settings. */
  void awaitApproval(DecidedTable table) {
    needsResync = true;
    unapproved = table;
  }

  Optional<DecidedTable> unapproved() {
    return Optional.ofNullable(unapproved);
  }

  /** Gives up the table's place in the log, so that only a new copy can carry on. */
  void releaseLog() {
    published = published == null ? null : published.withThrough(null);
  }

  TableCheckpoint checkpoint(
      String sourceId,
      @Nullable String nextCopy,
      @Nullable PartialCopy partial,
      TableRetry retry,
      TableCounters figures) {
    Optional<Problem> stalled = retry.suspension(published != null && published.through() != null);

    return new TableCheckpoint(
        rules.name(),
        TableCheckpoint.levels(rules.identifier()),
        stalled.isPresent() ? Phase.SUSPENDED : phase,
        stalled.map(Problem::message).orElse(reason),
        needsResync && published != null && unapproved == null,
        published,
        nextCopy,
        partial,
        figures,
        List.of(),
        retry.streak(),
        awaitsAccess,
        stalled.orElse(problem),
        sourceId.isEmpty() ? null : sourceId,
        rename,
        null);
  }

  private void enter(Phase next, @Nullable String why, boolean untilResync) {
    phase = next;
    reason = why;
    problem = null;
    needsResync = untilResync;
    awaitsAccess = false;
    unapproved = null;
  }
}
