package io.icewake.mirror;

import io.icewake.source.Position;
import io.icewake.writer.Stamp;
import java.time.Clock;
import java.time.Instant;
import java.util.UUID;

/**
 * Keeps a table from standing still while cascades that call for a new copy come faster than it can
 * be copied. Once one has overtaken a copy, each further copy is published as its view has it,
 * before it takes the changes since.
 */
final class InterimCopies {
  private final Clock clock;
  private final Standing standing;
  private final Meter meter;
  private boolean wanted;
  private boolean published;
  private boolean outrun;

  InterimCopies(Clock clock, Standing standing, Meter meter) {
    this.clock = clock;
    this.standing = standing;
    this.meter = meter;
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

  /** Takes a copy whose view is not yet open. */
  void watch(Copy copy) {
    if (wanted) {
      Instant asOf = clock.instant();
      copy.beforeCatchingUp((feed, position) -> publish(feed, position, asOf));
    }
  }

  private void publish(Feed feed, Position position, Instant asOf) {
    Instant start = clock.instant();
    // Under the copy's own name, a restart would take the log to go on from here.
    String name = UUID.randomUUID().toString();
    Stamp stamp = feed.commit(position, name);
    standing.committedInterim(stamp, name);
    meter.committed(feed, true, start, clock.instant());
    meter.currentAsOf(asOf);
    published = true;
  }
}
