package io.icewake.replication;

import static java.util.Objects.requireNonNull;

import io.icewake.concurrent.Workers;
import io.icewake.failure.StandardErrorCode;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.SourceSnapshot;
import io.icewake.spool.EventSpool;
import io.icewake.state.PartialCopy;
import io.icewake.state.TableCounters;
import io.icewake.writer.TableWriter;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One {@linkplain CopyLeg leg} of a table's copy, and the table's changes meanwhile.
 *
 * <p>The log does not wait for a copy. The table's events go to a spool from before the snapshot is
 * opened; those of transactions that the last leg's snapshot holds are dropped, and the rest are
 * applied on top of the copied rows. The table's applier owns it, but the {@link CopyScheduler}
 * gives it its snapshot and has a worker {@link #read} it.
 */
public final class TableCopy implements AutoCloseable {
  private final PipelineSession session;
  private final CopyPlan plan;
  private final @Nullable ChangeApplier earlier;

  /** Empty if another leg must follow. */
  private final CompletableFuture<Optional<ChangeApplier>> loaded = new CompletableFuture<>();

  private final AtomicBoolean claimed = new AtomicBoolean();
  private final LongAdder rows = new LongAdder();
  private EventSpool spool;
  private KeptRows.@Nullable Leg leg;
  private CopyLeg.@Nullable Resumed resumed;
  private volatile @Nullable LogPosition position;

  /** For a snapshot that is not exact, how far the log must be applied to make its rows true. */
  private volatile @Nullable LogPosition scanEnd;

  private @Nullable BiConsumer<ChangeApplier, LogPosition> interim;

  /** The end of a transaction in the log, with none of this table's between it and the snapshot. */
  private @Nullable LogPosition logged;

  /** The writer, between {@link #readIfSmall}, {@link #read} and {@link #finish}. */
  private @Nullable TableWriter opened;

  private @Nullable CopyLeg unfinished;
  private volatile boolean large;
  private volatile boolean hadTurn;
  private int legsMissed;
  private volatile boolean resumes;
  private boolean inTransaction;
  private boolean trimmed;
  private volatile boolean prepared;
  private Duration openTimeout = Duration.ZERO;

  /** Starts to spool. */
  TableCopy(PipelineSession session, CopyPlan plan) {
    this(session, plan, new EventSpool(session.source()::position));
  }

  private TableCopy(PipelineSession session, CopyPlan plan, EventSpool spool) {
    this.session = session;
    this.plan = plan;
    this.spool = spool;
    earlier = plan.earlier();
  }

  /** A reason why a copy must start again from a later snapshot. */
  static ScanException restart(String reason) {
    return new ScanException(StandardErrorCode.TABLE_BUSY, reason, "", true);
  }

  CopyPlan plan() {
    return plan;
  }

  /** The meter's figures with this copy's, whose total is an estimate until all rows are read. */
  TableCounters figures(TableMetrics metrics, long estimate) {
    boolean read = loaded.isDone() && !isPaused();
    long count = rows.sum();
    return metrics.figures(count, read ? count : estimate);
  }

  void add(LogEvent.TableEvent event) {
    spool.add(event);
    inTransaction = true;
  }

  void endTransaction(LogEvent.Commit commit) {
    if (!inTransaction) {
      return;
    }
    inTransaction = false;
    LogPosition snapshot = position;
    if (earlier == null && snapshot != null && !snapshot.isBefore(commit.position())) {
      spool.close();
      spool = new EventSpool(session.source()::position);
    } else {
      spool.add(commit);
    }
  }

  boolean isOffered() {
    return leg != null;
  }

  /** Lets it have a snapshot. */
  void offer(KeptRows.Leg next, Duration timeout) {
    leg = next;
    openTimeout = timeout;
    resumes = next.earlier() != null;
  }

  /**
   * Lends the applier once it has just the snapshot's rows, with a position at which those are
   * true.
   */
  void beforeCatchingUp(BiConsumer<ChangeApplier, LogPosition> publisher) {
    interim = publisher;
  }

  void snapshotOpened(LogPosition snapshot) {
    position = snapshot;
    if (earlier == null && !resumes && !plan.columnHistory().needsLog()) {
      prepared = true;
    }
  }

  boolean needsSnapshot() {
    return position == null && !isAbandoned();
  }

  /** Whether {@link #read} may start. */
  boolean isPrepared() {
    return prepared;
  }

  /** Whether it has its snapshot, and nothing will happen to it until other tables are read. */
  boolean isQueued() {
    return prepared && !claimed.get();
  }

  /** Whether {@link #catchUp} can do nothing until the snapshot is open, or the rows are read. */
  boolean waitsForWorkers() {
    return position == null || (prepared && !loaded.isDone());
  }

  /** Whether this leg is over, and has left rows for the {@link #nextLeg}. */
  boolean isPaused() {
    return loaded.isDone() && !loaded.isCompletedExceptionally() && loaded.join().isEmpty();
  }

  /** For how many legs in a row it has held the log while other tables took all the time. */
  int legsMissed() {
    return legsMissed;
  }

  /** Takes this one's place, between transactions. */
  TableCopy nextLeg() {
    TableCopy next = new TableCopy(session, plan, spool);
    next.large = large;
    next.legsMissed = !hadTurn && (resumes || earlier != null) ? legsMissed + 1 : 0;
    next.rows.add(rows.sum());
    return next;
  }

  /**
   * Opens the writer, and copies the rows if they are few. {@link #read} must follow in any case. A
   * table that has a past to keep, or rows from an earlier leg, is left to that.
   */
  void readIfSmall(SmallScans scans, BooleanSupplier isOver) {
    if (earlier == null && !resumes && !large && !isOver.getAsBoolean()) {
      attempt(
          writer -> {
            Optional<SourceSnapshot.Scan> scan =
                !plan.rules().keepsPast() || writer.stamp().isEmpty()
                    ? scans.scan(plan.rules().name())
                    : Optional.empty();
            large = scan.isEmpty();
            opened = large ? writer : null;
            return scan.flatMap(
                small -> load(scans.snapshot(), small, writer, scans.bufferBytes(), isOver));
          });
    }
  }

  /**
   * Reads the leg, unless that is done or its time is over. The outcome shows in {@link #catchUp}.
   */
  void read(SourceSnapshot snapshot, long bufferBytes, BooleanSupplier isOver) {
    if (opened == null && isOver.getAsBoolean() && !claimed.getAndSet(true)) {
      end(Optional.empty(), earlier == null ? null : earlier.writer());
      return;
    }
    attempt(
        writer -> {
          large = true;
          return isOver.getAsBoolean()
              ? Optional.empty()
              : load(snapshot, snapshot.scan(plan.rules().name()), writer, bufferBytes, isOver);
        });
  }

  /** Compares the copy with the stored rows, which must not keep the source's snapshot open. */
  void finish() {
    CopyLeg reading = unfinished;
    unfinished = null;
    if (reading != null) {
      attempt(writer -> Optional.of(reading.finish()));
    }
  }

  /**
   * Prepares the leg once its snapshot is open. Applies some of the spooled changes once all rows
   * are copied and the log has passed that snapshot.
   *
   * @return the table's applier once nothing is left to apply; the caller then owns it
   * @throws RuntimeException what {@link #read} failed with
   */
  Optional<ChangeApplier> catchUp(LogPosition log, long limit) {
    logged = logged == null ? log : logged;
    if (!prepared && trim(log)) {
      prepared = true;
    }
    ChangeApplier applier = loaded.isDone() ? Workers.result(loaded).orElse(null) : null;
    if (applier == null || !trim(log) || (scanEnd != null && log.isBefore(scanEnd))) {
      return Optional.empty();
    }
    lendForInterim(applier);
    replay(limit, applier, ChangeApplier::apply);
    if (!spool.isEmpty()) {
      return Optional.empty();
    }
    spool.close();
    return Optional.of(applier);
  }

  /** Whether {@link #catchUp} has work that it could do at once. */
  boolean isCatchingUp() {
    return trimmed && loaded.isDone();
  }

  /**
   * The earlier applier until it has taken its last events, after which it is for {@link #read}.
   */
  @Nullable ChangeApplier waitingApplier() {
    return trimmed ? null : earlier;
  }

  boolean isAbandoned() {
    return loaded.isCancelled();
  }

  @Override
  public void close() {
    spool.close();
    boolean unread = !claimed.getAndSet(true);
    if (unread && resumed != null) {
      resumed.changes().close();
    }
    if (!loaded.cancel(false) && !loaded.isCompletedExceptionally()) {
      loaded.join().ifPresent(ChangeApplier::close);
    }
    // While a leg is read, the earlier applier's writer is the worker's to close.
    if ((unread || isPaused()) && earlier != null) {
      earlier.close();
    }
  }

  /** Work that sets {@link #opened} leaves the writer for the next attempt. */
  private void attempt(Function<TableWriter, Optional<ChangeApplier>> work) {
    TableWriter writer = opened;
    opened = null;
    if (writer == null && claimed.getAndSet(true)) {
      return;
    }
    Optional<ChangeApplier> applier = Optional.empty();
    try {
      if (writer == null) {
        writer = earlier != null ? earlier.writer() : session.openWriter(plan.rules(), openTimeout);
      }
      applier = isAbandoned() ? applier : work.apply(writer);
    } catch (RuntimeException e) {
      loaded.completeExceptionally(e);
    }
    if (opened == null) {
      end(applier, writer);
    }
  }

  /** The writer stays open only for an applier that someone will take. */
  private void end(Optional<ChangeApplier> applier, @Nullable TableWriter writer) {
    if (resumed != null) {
      resumed.changes().close();
    }
    if (writer != null && applier.isEmpty() && earlier == null) {
      writer.close();
      loaded.complete(applier);
    } else if (!loaded.complete(applier) && writer != null) {
      writer.close();
    }
  }

  private Optional<ChangeApplier> load(
      SourceSnapshot snapshot,
      SourceSnapshot.Scan scan,
      TableWriter writer,
      long bufferBytes,
      BooleanSupplier isOver) {
    try (scan) {
      Runnable onRow =
          () -> {
            if (isAbandoned()) {
              throw new CancellationException();
            }
            rows.increment();
          };
      rows.reset();
      hadTurn = true;
      CopyLeg reading = new CopyLeg(session, plan, requireNonNull(leg), scan, writer);
      if (!reading.read(
          snapshot, resumed, new CopyLeg.Limits(bufferBytes, isOver, rows::add, onRow))) {
        return Optional.empty();
      }
      scanEnd = snapshot.isExact() ? null : session.source().heartbeat();
      if (large && reading.finishesAlone()) {
        unfinished = reading;
        opened = writer;
        return Optional.empty();
      }
      return Optional.of(reading.finish());
    }
  }

  /** Removes the events that the snapshot holds, which is possible once the log has passed it. */
  private boolean trim(LogPosition log) {
    LogPosition snapshot = position;
    if (!trimmed && snapshot != null && !log.isBefore(snapshot)) {
      PartialCopy.Kept kept = resumes ? requireNonNull(leg).earlier() : null;
      if (kept != null) {
        resumed = new CopyLeg.Resumed(kept, requireNonNull(leg).changesBefore(snapshot, kept));
      }
      replay(spool.countThrough(snapshot) - spool.taken(), earlier, ChangeApplier::applyBeforeCopy);
      if (earlier != null) {
        earlier.finishBeforeCopy();
        // It may wait long for its turn, and nothing counts its buffer meanwhile.
        earlier.writer().spill();
      }
      trimmed = true;
    }
    return trimmed;
  }

  /**
   * A table that keeps its past goes on from that position, which a snapshot's own is not fit for.
   */
  private void lendForInterim(ChangeApplier applier) {
    LogPosition at = earlier == null ? position : logged;
    if (interim != null
        && applier.partitions().reason() == null
        && at != null
        && position != null
        && !position.isBefore(at)) {
      interim.accept(applier, at);
    }
    interim = null;
  }

  private void replay(
      long events,
      @Nullable ChangeApplier applier,
      BiConsumer<ChangeApplier, LogEvent.TableEvent> how) {
    long share = session.settings().commit().bufferBytes() / 4;
    for (long i = 0; i < events && !spool.isEmpty(); i++) {
      LogEvent next = spool.take();
      if (next instanceof LogEvent.Commit commit) {
        logged = commit.position();
      } else if (next instanceof LogEvent.TableEvent event && applier != null) {
        how.accept(applier, event);
        if (applier.writer().bufferedBytes() > share) {
          applier.writer().spill();
        }
      }
    }
  }
}
