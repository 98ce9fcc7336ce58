package io.icewake.replication;

import io.icewake.concurrent.Workers;
import io.icewake.rows.TableRules;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.spool.EventSpool;
import io.icewake.state.TableCheckpoint;
import io.icewake.writer.TableWriter;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Every event that a failing table has had since its last commit, so that it can start again from
 * that commit while the other tables read on.
 *
 * <p>The backlog only saves reading the log again. What makes the events durable is that the
 * checkpoint stays at the table's last commit.
 */
final class RetryBacklog implements AutoCloseable {
  private final PipelineSession session;
  private final TableRules rules;
  private @Nullable EventSpool spool;
  private boolean inTransaction;
  private boolean behind;
  private @Nullable CompletableFuture<TableWriter> opening;

  /** The table, opened again, until the log has reached its last commit. */
  private @Nullable ResumePoint opened;

  RetryBacklog(PipelineSession session, TableRules rules) {
    this.session = session;
    this.rules = rules;
  }

  /** Takes each of the table's events, and the commits that end them. */
  void add(LogEvent event) {
    boolean ends = event instanceof LogEvent.Commit;
    if (inTransaction || !ends) {
      spool = spool == null ? new EventSpool(session.source()::position) : spool;
      spool.add(event);
    }
    inTransaction = !ends;
  }

  /** The table's writer is lost, and with it all that was applied since the last commit. */
  void rewind() {
    behind = true;
    dropAttempt();
  }

  /** Whether the table must take its events from {@link #next}, and not from the log. */
  boolean isBehind() {
    return behind;
  }

  /**
   * Opens the table in the background. Call it again and again, between transactions.
   *
   * @return the table, once {@link #next} can give it the events after its last commit
   * @throws RuntimeException what the attempt failed with
   */
  Optional<ResumePoint> resume(
      TableRetry retry, Supplier<TableCheckpoint> stored, LogPosition log) {
    if (opening == null && opened == null && retry.isDue()) {
      retry.beginAttempt();
      Duration timeout = retry.openTimeout();
      opening = session.workers().inBackground(() -> open(timeout));
    }
    if (opening != null && opening.isDone()) {
      CompletableFuture<TableWriter> writer = opening;
      opening = null;
      opened =
          ResumePoint.find(session, rules, stored.get(), Workers.result(writer), log)
              .orElseThrow(
                  () -> new CopyNeededException("the log does not continue its last commit"));
    }
    ResumePoint found = opened;
    if (found == null || log.isBefore(found.through(session.source()))) {
      return Optional.empty();
    }
    if (spool != null) {
      spool = spool.restartAfter(found.through(session.source()));
    }
    opened = null;
    return Optional.of(found);
  }

  /** The next event to apply again; null once the table is level with the log. */
  @Nullable LogEvent next() {
    behind = spool != null && !spool.isEmpty();
    return spool == null || !behind ? null : spool.take();
  }

  @Override
  public void close() {
    dropAttempt();
    if (spool != null) {
      spool.close();
    }
  }

  private TableWriter open(Duration timeout) {
    TableWriter writer = session.openWriter(rules, timeout);
    try {
      session.probe(rules, timeout);
      return writer;
    } catch (RuntimeException e) {
      writer.close();
      throw e;
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // A writer that failed to open holds nothing.
  private void dropAttempt() {
    if (opening != null) {
      opening.thenAccept(TableWriter::close);
    }
    if (opened != null) {
      opened.applier().close();
    }
    opening = null;
    opened = null;
  }
}
