package io.icewake.replication;

import static java.util.Objects.requireNonNull;

import io.icewake.apply.Inbox;
import io.icewake.maintenance.MaintainedTable;
import io.icewake.rows.TableRules;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.TableName;
import io.icewake.spool.EventOverflow;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.writer.TableWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A table as the pipeline's thread sees it: an inbox for the tasks of its {@link TableReplicator},
 * and the status that the last one left. No method waits for the table.
 */
@SuppressWarnings("FutureReturnValueIgnored") // The inbox keeps a failure for the pipeline.
public final class ReplicatorHandle implements MaintainedTable {
  /** Events are handed over in batches, since a task costs more than a change. */
  private static final long BATCH_BYTES = 256 << 10;

  private static final int OVERDUE_COMMANDS = 20;
  private static final long SMALL_EVENT_BYTES = 64;
  private static final CompletableFuture<?> DONE = CompletableFuture.completedFuture(true);

  private final PipelineSession session;
  private final TableReplicator replicator;
  private final CascadeRouter cascades;
  private final Consumer<ReplicatorHandle> onWake;
  private final Inbox inbox;
  private final EventOverflow overflow;
  private List<LogEvent> batch = new ArrayList<>();
  private long batchBytes;
  private boolean inTransaction;
  private boolean hadEvents;
  private long events;
  private boolean resting;
  private final Deque<CompletableFuture<?>> commands = new ArrayDeque<>();
  private CompletableFuture<?> turn = DONE;
  private CompletableFuture<?> barrier = DONE;
  private volatile boolean spillWanted;
  private volatile long lastTaskMillis;
  private volatile ReplicatorStatus status;

  /** Takes, last, whom to tell when it gets an event or a task after {@link #rests}. */
  public ReplicatorHandle(
      PipelineSession session,
      TableRules rules,
      @Nullable TableCheckpoint stored,
      CascadeRouter cascades,
      Consumer<ReplicatorHandle> onWake) {
    this.session = session;
    this.onWake = onWake;
    this.cascades = cascades;
    inbox = new Inbox(session.workers());
    overflow = new EventOverflow(session.source()::position);
    replicator =
        new TableReplicator(session, rules, stored, id -> cascades.subscribe(rules.name(), id));
    status = ReplicatorStatus.of(replicator);
  }

  /** As {@link TableReplicator#resume}, on the calling thread and before any task. */
  public void resume(TableCheckpoint stored, LogPosition log) {
    replicator.resume(stored, log);
    replicator.events().trackAncestors(0);
    status = ReplicatorStatus.of(replicator);
  }

  @Override
  public TableName name() {
    return replicator.name();
  }

  public ReplicatorStatus status() {
    return status;
  }

  /** How many it has been given. */
  public long events() {
    return events;
  }

  /** Takes an event, and returns whether {@link #endTransaction} is now owed. */
  public boolean add(LogEvent.TableEvent event) {
    LogEvent cause = event instanceof LogEvent.ParentEvent parent ? parent.event() : event;
    append(event, cause instanceof DataChangeEvent row ? row.sizeBytes() : SMALL_EVENT_BYTES);
    hadEvents = true;
    events++;
    boolean first = !inTransaction;
    inTransaction = true;
    return first;
  }

  public void endTransaction(LogEvent.Commit commit) {
    inTransaction = false;
    append(commit, SMALL_EVENT_BYTES);
  }

  /** Puts the events so far in the inbox. */
  public void flush() {
    if (!batch.isEmpty()) {
      List<LogEvent> taken = batch;
      long bytes = batchBytes;
      batch = new ArrayList<>(taken.size());
      batchBytes = 0;
      if (overflow.isEmpty() && !session.rewrites().isRewriting(name())) {
        enqueue(bytes, table -> table.events().apply(taken));
      } else {
        int count = taken.size();
        overflow.add(taken);
        enqueue(0, table -> table.events().apply(overflow.take(count)));
      }
    }
  }

  /** Adds a task that may change the table's phase, or the id that its events have. */
  public void command(Consumer<TableReplicator> task) {
    long serial = cascades.serial();
    commands.removeIf(CompletableFuture::isDone);
    commands.add(submit(task.andThen(table -> table.events().trackAncestors(serial))));
  }

  /** Whether the status may lack the effect of a {@link #command}. Ask this before reading it. */
  public boolean hasPendingCommand() {
    return !commands.isEmpty() && !commands.getLast().isDone();
  }

  /** Whether it has left many commands unanswered. */
  public boolean isOverdue() {
    return commands.size() >= OVERDUE_COMMANDS && !commands.element().isDone();
  }

  /**
   * Lets a table that does not follow the log work towards that.
   *
   * @param log the end of the last transaction, or null inside one, where only the status is
   *     brought up to date
   * @param periodic also gives a turn to a table that waits for a timer or for its copy's rows
   */
  public void giveTurn(@Nullable LogPosition log, boolean periodic) {
    ReplicatorStatus now = status;
    TableCopy copy = now.copy();
    boolean due =
        periodic
            ? !now.isFollowing() && (now.phase() == Phase.COPYING || now.phase() == Phase.STREAMING)
            : log != null && now.needsTurn() && (copy == null || !copy.waitsForWorkers());
    if (due && turn.isDone() && (copy == null || !copy.isQueued())) {
      turn = submit(log == null ? table -> {} : table -> table.catchUp(log));
    }
  }

  /** Has the writer spill after its present task, ahead of those that wait. */
  public void spill() {
    if (!spillWanted) {
      spillWanted = true;
      enqueue(0, table -> {});
    }
  }

