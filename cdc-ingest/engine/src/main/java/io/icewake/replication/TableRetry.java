package io.icewake.replication;

import io.icewake.apply.TableFailures;
import io.icewake.catalog.CatalogSecrets;
import io.icewake.config.RetrySettings;
import io.icewake.config.TargetSettings;
import io.icewake.failure.Backoff;
import io.icewake.failure.Problem;
import io.icewake.failure.StandardErrorCode;
import io.icewake.rows.TableRules;
import io.icewake.state.FailureStreak;
import io.icewake.text.Units;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Counts one table's own failures, and decides when it is tried again, when it is reported as
 * suspended, and how long the source's log is held for it.
 */
final class TableRetry {
  private static final Logger LOG = LoggerFactory.getLogger(TableRetry.class);
  private static final Backoff WAITS = new Backoff(Duration.ofMillis(500), Duration.ofSeconds(30));
  private static final Duration LONGEST_WAIT = Duration.ofHours(1);
  private static final Duration RECENT = Duration.ofMinutes(10);

  /** How long the catalog may take to load a table that has not failed. */
  static final Duration OPEN_TIMEOUT = Duration.ofSeconds(10);

  private static final Backoff TIMEOUTS = new Backoff(OPEN_TIMEOUT, OPEN_TIMEOUT.multipliedBy(16));

  /** Fewer failures, or failures within less time, are no reason to call a person. */
  private static final int STRIKES = 3;

  private static final Duration GRACE = Duration.ofSeconds(5);

  private final Clock clock;
  private final RetrySettings settings;
  private final TargetSettings target;
  private final TableRules rules;
  private @Nullable FailureStreak streak;
  private boolean failedInThisRun;
  private int recoveries;
  private boolean wasWithinLimit;
  private boolean hadLastAttempt;
  private int waits;
  private Instant due = Instant.MIN;
  private Instant attemptBegan;
  private Instant recentUntil = Instant.MIN;

  TableRetry(PipelineSession session, TableRules rules, @Nullable FailureStreak stored) {
    clock = session.clock();
    settings = session.settings().retry();
    target = session.settings().target();
    this.rules = rules;
    streak = stored;
    waits = stored == null ? 0 : stored.failures();
    attemptBegan = clock.instant();
  }

  @Nullable FailureStreak streak() {
    return streak;
  }

  void failed(RuntimeException failure) {
    String cause = TableFailures.describe(failure, target);
    Problem problem = CatalogSecrets.problem(failure, target);
    Instant now = clock.instant();
    FailureStreak last =
        streak != null ? streak : new FailureStreak(now, 0, false, cause, null, null);
    int failures = last.failures() + 1;
    boolean suspended = failures >= STRIKES && now.isAfter(last.since().plus(GRACE));
    streak =
        new FailureStreak(
            last.since(), failures, suspended, cause, last.logBytesAtStart(), problem);
    failedInThisRun = true;
    postpone();
    if (suspended) {
      // Attempts that fail late, as at the end of a copy, get at most a quarter of the time.
      Duration rest = Duration.between(attemptBegan, now).multipliedBy(3);
      due = Collections.max(List.of(due, now.plus(Collections.min(List.of(rest, LONGEST_WAIT)))));
    }
    LOG.warn(
        "{}{}: attempt {} failed; the next is in {}. {}",
        rules.name(),
        suspended ? " is suspended" : "",
        failures,
        Units.seconds(Duration.between(now, due).toMillis() / 1e3),
        new Problem(problem.code(), cause, ""));
  }

  /** Puts off the next attempt, for twice as long as the last time. */
  void postpone() {
    due = clock.instant().plus(WAITS.delay(waits++));
    recentUntil = due.plus(RECENT);
  }

  /** A leg of its copy has ended well. */
  void progressed() {
    waits = streak == null ? 0 : waits;
  }

  /** The table is level with a barrier. */
  void succeeded() {
    recoveries += streak == null ? 0 : 1;
    forget();
  }

  void forget() {
    streak = null;
    hadLastAttempt = false;
    waits = 0;
    due = Instant.MIN;
  }

