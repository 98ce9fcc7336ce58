package io.icewake.audit;

import static java.util.Objects.requireNonNullElse;

import io.icewake.apply.TableFailures;
import io.icewake.failure.Backoff;
import io.icewake.replication.PipelineSession;
import io.icewake.source.TableName;
import io.icewake.state.AuditProgress;
import io.icewake.state.TableCheckpoint;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One table's rounds: when its next slice is due, and what the last ones came to. */
final class TableAudit {
  private static final Logger LOG = LoggerFactory.getLogger(TableAudit.class);

  /** A round is spread over this much of {@code audit.every}, so that it ends in time. */
  private static final double SPREAD = 0.9;

  private static final Backoff WAITS = new Backoff(Duration.ofMillis(500), Duration.ofMinutes(30));

  /** A lock or a migration may get in the way a few times, and is worth no word. */
  private static final int STRIKES = 5;

  private final PipelineSession session;
  private final TableName name;
  private final AuditPlanner planner;

  /** From 0 to 1. It keeps the small tables from all being due at once. */
  private final double phase;

  private AuditProgress progress;
  private int failures;
  private Instant notBefore = Instant.MIN;
  private boolean urgent;

  TableAudit(PipelineSession session, TableCheckpoint table, @Nullable AuditProgress stored) {
    this.session = session;
    name = table.source();
    planner = new AuditPlanner(() -> session.catalog().loadTable(table.identifier()));
    phase = new SplittableRandom(name.toString().hashCode()).nextDouble();
    Instant now = session.clock().instant();
    progress = requireNonNullElse(stored, AuditProgress.first(now));
    // The next round's start was worked out under other settings, or by another clock.
    if (progress.cursor() == null && progress.started().isAfter(now.plus(every()))) {
      progress = progress.restarted(now);
    }
  }

  AuditProgress progress() {
    return progress;
  }

  AuditPlanner planner() {
    return planner;
  }

  /** Whether a user is waiting for its round. */
  boolean isUrgent() {
    return urgent;
  }

  /** Begins a round that waits for nothing. */
  void hurry() {
    progress = progress.restarted(session.clock().instant());
    urgent = true;
    failures = 0;
    notBefore = Instant.MIN;
  }

  void calm() {
    urgent = false;
  }

  /** For a table of about so many rows. */
  Instant due(long rows) {
    double share =
        rows == 0
            ? phase
            : Math.min(1, (progress.rows() + phase * Math.min(rows, planner.sliceRows())) / rows);
    Instant due =
        urgent
            ? Instant.MIN
            : progress.started().plusMillis((long) (every().toMillis() * SPREAD * share));
    return Collections.max(List.of(due, notBefore));
  }

  /** Takes a slice's outcome, and gives why the table must be copied again, if it must. */
  Optional<String> record(SliceAudit.Outcome outcome, Duration sourceTime) {
    Instant now = session.clock().instant();
    if (outcome instanceof SliceAudit.Compared compared) {
      planner.took(sourceTime);
      advance(compared, now);
      return Optional.empty();
    }
    if (outcome instanceof SliceAudit.Duplicated) {
      LOG.warn(
          "{}: the audit found a key twice in the mirror, which is copied again. Please report this as a bug, unless another engine has written to it.",
          name);
      progress = progress.repaired(1, now);
      return Optional.of("the audit found a key twice");
    }
    RuntimeException cause = outcome instanceof SliceAudit.Failed failed ? failed.cause() : null;
    boolean lasting = cause instanceof NotAuditableException;
    String reason =
        cause == null
            ? "it keeps changing in other ways than row by row"
            : lasting
                ? String.valueOf(cause.getMessage())
                : TableFailures.describe(cause, session.settings().target());
    LOG.debug("{}: a slice was not audited: {}", name, reason);
    if (cause != null) {
      planner.failed();
    }
    notBefore =
        now.plus(lasting ? every() : Collections.min(List.of(WAITS.delay(failures), every())));
    if (!lasting && ++failures < STRIKES) {
      return Optional.empty();
    }
    if (!reason.equals(progress.obstacle())) {
      LOG.warn("{} is not being audited: {}. `icewake verify` compares it.", name, reason);
    }
    progress = progress.heldUpBy(reason);
    return Optional.of("it cannot be repaired a slice at a time").filter(unused -> urgent);
  }

  private void advance(SliceAudit.Compared compared, Instant now) {
    failures = 0;
    if (compared.repairedRows() > 0) {
      progress = progress.repaired(compared.repairedRows(), now);
    }
    String next = compared.plan().next();
    if (next != null) {
      progress = progress.advanced(next, compared.plan().rows());
    } else {
      progress =
          progress.completed(now, Collections.max(List.of(now, progress.started().plus(every()))));
      urgent = false;
      planner.close();
    }
  }

  private Duration every() {
    return session.settings().audit().every().orElse(Duration.ofDays(1));
  }
}
