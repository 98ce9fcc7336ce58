package io.icewake.pipeline;

import static java.util.Objects.requireNonNull;

import io.icewake.apply.Inbox;
import io.icewake.concurrent.IntervalTimer;
import io.icewake.replication.PipelineSession;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogPosition;
import io.icewake.state.AdminRequest;
import io.icewake.state.PipelineLease;
import io.icewake.state.PipelineState;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Stores the checkpoint, and only then tells the source what it may forget. The state table has an
 * inbox like any other, so the log is read on meanwhile.
 */
final class CheckpointCoordinator {
  private static final Duration REQUEST_POLL = Duration.ofSeconds(1);

  /** How long a renewal waits for a barrier under way, whose checkpoint renews the lease too. */
  private static final Duration BARRIER_WAIT = Duration.ofSeconds(1);

  private final PipelineLease lease;
  private final ChangeStream log;
  private final CheckpointBuilder builder;
  private final PipelineSession session;
  private final Inbox inbox;
  private final IntervalTimer renewal;
  private final IntervalTimer requestPoll;
  private final AtomicReference<@Nullable LogPosition> durable = new AtomicReference<>();
  private volatile PipelineState stored;
  private CompletableFuture<?> storing = CompletableFuture.completedFuture(true);
  private boolean wanted;
  private volatile boolean closed;

  CheckpointCoordinator(
      PipelineSession session,
      PipelineLease lease,
      PipelineState stored,
      ChangeStream log,
      CheckpointBuilder builder) {
    this.session = session;
    this.lease = lease;
    this.stored = stored;
    this.log = log;
    this.builder = builder;
    inbox = new Inbox(session.workers());
    Duration period = session.settings().commit().schemaPollInterval();
    renewal = new IntervalTimer(session.clock(), period);
    requestPoll = new IntervalTimer(session.clock(), REQUEST_POLL);
    builder.requests().read(stored);
  }

  /** Has {@link #advance} store the checkpoint as soon as the last one has landed. */
  void storeSoon() {
    wanted = true;
  }

  /** Acknowledges what is stored. Renews the lease and looks for requests, each when it is due. */
  @SuppressWarnings("FutureReturnValueIgnored") // The inbox keeps a failure for the next call.
  void advance() {
    boolean idle = inbox.isDrained();
    acknowledge();
    boolean renews =
        renewal.isOverdueBy(builder.barriers().isUnderWay() ? BARRIER_WAIT : Duration.ZERO);
    if (storing.isDone() && (wanted || renews)) {
      store();
    } else if (idle && requestPoll.isDue()) {
      checkOwner();
    }
  }

  boolean isStoring() {
    return wanted || !storing.isDone() || durable.get() != null;
  }

  /** Fails if another process has become the owner. */
  CompletableFuture<?> checkOwner() {
    requestPoll.restart();
    return inbox.submit(0, () -> stored = lease.read());
  }

  CompletableFuture<?> store() {
    UnaryOperator<PipelineState> change = builder.build();
    wanted = false;
    renewal.restart();
    requestPoll.restart();
    storing =
        inbox.submit(
            0,
            () -> {
              PipelineState state = lease.update(base -> change.apply(unlessClosed(base)));
              stored = state;
              durable.set(session.source().position(requireNonNull(state.position())));
            });
    return storing;
  }

  void storeAndWait() {
    session.workers().join(store());
    acknowledge();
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
      session.workers().join(inbox.submit(0, () -> lease.update(PipelineState::withoutPosition)));
    }
    return asked;
  }

  /** The state as it would be stored now. */
  PipelineState present() {
    return builder.build().apply(stored);
  }

  Inbox inbox() {
    return inbox;
  }

  CompletableFuture<?> close() {
    closed = true;
    return inbox.close(() -> {});
  }

  /** A call that hung past the end of its run must not try again over the next run's checkpoint. */
  private PipelineState unlessClosed(PipelineState base) {
    if (closed) {
      throw new CancellationException();
    }
    return base;
  }

  private void acknowledge() {
    LogPosition position = durable.getAndSet(null);
    if (position != null) {
      log.acknowledge(position);
    }
    builder.requests().read(stored);
  }
}
