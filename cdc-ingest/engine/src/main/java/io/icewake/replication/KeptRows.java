package io.icewake.replication;

import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.spool.EventSpool;
import io.icewake.state.PartialCopy;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a table's copy has read so far, through any number of legs, failures and restarts, and the
 * table's events since.
 *
 * <p>The stored rows have every change up to the snapshot of the last leg. The checkpoint stays
 * just before that, so a restart reads the rest from the log again. The table's applier owns this,
 * and a copy's worker calls only {@link Leg#keep} and {@link Leg#giveUp}.
 */
final class KeptRows implements AutoCloseable {
  /**
   * How long the log is held for a leg that has stored nothing, such as one that waits its turn.
   */
  private static final Duration HOLD_FOR_NOTHING = Duration.ofMinutes(1);

  private final PipelineSession session;
  private EventSpool events;
  private boolean inTransaction;
  private volatile @Nullable Leg leg;
  private volatile @Nullable Stored stored;
  private volatile boolean singleLeg;

  private record Stored(PartialCopy.Kept kept, Leg leg, Instant time) {}

  KeptRows(PipelineSession session) {
    this.session = session;
    events = new EventSpool(session.source()::position);
  }

  /**
   * Takes up what a checkpoint names, if the log from a position has all that has happened since.
   */
  static Optional<KeptRows> restore(
      PipelineSession session, @Nullable PartialCopy partial, LogPosition log) {
    PartialCopy.Kept kept = partial == null ? null : partial.kept();
    if (kept == null) {
      return Optional.empty();
    }
    LogPosition position = session.source().position(kept.position());
    if (position.isBefore(log) || !session.source().continues(position)) {
      return Optional.empty();
    }
    KeptRows rows = new KeptRows(session);
    rows.beginLeg(log).keep(kept);
    return Optional.of(rows);
  }

  void add(LogEvent.TableEvent event) {
    if (!singleLeg) {
      events.add(event);
      inTransaction = true;
    }
  }

  void endTransaction(LogEvent.Commit commit) {
    if (inTransaction) {
      events.add(commit);
    }
    inTransaction = false;
  }

  PartialCopy.@Nullable Kept kept() {
    Stored last = stored;
    return last == null ? null : last.kept;
  }

  boolean isOlderThan(Duration age) {
    Stored last = stored;
    return last != null && last.time.plus(age).isBefore(session.clock().instant());
  }

  /** For the checkpoint. A hold that is once let go does not come back for the same leg. */
  @Nullable PartialCopy partial() {
    Stored last = stored;
    if (last != null && last.leg.hold != null) {
      return new PartialCopy(last.leg.hold.text(), last.kept);
    }
    if (leg != null
        && (singleLeg || leg.began.plus(HOLD_FOR_NOTHING).isBefore(session.clock().instant()))) {
      leg.hold = null;
    }
    return leg == null || leg.hold == null ? null : new PartialCopy(leg.hold.text(), null);
  }

  /** Takes the log's position from before the leg's snapshot is opened. */
  synchronized Leg beginLeg(LogPosition log) {
    leg = new Leg(log);
    return leg;
  }

  /** A leg that reads all its rows at once, and leaves what is kept as it is. */
  Leg onlyLeg(LogPosition log) {
    return new Leg(log);
  }

  @Override
  public synchronized void close() {
    leg = null;
    stored = null;
    events.close();
  }

  /** The reading from one source snapshot. */
  final class Leg {
    private final Instant began = session.clock().instant();
    private @Nullable LogPosition hold;

    private Leg(LogPosition hold) {
      this.hold = hold;
    }

    /** What earlier legs have read. */
    PartialCopy.@Nullable Kept earlier() {
      return equals(leg) ? kept() : null;
    }

    /** The events from the last leg's snapshot to this one's, once the log has passed that. */
    EventSpool changesBefore(LogPosition snapshot, PartialCopy.Kept earlier) {
      events = events.restartAfter(session.source().position(earlier.position()));
      return events.copyThrough(snapshot);
    }

    /** Whether a later leg could go on from this one. */
    boolean isResumable() {
      return !singleLeg && equals(leg);
    }

    void keep(PartialCopy.Kept kept) {
      synchronized (KeptRows.this) {
        if (equals(leg)) {
          stored = new Stored(kept, this, session.clock().instant());
        }
      }
    }

    /**
     * Drops what is read.
     *
     * @param forGood whether no later leg could be brought up to date either, so that the next one
     *     must read the whole table
     */
    void giveUp(boolean forGood) {
      synchronized (KeptRows.this) {
        if (equals(leg)) {
          stored = null;
          singleLeg |= forGood;
        }
      }
    }
  }
}