  public boolean isSpilling() {
    return spillWanted;
  }

  /** The heap that events take until the table has applied them. */
  public long queuedBytes() {
    return batchBytes + inbox.bytes();
  }

  /** Whether one of its tasks has ended within this time. */
  public boolean hasAdvancedWithin(Duration time) {
    return Math.abs(session.clock().millis() - lastTaskMillis) < time.toMillis();
  }

  /** Whether a barrier is still in its inbox. */
  public boolean isCommitting() {
    return !barrier.isDone();
  }

  /** Whether a barrier could find something to commit. */
  public boolean mayHaveChanges() {
    return hadEvents || !inbox.isDrained() || status.hasChanges() || status.needsTurn();
  }

  /**
   * Whether the pipeline may forget about it until its next event or task. Throws what a task
   * threw.
   */
  public boolean rests() {
    resting = !inTransaction && batch.isEmpty() && inbox.isDrained() && status.isSettled();
    return resting;
  }

  /**
   * Passes a barrier on the calling thread, if the table {@link #rests} and has no part in
   * cascades. Returns whether it did.
   */
  public boolean passAtRest(LogPosition position, Instant asOf) {
    if (!resting
        || mayHaveChanges()
        || status.checkpoint().failing() != null
        || replicator.route().child().isPresent()) {
      return false;
    }
    replicator.events().trackAncestors(cascades.serial());
    replicator.passUnchanged(position, asOf);
    afterTask();
    if (!status.isSettled()) {
      wake();
    }
    return true;
  }

  /** Has the table do the costly part of its next commit, ahead of a barrier. */
  public void prepareCommit() {
    submit(
        table -> {
          if (table.route().hasChanges()) {
            table.route().withApplier(live -> live.writer().prepareCommit());
          }
        });
  }

  /** Its tasks, for a caller that waits for them or watches them. */
  public Inbox inbox() {
    return inbox;
  }

  @Override
  public CompletableFuture<?> withWriter(Consumer<TableWriter> work) {
    wake();
    flush();
    return inbox.submitRemote(
        () -> {
          replicator.withWriter(work);
          afterTask();
        });
  }

  @Override
  public boolean acceptsMaintenance() {
    return status.isFollowing();
  }

  /** Adds a barrier to the inboxes of a cascade group, which runs it as one task. */
  public static CompletableFuture<?> submitBarrier(
      List<ReplicatorHandle> group, Consumer<CascadeGroup> task) {
    boolean mayCommit = group.stream().anyMatch(ReplicatorHandle::mayHaveChanges);
    // A cascade searches the table's files, and may take a quarter of the buffer.
    BooleanSupplier remote =
        () -> mayCommit && group.stream().noneMatch(table -> table.status.holdsCascade());
    CompletableFuture<?> done = submitToAll(group, remote, task);
    for (ReplicatorHandle table : group) {
      table.barrier = done;
      table.hadEvents = false;
    }
    return done;
  }

  /** Drops whatever is not committed, once the running task has ended. */
  public CompletableFuture<?> close() {
    return inbox.close(
        () -> {
          replicator.close();
          overflow.close();
        });
  }

  /** Adds a task that sees the effect of every event so far, a foreign key's actions included. */
  public <T> CompletableFuture<T> ask(
      Function<TableReplicator, T> task, Collection<List<ReplicatorHandle>> groups) {
    List<ReplicatorHandle> group =
        groups.stream().filter(tables -> tables.contains(this)).findAny().orElse(List.of(this));
    AtomicReference<@Nullable T> answer = new AtomicReference<>();
    return submitToAll(
            group,
            () -> false,
            tables -> {
              tables.resolve();
              answer.set(task.apply(replicator));
            })
        .thenApply(done -> requireNonNull(answer.get()));
  }

  static CompletableFuture<?> submitToAll(
      List<ReplicatorHandle> tables, BooleanSupplier remote, Consumer<CascadeGroup> task) {
    ReplicatorHandle first = tables.get(0);
    CascadeGroup group =
        new CascadeGroup(
            tables.stream().map(table -> table.replicator).toList(),
            first.cascades,
            first.session.workers());
    tables.forEach(ReplicatorHandle::wake);
    tables.forEach(ReplicatorHandle::flush);
    return Inbox.submitToAll(
        tables.stream().map(ReplicatorHandle::inbox).toList(),
        remote,
        () -> {
          task.accept(group);
          tables.forEach(ReplicatorHandle::afterTask);
        });
  }

  private void wake() {
    if (resting) {
      resting = false;
      onWake.accept(this);
    }
  }

  private void append(LogEvent event, long bytes) {
    wake();
    batch.add(event);
    batchBytes += bytes;
    if (batchBytes >= BATCH_BYTES) {
      flush();
    }
  }

  private CompletableFuture<?> submit(Consumer<TableReplicator> task) {
    flush();
    return enqueue(0, task);
  }

  private CompletableFuture<?> enqueue(long bytes, Consumer<TableReplicator> task) {
    wake();
    return inbox.submit(
        bytes,
        () -> {
          task.accept(replicator);
          afterTask();
        });
  }

  private void afterTask() {
    boolean spills = spillWanted;
    if (spills) {
      replicator.route().spill();
    }
    replicator.copies().startWanted();
    status = ReplicatorStatus.of(replicator);
    lastTaskMillis = session.clock().millis();
    if (spills) {
      spillWanted = false;
    }
  }
}
