package io.icewake.replication;

import io.icewake.source.LogPosition;
import io.icewake.writer.Stamp;
import java.time.Clock;
import java.time.Instant;
import java.util.UUID;

/**
 * Keeps a table from standing still while cascades that call for a new copy come faster than it can
 * be copied. Once one has overtaken a copy, each further copy is published as its snapshot has it,
 * before it takes the changes since.
 */
final class InterimCopies {
  private final Clock clock;
  private final ReplicationState state;
  private final TableMetrics metrics;
  private boolean wanted;
  private boolean published;
  private boolean outrun;

  InterimCopies(Clock clock, ReplicationState state, TableMetrics metrics) {
    this.clock = clock;
    this.state = state;
    this.metrics = metrics;
  }

  /** A cascade has made the present copy start again. */
  void overtaken() {
    wanted = true;
    outrun = published;
  }

  /** Whether even a copy that was published was overtaken, so that waiting may gain nothing. */
  boolean isOutrun() {
    return outrun;
  }

  /** The table follows the log. */
  void forget() {
    wanted = false;
    expectCopy();
  }

  /** The copies so far no longer count as published. */
  void expectCopy() {
    published = false;
    outrun = false;
  }

  /** Takes a copy whose snapshot is not yet open. */
  void watch(TableCopy copy) {
    if (wanted) {
      Instant asOf = clock.instant();
      copy.beforeCatchingUp((applier, position) -> publish(applier, position, asOf));
    }
  }

  private void publish(ChangeApplier applier, LogPosition position, Instant asOf) {
    Instant start = clock.instant();
    // Under the copy's own name, a restart would take the log to go on from here.
    String name = UUID.randomUUID().toString();
    Stamp stamp = applier.commit(position, name);
    state.committedInterim(stamp, name);
    metrics.committed(applier, true, start, clock.instant());
    metrics.currentAsOf(asOf);
    published = true;
  }
}
