package io.icewake.pipeline;

import io.icewake.concurrent.IntervalTimer;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.state.AdminRequest;
import io.icewake.state.PipelineLease;
import io.icewake.state.PipelineState;
import java.util.OptionalLong;

/** Stores the checkpoint, and only then tells the source what it may forget. */
final class CheckpointCoordinator {
  private final PipelineLease lease;
  private final Source source;
  private final TableRouter router;
  private final SchemaPoller poller;
  private final AdminRequestHandler requests;
  private final MaintenanceScheduler maintenance;
  private final IntervalTimer renewal;
  private final IntervalTimer look;
  private PipelineState stored;

  CheckpointCoordinator(
      PipelineLease lease,
      Source source,
      PipelineState stored,
      TableRouter router,
      SchemaPoller poller,
      AdminRequestHandler requests,
      MaintenanceScheduler maintenance,
      IntervalTimer renewal,
      IntervalTimer look) {
    this.lease = lease;
    this.source = source;
    this.stored = stored;
    this.router = router;
    this.poller = poller;
    this.requests = requests;
    this.maintenance = maintenance;
    this.renewal = renewal;
    this.look = look;
    requests.notice(stored);
  }

  /** Renews the lease and looks for requests, each when it is due. */
  void advance(LogPosition cut, ChangeStream log) {
    if (renewal.isDue()) {
      store(cut, log);
    } else if (look.isDue()) {
      refresh();
    }
  }

  /**
   * Makes sure of two things before tables are committed: that this process is still the owner, and
   * that a restart would recognise each copy that is about to be published.
   */
  void beforeCommits(LogPosition lastCut, ChangeStream log) {
    if (router.all().stream().anyMatch(replicator -> replicator.events().hasCopyToPublish())) {
      store(lastCut, log);
    } else {
      refresh();
    }
  }

  /** Stores the tables as they were committed at a cut, or since. */
  void store(LogPosition cut, ChangeStream log) {
    LogPosition resume = resumePosition(cut);
    stored = lease.update(state -> describe(state, resume));
    requests.notice(stored);
    renewal.restart();
    look.restart();
    log.acknowledge(resume);
  }

  /**
   * Gives up a log that cannot be read on, so that the next start sets it up anew, if a user has
   * asked to copy everything again.
   *
   * @return whether it did
   */
  boolean abandonLog() {
    boolean asked = stored.requests().stream().anyMatch(AdminRequest::resyncsAll);
    if (asked) {
      stored = lease.update(PipelineState::withoutPosition);
    }
    return asked;
  }

  /** The state as it would be stored now. */
  PipelineState present(LogPosition cut) {
    return describe(stored, resumePosition(cut));
  }

  private void refresh() {
    stored = lease.read();
    requests.notice(stored);
    look.restart();
  }

  /**
   * The cut, unless a table that fails, or keeps its past and is copied again, needs the log before
   * it.
   */
  private LogPosition resumePosition(LogPosition cut) {
    return router.all().stream()
        .flatMap(replicator -> replicator.heldLogPosition().stream())
        .reduce(cut, (one, other) -> other.isBefore(one) ? other : one);
  }

  private PipelineState describe(PipelineState base, LogPosition resume) {
    OptionalLong retained = poller.retainedLogBytes();
    return new PipelineState(
        PipelineState.FORMAT_VERSION,
        base.epoch(),
        base.owner(),
        resume.text(),
        router.lines(maintenance::lastFailure),
        requests.merge(base.requests()),
        retained.isPresent() ? Long.valueOf(retained.getAsLong()) : null,
        router.warnings(),
        router.groups(),
        router.approvals(),
        source.schemaHistory().orElse(null),
        poller.retainedLogTime(),
        router.formerTables());
  }
}
