package io.icewake.pipeline;

import io.icewake.concurrent.Timer;
import io.icewake.source.Log;
import io.icewake.source.Position;
import io.icewake.source.Source;
import io.icewake.state.Lease;
import io.icewake.state.PipelineState;
import io.icewake.state.Request;
import java.util.OptionalLong;

/** Stores the checkpoint, and only then tells the source what it may forget. */
final class Checkpoints {
  private final Lease lease;
  private final Source source;
  private final Roster roster;
  private final Surveyor surveyor;
  private final Requests requests;
  private final Upkeep upkeep;
  private final Timer renewal;
  private final Timer look;
  private PipelineState stored;

  Checkpoints(
      Lease lease,
      Source source,
      PipelineState stored,
      Roster roster,
      Surveyor surveyor,
      Requests requests,
      Upkeep upkeep,
      Timer renewal,
      Timer look) {
    this.lease = lease;
    this.source = source;
    this.stored = stored;
    this.roster = roster;
    this.surveyor = surveyor;
    this.requests = requests;
    this.upkeep = upkeep;
    this.renewal = renewal;
    this.look = look;
    requests.notice(stored);
  }

  /** Renews the lease and looks for requests, each when it is due. */
  void advance(Position cut, Log log) {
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
  void beforeCommits(Position lastCut, Log log) {
    if (roster.all().stream().anyMatch(mirror -> mirror.events().hasCopyToPublish())) {
      store(lastCut, log);
    } else {
      refresh();
    }
  }

  /** Stores the tables as they were committed at a cut, or since. */
  void store(Position cut, Log log) {
    Position resume = resumePosition(cut);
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
    boolean asked = stored.requests().stream().anyMatch(Request::resyncsAll);
    if (asked) {
      stored = lease.update(PipelineState::withoutPosition);
    }
    return asked;
  }

  /** The state as it would be stored now. */
  PipelineState present(Position cut) {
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
  private Position resumePosition(Position cut) {
    return roster.all().stream()
        .flatMap(mirror -> mirror.covered().stream())
        .reduce(cut, (one, other) -> other.isBefore(one) ? other : one);
  }

  private PipelineState describe(PipelineState base, Position resume) {
    OptionalLong retained = surveyor.retainedLogBytes();
    return new PipelineState(
        PipelineState.FORMAT_VERSION,
        base.epoch(),
        base.owner(),
        resume.text(),
        roster.lines(upkeep::lastFailure),
        requests.merge(base.requests()),
        retained.isPresent() ? Long.valueOf(retained.getAsLong()) : null,
        roster.warnings(),
        roster.groups(),
        roster.approvals(),
        source.memory().orElse(null),
        surveyor.retainedLogTime(),
        roster.formerTables());
  }
}
