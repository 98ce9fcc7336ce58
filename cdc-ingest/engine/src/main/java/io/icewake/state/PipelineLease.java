package io.icewake.state;

import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;

import io.icewake.failure.OutageException;
import io.icewake.failure.Problem;
import java.time.Clock;
import java.time.Instant;
import java.util.function.UnaryOperator;

/**
 * One process's ownership of a pipeline. Every change that the owner makes to the state goes
 * through here, and is refused once a newer owner has committed a higher epoch.
 */
public final class PipelineLease {
  private final StateTable table;
  private final PipelineOwner self;
  private final Clock clock;
  private long epoch;

  public PipelineLease(StateTable table, PipelineOwner self, Clock clock) {
    this.table = table;
    this.self = self;
    this.clock = clock;
  }

  /**
   * Becomes the owner, or confirms that this process still is.
   *
   * @param claimed whether the source has granted its lock, which shows that no other owner is
   *     connected to it
   * @throws PipelineBusyException if another process is the owner
   */
  public PipelineState acquire(boolean claimed) {
    if (!claimed) {
      PipelineOwner owner = read().owner();
      if (owner != null
          && (isSelf(owner) || owner.livenessFrom(self) == PipelineOwner.Liveness.DEAD)) {
        throw new OutageException(
            SOURCE_UNAVAILABLE,
            "The source has not yet noticed that the last connection ended",
            "");
      }
      throw new PipelineBusyException(owner);
    }
    return becomeOwner(true);
  }

  /** As {@link #acquire}, where no source can show that an owner is gone before its lease ends. */
  public PipelineState acquireUnclaimed() {
    return becomeOwner(false);
  }

  /**
   * The present state, once it is clear that no one else has taken the pipeline from this owner.
   */
  public PipelineState read() {
    return requireOwned(table.read());
  }

  /** Changes the state as {@link StateTable#update} does, and renews the lease. */
  public PipelineState update(UnaryOperator<PipelineState> change) {
    return table.update(
        state ->
            change.apply(requireOwned(state)).withOwner(epoch, self.renew(clock.instant(), null)));
  }

  /** Keeps the pipeline while the source is out of reach, and says why for {@code status}. */
  public void renewDuringOutage(Problem outage) {
    if (epoch > 0) {
      table.update(
          state -> requireOwned(state).withOwner(epoch, self.renew(clock.instant(), outage)));
    }
  }

  public void release() {
    if (epoch > 0) {
      table.update(state -> requireOwned(state).withOwner(epoch, null));
    }
  }

  public long epoch() {
    return epoch;
  }

  private PipelineState becomeOwner(boolean claimed) {
    PipelineState state = table.update(present -> takeOver(present, claimed));
    epoch = state.epoch();
    return state;
  }

  private PipelineState takeOver(PipelineState state, boolean claimed) {
    PipelineOwner owner = requireOwned(state).owner();
    Instant now = clock.instant();
    if (owner != null && isSelf(owner)) {
      return state.withOwner(state.epoch(), self.renew(now, null));
    }
    boolean live =
        owner != null
            && owner.mayBeLive(self, now)
            && (!claimed
                || owner.trouble() != null
                || owner.livenessFrom(self) == PipelineOwner.Liveness.ALIVE);
    if (live) {
      throw new PipelineBusyException(owner);
    }
    // From the clock too, so that an epoch still rises after the state table has been dropped.
    return state.withOwner(Math.max(state.epoch() + 1, now.toEpochMilli()), self.renew(now, null));
  }

  private PipelineState requireOwned(PipelineState state) {
    if (epoch > 0 && state.epoch() != epoch) {
      throw new PipelineBusyException(state.owner());
    }
    return state;
  }

  private boolean isSelf(PipelineOwner owner) {
    return owner.id().equals(self.id());
  }
}