  /** Brings the next attempt forward, and makes its outcome count anew. */
  void hurry() {
    due = Instant.MIN;
    failedInThisRun = false;
  }

  boolean isDue() {
    return !clock.instant().isBefore(due);
  }

  void beginAttempt() {
    attemptBegan = clock.instant();
  }

  /** How long the catalog may take to load the table. It grows, in case it is only slow. */
  Duration openTimeout() {
    return TIMEOUTS.delay(waits / STRIKES);
  }

  /**
   * The same at a start, for which all tables wait. First failures often come together, and each
   * costs a start, so a table that has just begun to fail is soon left to the background.
   */
  Duration startTimeout() {
    return streak != null && !streak.suspended() ? OPEN_TIMEOUT.dividedBy(5) : OPEN_TIMEOUT;
  }

  /** Whether the table has failed so lately that it may well fail again. */
  boolean isRecent() {
    return streak != null || clock.instant().isBefore(recentUntil);
  }

  /** Whether nobody should wait for the table any longer. */
  boolean isStalled() {
    return streak != null && streak.suspended() && failedInThisRun;
  }

  /** Whether the table has failed, and is expected back at once. */
  boolean isRecovering() {
    return streak != null && !isStalled();
  }

  int recoveries() {
    return recoveries;
  }

  /**
   * Whether the log has been held for as long, or has grown as much, as the settings allow. A table
   * that keeps its past is first tried once more, since the cause may be long gone.
   *
   * @param logBytes the log that the source keeps now
   * @param cap past this the source gives up that log, which would stop every table
   * @param needsRestart whether an attempt does. A run that began past the limit has been that one.
   */
  boolean exceedsLimit(OptionalLong logBytes, OptionalLong cap, boolean needsRestart) {
    if (streak == null) {
      return false;
    }
    long growth = 0;
    if (logBytes.isPresent()) {
      Long start = streak.logBytesAtStart();
      growth = start == null ? 0 : logBytes.getAsLong() - start;
      streak = start == null ? streak.withLogBytesAtStart(logBytes.getAsLong()) : streak;
    }
    boolean exceeded =
        growth > settings.holdLogBytes()
            || logBytes.orElse(0) > cap.orElse(Long.MAX_VALUE) / 2
            || clock.instant().isAfter(streak.since().plus(holdLogFor()));
    wasWithinLimit |= !exceeded;
    boolean mayTry = rules.keepsPast() && (wasWithinLimit || !needsRestart);
    if (exceeded && isStalled() && mayTry && !hadLastAttempt) {
      hadLastAttempt = true;
      hurry();
    }
    return exceeded && isStalled();
  }

  /** Why the table is reported as suspended, if it is. */
  Optional<Problem> suspension(boolean holdsLog) {
    if (streak == null || !streak.suspended()) {
      return Optional.empty();
    }
    String meanwhile =
        holdsLog
            ? " The source's log is held for it, for up to %s or %s, and less if the source caps it."
                .formatted(
                    Units.seconds((double) holdLogFor().toSeconds()),
                    Units.bytes(settings.holdLogBytes()))
            : "";
    String damage =
        !rules.keepsPast()
            ? " If a data file is damaged, run `icewake resync %s`.".formatted(rules.name())
            : "";
    return Optional.of(
        new Problem(
            streak.problem() == null
                ? StandardErrorCode.TABLE_UNREADABLE.name()
                : streak.problem().code(),
            "It failed %d times in a row. %s.".formatted(streak.failures(), streak.cause()),
            "Mend that, and it goes on by itself.%s%s If one of its own files cannot be restored, drop the Iceberg table %s and resync."
                .formatted(meanwhile, damage, rules.identifier())));
  }

  /** A new copy makes a mirror whole, so it need not burden the source for long. */
  private Duration holdLogFor() {
    return !rules.keepsPast()
        ? Collections.min(List.of(settings.holdLogFor(), settings.giveUpAfter()))
        : settings.holdLogFor();
  }
}
