package io.icewake.audit;

import io.icewake.concurrent.IntervalTimer;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.ReplicatorHandle;
import io.icewake.replication.ReplicatorStatus;
import io.icewake.source.LogPosition;
import io.icewake.source.TableName;
import io.icewake.state.AuditProgress;
import io.icewake.state.TableCheckpoint;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Audits one slice at a time, of each table that is due in turn, and rests after each for as long
 * as {@code audit.duty} asks. Only the pipeline's thread uses it.
 */
public final class AuditScheduler implements AutoCloseable {
  /** The most of a table's own time that the audit takes, where {@code audit.duty} is less. */
  private static final double MIRROR_DUTY = 0.05;

  private static final Duration LOOK = Duration.ofMillis(250);

  private final PipelineSession session;
  private final boolean scheduled;
  private final Supplier<Collection<List<ReplicatorHandle>>> groups;
  private final Map<TableName, AuditProgress> stored = new HashMap<>();
  private final Map<TableName, TableAudit> audits = new HashMap<>();
  private final TurnOrder order = new TurnOrder();

  /** The tables that a user is waiting for, until their repairs are committed. */
  private final Set<ReplicatorHandle> requested = new LinkedHashSet<>();

  private final IntervalTimer looks;
  private @Nullable Turn turn;
  private boolean restarted;
  private @Nullable CompletableFuture<?> committing;
  private Instant restUntil = Instant.MIN;

  private record Turn(ReplicatorHandle table, TableAudit audit, SliceAudit slice) {}

  /**
   * Goes on from a checkpoint.
   *
   * @param scheduled false to audit only what is {@linkplain #repair asked for}
   * @param groups gives the tables that cascading foreign keys tie together
   */
  public AuditScheduler(
      PipelineSession session,
      List<TableCheckpoint> tables,
      boolean scheduled,
      Supplier<Collection<List<ReplicatorHandle>>> groups) {
    this.session = session;
    this.scheduled = scheduled && session.settings().audit().every().isPresent();
    this.groups = groups;
    looks = new IntervalTimer(session.clock(), LOOK);
    tables.forEach(table -> stored.compute(table.source(), (name, none) -> table.audit()));
  }

  public @Nullable AuditProgress progress(TableName table) {
    TableAudit audit = audits.get(table);
    return audit == null ? stored.get(table) : audit.progress();
  }

  /** Audits a whole table now, with no rests, or else has it copied again. */
  public void repair(ReplicatorHandle table) {
    if (turn != null && turn.table.equals(table)) {
      // Its slice belongs to the round that this one replaces.
      restarted = true;
    }
    auditOf(table).hurry();
    requested.add(table);
    committing = null;
  }

  public boolean isRepairing(ReplicatorHandle table) {
    return requested.contains(table);
  }

  /** Whether a step of it may end at any moment. */
  public boolean isBusy() {
    return turn != null;
  }

  /**
   * Does what is due. Call it between transactions.
   *
   * @param barrier commits all tables
   * @return whether there is news that should be stored at once
   */
  public boolean advance(
      Collection<ReplicatorHandle> tables,
      LogPosition log,
      Supplier<CompletableFuture<?>> barrier) {
    boolean news = false;
    Turn last = turn;
    SliceAudit.Outcome outcome = last == null ? null : last.slice.advance(log).orElse(null);
    if (last != null && outcome != null) {
      turn = null;
      news = end(last, outcome);
    }
    settleRequests(barrier);
    if (turn == null
        && (!requested.isEmpty() || (scheduled && (outcome != null || looks.fires())))) {
      begin(tables);
    }
    return news;
  }

  /** Counts a slice that was compared since the last {@link #advance}, and starts nothing. */
  public void recordFinished() {
    Turn last = turn;
    if (last != null && last.slice.outcome() instanceof SliceAudit.Compared compared) {
      turn = null;
      end(last, compared);
    }
  }

  @Override
  public void close() {
    if (turn != null) {
      turn.slice.close();
    }
    audits.values().forEach(audit -> audit.planner().close());
  }

  private void begin(Collection<ReplicatorHandle> tables) {
    Instant now = session.clock().instant();
    boolean rests = !scheduled || now.isBefore(restUntil);
    List<TurnOrder.Due> waiting = new ArrayList<>();
    Map<TableName, ReplicatorHandle> byName = new HashMap<>();
    for (ReplicatorHandle table : rests ? requested : tables) {
      ReplicatorStatus status = table.status();
      if (status.isFollowing() && !status.isReplaying() && (!rests || auditOf(table).isUrgent())) {
        Instant due = auditOf(table).due(status.checkpoint().figures().writer().rows());
        if (!due.isAfter(now)) {
          waiting.add(new TurnOrder.Due(table.name(), due, auditOf(table).isUrgent()));
          byName.put(table.name(), table);
        }
      }
    }
    ReplicatorHandle first = order.next(waiting).map(byName::get).orElse(null);
    if (first != null) {
      TableAudit audit = auditOf(first);
      turn =
          new Turn(
              first,
              audit,
              new SliceAudit(session, first, groups, audit.planner(), audit.progress().cursor()));
      restarted = false;
    }
  }

  private boolean end(Turn ended, SliceAudit.Outcome outcome) {
    ended.slice.close();
    AuditProgress before = ended.audit.progress();
    boolean urgent = ended.audit.isUrgent();
    ended
        .audit
        .record(outcome, ended.slice.sourceTime())
        .ifPresent(reason -> copyAgain(ended, reason));
    if (restarted) {
      ended.audit.hurry();
    }
    if (!urgent) {
      double duty = session.settings().audit().duty();
      double source = (double) ended.slice.sourceTime().toMillis() * (1 / duty - 1);
      double mirror =
          (double) ended.slice.mirrorTime().toMillis() * (1 / Math.max(duty, MIRROR_DUTY) - 1);
      restUntil = session.clock().instant().plusMillis((long) Math.max(source, mirror));
    }
    return ended.audit.progress().repairedRows() != before.repairedRows();
  }

  private static void copyAgain(Turn ended, String reason) {
    ended.audit.calm();
    ended.table.command(
        table -> {
          if (table.isFollowing()) {
            table.copies().copyAgain(table.sourceId(), reason);
          }
        });
  }

  /** A request ends once a barrier has followed its round, or the table has stopped. */
  private void settleRequests(Supplier<CompletableFuture<?>> barrier) {
    for (ReplicatorHandle table : List.copyOf(requested)) {
      ReplicatorStatus status = table.status();
      if (!status.checkpoint().isActive()) {
        auditOf(table).calm();
        requested.remove(table);
      }
    }
    if (requested.stream().noneMatch(table -> auditOf(table).isUrgent())) {
      if (committing == null && !requested.isEmpty()) {
        committing = barrier.get();
      } else if (committing != null && committing.isDone()) {
        requested.clear();
        committing = null;
      }
    }
  }

  private TableAudit auditOf(ReplicatorHandle table) {
    return audits.computeIfAbsent(
        table.name(),
        name -> new TableAudit(session, table.status().checkpoint(), stored.get(name)));
  }
}
