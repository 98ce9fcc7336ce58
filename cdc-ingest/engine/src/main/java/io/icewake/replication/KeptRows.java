package io.icewake.replication;

import static java.util.Objects.requireNonNull;

import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.spool.EventSpool;
import io.icewake.state.PartialCopy;
import io.icewake.state.TableCheckpoint;
import io.icewake.text.Units;
import io.icewake.writer.scratch.ScratchException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a table's copy has read so far, through any number of legs, failures and restarts, and the
 * table's events since.
 *
 * <p>The stored rows have every change up to the snapshot of the last leg. The checkpoint stays
 * just before that, so a restart reads the rest from the log again. The table's applier owns this,
 * and a copy's worker calls only {@link Leg#keep} and {@link Leg#giveUp}.
 */
final class KeptRows {
  private static final Logger LOG = LoggerFactory.getLogger(KeptRows.class);

  /**
   * How long the log is held for a leg that has stored nothing, such as one that waits its turn.
   */
  private static final Duration HOLD_FOR_NOTHING = Duration.ofMinutes(1);

  private final PipelineSession session;

  /** Null until a leg begins. */
  private @Nullable EventSpool events;

  private boolean inTransaction;
  private volatile @Nullable Leg leg;
  private volatile @Nullable Stored stored;
  private volatile boolean singleLeg;

  private record Stored(PartialCopy.Kept kept, Leg leg, Instant time) {}

  KeptRows(PipelineSession session) {
    this.session = session;
  }

  /**
   * Takes up what a checkpoint names, if the log from a position has all that has happened since.
   *
   * @return the id of the table whose events it then needs
   */
  Optional<String> restore(TableCheckpoint table, LogPosition log) {
    PartialCopy.Kept kept = table.partialCopy() == null ? null : table.partialCopy().kept();
    if (kept == null) {
      return Optional.empty();
    }
    LogPosition position = session.source().position(kept.position());
    if (position.isBefore(log) || !session.source().continues(position)) {
      return Optional.empty();
    }
    LOG.info("{}: the copy goes on after {}", table.source(), Units.count(kept.rows(), "row"));
    beginLeg(log).keep(kept);
    return Optional.of(CommitMetadata.parse(kept.table()).source().id());
  }

  /** Takes each of the table's events, and the commits that end them. */
  void add(LogEvent event) {
    boolean ends = event instanceof LogEvent.Commit;
    try {
      if (events != null && !singleLeg && (inTransaction || !ends)) {
        events.add(event);
      }
      inTransaction = !ends;
    } catch (ScratchException e) {
      // Rows that have missed an event are of no use.
      clear();
      throw e;
    }
  }

  private PartialCopy.@Nullable Kept kept() {
    Stored last = stored;
    return last == null ? null : last.kept;
  }

  /** Whether the log has been held for them for as long as it would be for a table that fails. */
  boolean isOld() {
    Stored last = stored;
    return last != null
        && last.time
            .plus(session.settings().retry().holdLogFor())
            .isBefore(session.clock().instant());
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
    events = events == null ? new EventSpool(session.source()::position) : events;
    leg = new Leg(log);
    return leg;
  }

  /** A leg that reads all its rows at once, and leaves what is kept as it is. */
  Leg onlyLeg(LogPosition log) {
    return new Leg(log);
  }

  /** The next leg begins with no rows, and the log is not held for those. */
  synchronized void clear() {
    leg = null;
    stored = null;
    singleLeg = false;
    if (events != null) {
      events.close();
    }
    events = null;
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
      events = requireNonNull(events).restartAfter(session.source().position(earlier.position()));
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
