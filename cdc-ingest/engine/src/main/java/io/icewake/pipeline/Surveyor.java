package io.icewake.pipeline;

import io.icewake.concurrent.Timer;
import io.icewake.concurrent.Workers;
import io.icewake.mirror.Session;
import io.icewake.source.Finding;
import io.icewake.source.Inventory;
import io.icewake.source.Position;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Looks at the source's catalog every few seconds, for what the log does not say: new and dropped
 * tables, and schema changes that no row has followed.
 *
 * <p>The catalog is ahead of the log. Each survey is therefore followed by a heartbeat, and applies
 * to a streaming table only once the log has reached that. The heartbeats also move the position on
 * while all tables are quiet.
 */
final class Surveyor {
  private final Session session;
  private final Roster roster;
  private final Timer timer;
  private final Map<TableName, Finding> pendingSinceStart = new LinkedHashMap<>();
  private @Nullable CompletableFuture<Survey> running;
  private @Nullable Survey awaitingLog;
  private OptionalLong retainedLogBytes = OptionalLong.empty();
  private Instant retainedLogTime = Instant.EPOCH;
  private boolean caughtUp;
  private long surveys;

  /** The number of the first survey that can show that the pipeline has caught up. */
  private long firstToCount;

  private Instant lastBegan = Instant.EPOCH;
  private Instant lastReached = Instant.EPOCH;

  private record Survey(
      long number,
      Instant began,
      Inventory inventory,
      Position heartbeat,
      Map<TableName, String> streaming,
      OptionalLong retainedLogBytes,
      OptionalLong logCapBytes,
      Instant ended) {}

  Surveyor(Session session, Roster roster, Duration period) {
    this.session = session;
    this.roster = roster;
    timer = new Timer(session.clock(), period);
  }

  /** Makes the first survey, without which no table can start. */
  void start() {
    Survey first = next().get();
    pendingSinceStart.putAll(first.inventory.leftOut());
    admit(first);
  }

  void advance() {
    if (running == null && timer.fires()) {
      running = session.workers().inBackground(next());
    }
    if (running != null && running.isDone()) {
      admit(Workers.result(running));
      running = null;
    }
  }

  /**
   * Applies the survey that waits for this position, if one does. Call it between transactions.
   *
   * @return whether one did
   */
  boolean logReached(Position log, Runnable cut) {
    Survey survey = awaitingLog;
    if (survey == null || log.isBefore(survey.heartbeat)) {
      return false;
    }
    awaitingLog = null;
    lastReached = survey.began;
    roster.reconcile(survey.inventory, survey.streaming, cut);
    caughtUp |= survey.number >= firstToCount;
    return true;
  }

  /** Makes {@link #hasCaughtUp} wait for a survey that has not yet begun. */
  void fallBehind() {
    caughtUp = false;
    firstToCount = surveys;
  }

  /**
   * A time before which the source committed nothing that is still unread. A log with nothing
   * waiting proves nothing, since a source that is cut off looks the same. A heartbeat that has
   * come back does, and so does a commit's time, unless the source's clock is ahead: it is not
   * believed past the start of a survey whose heartbeat is still out.
   */
  Instant readThrough(Instant commitTime) {
    Instant outstanding =
        awaitingLog != null
            ? awaitingLog.began
            : running != null ? lastBegan : session.clock().instant();
    return Collections.max(List.of(lastReached, Collections.min(List.of(commitTime, outstanding))));
  }

  /** Whether the log has been read up to where the source was at the start. */
  boolean hasCaughtUp() {
    return caughtUp;
  }

  /** Why tables that were there at the start could not join yet, although they are expected to. */
  List<String> pending() {
    return pendingSinceStart.values().stream().map(Finding::message).toList();
  }

  OptionalLong retainedLogBytes() {
    return retainedLogBytes;
  }

  Instant retainedLogTime() {
    return retainedLogTime;
  }

  private Supplier<Survey> next() {
    long number = surveys++;
    Instant began = session.clock().instant();
    Map<TableName, String> streaming = roster.streaming();
    lastBegan = began;
    Source source = session.source();
    return () ->
        new Survey(
            number,
            began,
            source.survey(),
            source.heartbeat(),
            streaming,
            source.retainedLogBytes(),
            source.logCapBytes(),
            session.clock().instant());
  }

  private void admit(Survey survey) {
    roster
        .all()
        .forEach(mirror -> mirror.limitHeldLog(survey.retainedLogBytes, survey.logCapBytes));
    roster.admit(survey.inventory);
    Map<TableName, Finding> leftOut = survey.inventory.leftOut();
    pendingSinceStart.keySet().retainAll(leftOut.keySet());
    pendingSinceStart.replaceAll(leftOut::getOrDefault);
    pendingSinceStart.values().removeIf(finding -> !finding.isPending());
    retainedLogBytes = survey.retainedLogBytes;
    retainedLogTime = survey.ended;
    // The oldest one stays, or a log that lags by more than a period would never reach any.
    if (awaitingLog == null) {
      awaitingLog =
          new Survey(
              survey.number,
              survey.began,
              roster.inventory(),
              survey.heartbeat,
              survey.streaming,
              retainedLogBytes,
              survey.logCapBytes,
              survey.ended);
    }
  }
}
