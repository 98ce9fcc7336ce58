package io.icewake.mirror;

import static java.util.Objects.requireNonNull;

import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.HeldBackException;
import io.icewake.rows.TableRules;
import io.icewake.source.Finding;
import io.icewake.source.Position;
import io.icewake.source.ScanException;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.TableFigures;
import io.icewake.state.TableState;
import io.icewake.state.TableState.Phase;
import io.icewake.state.TableState.Published;
import io.icewake.writer.DuplicateKeyException;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.TableWriter;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.iceberg.catalog.TableIdentifier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One source table and its phase. A table's own trouble ends here, in a new copy, another attempt
 * or a suspension; only failures of shared services get out. The pipeline's thread owns it.
 */
public final class Mirror implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Mirror.class);

  private final Session session;
  private final TableRules rules;
  private final Meter meter;
  private final TableRetry retry;
  private final Standing standing;
  private final EventRoute route;
  private final InterimCopies interims;
  private long estimatedRows;
  private boolean inherited;

  /** Whether the last survey found the table under the id that its events have. */
  private boolean inSource;

  /** Names a copy that was interrupted or put off, while the table streams again to reach it. */
  private @Nullable String wantedCopy;

  public Mirror(Session session, TableRules rules, @Nullable TableState line) {
    this.session = session;
    this.rules = rules;
    retry = new TableRetry(session, rules, line == null ? null : line.failing());
    meter =
        new Meter(
            rules.name(),
            line == null ? TableFigures.NONE : line.figures(),
            session.clock().instant());
    standing = new Standing(rules, line);
    interims = new InterimCopies(session.clock(), standing, meter);
    route = new EventRoute(session, rules, meter, this::handle);
  }

  /** Takes the table up where a checkpoint left it. If it cannot be, it waits for a new copy. */
  public void resume(TableState line, Position log) {
    route.reuse(line.partialCopy());
    String through = line.published() == null ? null : line.published().through();
    if (through != null && session.source().position(through).isBefore(log)) {
      LOG.warn("The source no longer has the log held for {}, which is copied again.", name());
      return;
    }
    try {
      if (through != null || line.nextCopy() != null) {
        TableWriter writer = session.openWriter(rules, retry.startTimeout());
        Resumption.find(session, rules, line, writer).ifPresent(this::take);
      }
      if (line.failing() != null) {
        route.withFeed(live -> session.probe(rules, retry.startTimeout()));
      }
    } catch (CopyNeeded e) {
      LOG.info("{} will be copied again: {}", name(), e.getMessage());
    } catch (RuntimeException e) {
      if (through != null) {
        standing.streaming(requireNonNull(line.published()));
        wantedCopy = line.nextCopy();
      }
      handle(e);
    }
    route.skipThrough(covered().filter(log::isBefore).orElse(null));
  }

  public TableName name() {
    return rules.name();
  }

  public TableIdentifier identifier() {
    return rules.identifier();
  }

  /** What is being done for the table, or tried while it {@link #isStalled}. */
  public Phase phase() {
    return standing.phase();
  }

  public boolean needsResync() {
    return standing.needsResync();
  }

  /** Where the table's events go. */
  public EventRoute events() {
    return route;
  }

  /** Whether it has failed so often that it is reported as suspended. It is still tried again. */
  public boolean isStalled() {
    return retry.isStalled();
  }

  /** Whether it is expected back at once after a failure, or has come back since the last call. */
  public boolean takeUnsettled() {
    return retry.takeUnsettled() || (phase() == Phase.STREAMING && !isFollowing() && !isStalled());
  }

  /** Whether it streams, and has applied every event so far. */
  public boolean isFollowing() {
    return phase() == Phase.STREAMING && route.levelFeed() != null;
  }

  /** Whether its next attempt needs events that only a new start of the pipeline can read. */
  public boolean needsLogAgain() {
    return phase() == Phase.STREAMING && route.hasLostEvents() && retry.isDue();
  }

  /** Takes a description that the log has caught up with. */
  public void reconcile(SourceTable surveyed) {
    route.withFeed(live -> live.reconcile(surveyed));
    startWantedCopy();
  }

  /**
   * Hears what the source has under the table's name, ahead of the log.
   *
   * @param rows the source's estimate
   */
  public void surveyed(@Nullable SourceTable table, long rows) {
    estimatedRows = rows;
    if (table != null && phase() == Phase.STREAMING) {
      route.assumeSourceId(table.id());
    }
    inSource = table != null && table.id().equals(route.sourceId());
    if (!inSource && isHoldingLog()) {
      // It streams again, and so takes its last changes before it stops.
      startOver();
    }
    startWantedCopy();
  }

  /** Frees the log that is held for a failing table, once that is more than the settings allow. */
  public void limitHeldLog(OptionalLong logBytes, OptionalLong cap) {
    boolean exceeded = retry.exceedsLimit(logBytes, cap, route.hasLostEvents());
    if (exceeded && phase() == Phase.STREAMING && route.isIdle()) {
      LOG.warn("The source's log is held no longer for {}, which will be copied again.", name());
      uncover();
      standing.copying(null);
    }
  }

  /** Starts a new copy. A table that keeps its past keeps its place in the log meanwhile. */
  public void copyAgain(String id, @Nullable String why) {
    boolean keepsPast = id.equals(route.sourceId()) && rules.mode() != TableMode.MIRROR;
    if (!keepsPast || covered().isEmpty() || isFollowing()) {
      startCopy(id, why, keepsPast);
    } else if (phase() == Phase.STREAMING && wantedCopy == null) {
      wantedCopy = UUID.randomUUID().toString();
    }
    retry.hurry();
  }

  /** Works off a backlog, or finishes a copy, a part at a time. Call it between transactions. */
  public void catchUp(Position log, int limit) {
    try {
      route.reopen(retry, () -> line(List.of()), log).ifPresent(this::take);
      route.catchUp(log, limit);
    } catch (RuntimeException e) {
      handle(e);
    }
    startWantedCopy();
  }

  /**
   * Commits the table's changes up to a cut. Tables may do this at once on different threads.
   *
   * @param asOf the cut has all that the source had committed by then
   */
  public void commit(Position cut, Instant asOf) {
    route.withFeed(
        live -> {
          Instant start = session.clock().instant();
          standing.committed(live.commit(cut), live.copy(), cut);
          meter.committed(live, route.hasCopyToPublish(), start, session.clock().instant());
          reachedCut(asOf);
        });
  }

  /** Notes that a cut found no changes. */
  public void passCut(Position cut, Instant asOf) {
    if (isFollowing() && !route.isAhead()) {
      standing.unchangedThrough(cut);
      meter.idle(session.clock().instant());
      reachedCut(asOf);
    } else if (phase() == Phase.ENDED || phase() == Phase.LEFT_OUT) {
      meter.currentAsOf(asOf);
    }
  }

  /** The position after which the table needs the log if the process dies now, if it needs it. */
  public Optional<Position> covered() {
    return standing.published().map(Published::through).map(session.source()::position);
  }

  /** Lends the writer of a streaming table, for work that publishes none of its changes. */
  public void withWriter(Consumer<TableWriter> work) {
    if (isFollowing()) {
      route.withFeed(
          live -> {
            work.accept(live.writer());
            standing.maintained(live.writer().stamp().orElseThrow().snapshotId());
            meter.read(live);
          });
    }
  }

  /** Stops a table until {@code resync}, or until the next start if nothing was ever published. */
  public void suspend(String cause) {
    stop(Phase.SUSPENDED, "%s Then run `icewake resync %s`.".formatted(cause, name()), true);
  }

  /** Hears that readers still have rows of it from earlier settings, as of this time. */
  public void inherit(Instant asOf) {
    inherited = true;
    meter.staleSince(asOf);
  }

  /** Stops a table that the source cannot give at present. It is copied anew once it can. */
  public void leaveOut(Finding finding) {
    boolean harmless =
        standing.published().isEmpty()
            && !inherited
            && finding.severity() != Finding.Severity.ERROR;
    stop(harmless ? Phase.LEFT_OUT : Phase.SUSPENDED, finding.advice(), false);
    if (finding.awaitsAccess()) {
      standing.awaitAccess();
    }
  }

  public void end() {
    stop(Phase.ENDED, "The source no longer has this table. Its last rows are kept.", false);
  }

  /** What the column policy has last decided, as far as a restart should know it. */
  public Optional<DecidedTable> decided() {
    return standing.unapproved().or(route::decided);
  }

  /** Names the copy that the Iceberg table's rows descend from, if it has any. */
  public Optional<String> publishedCopy() {
    return standing.published().map(Published::copy);
  }

  public TableState line(List<String> warnings) {
    Copy copy = route.copy();
    return standing.line(
        copy != null ? copy.name() : wantedCopy,
        route.partialCopy(),
        retry,
        copy == null ? meter.figures(0, 0) : copy.figures(meter, estimatedRows),
        warnings);
  }

  @Override
  public void close() {
    route.close();
  }

  InterimCopies interims() {
    return interims;
  }

  Optional<Copy> takeWaitingCopy() {
    return phase() == Phase.COPYING && retry.isDue() ? route.takeCopy(retry) : Optional.empty();
  }

  private void take(Resumption found) {
    standing.streaming(found.published());
    wantedCopy = found.wantedCopy();
    meter.read(found.feed());
    route.follow(found.feed(), retry.isRecent());
  }

  private void reachedCut(Instant asOf) {
    meter.currentAsOf(asOf);
    if (wantedCopy == null || !inSource) {
      retry.succeeded();
    }
    route.reachedCut(retry.isRecent());
  }

  /** A history carries on past a change that the log lacks, until a copy can make up for it. */
  private void startWantedCopy() {
    Feed feed = route.levelFeed();
    String why = feed == null ? null : feed.copyWanted();
    if (inSource && isFollowing() && (wantedCopy != null || why != null)) {
      startCopy(route.sourceId(), why, rules.mode() != TableMode.MIRROR);
    }
  }

  private boolean isHoldingLog() {
    return phase() == Phase.COPYING && covered().isPresent();
  }

  /** With {@code keepChanges}, a streaming table takes all changes before the view first. */
  private void startCopy(String id, @Nullable String why, boolean keepChanges) {
    if (keepChanges && phase() == Phase.STREAMING && route.hasFeed()) {
      route.copyAfterChanges();
    } else {
      uncover();
      route.copyAnew(id);
    }
    wantedCopy = null;
    standing.copying(why);
  }

  private void stop(Phase next, String why, boolean untilResync) {
    standing.stopped(next, why, untilResync);
    uncover();
    retry.forget();
  }

  private void uncover() {
    route.close();
    wantedCopy = null;
    standing.uncover();
  }

  /** Drops all that is not committed. The next attempt starts from the last commit or a copy. */
  private void startOver() {
    if (covered().isPresent()) {
      Copy copy = route.copy();
      wantedCopy = copy == null ? wantedCopy : copy.name();
      standing.streaming(standing.published().orElseThrow());
      route.rewind();
    } else {
      route.close();
      standing.copyingStill();
    }
  }

  private void handle(RuntimeException failure) {
    String message = String.valueOf(failure.getMessage());
    if (failure instanceof CopyNeeded) {
      startCopy(route.sourceId(), message, rules.mode() != TableMode.MIRROR && inSource);
    } else if (failure instanceof HeldBackException held) {
      leaveOut(held.finding());
      standing.awaitApproval(held.decided());
    } else if (failure instanceof DuplicateKeyException && rules.mode() == TableMode.HISTORY) {
      suspend(message);
    } else if (failure instanceof DuplicateKeyException) {
      // The two rows may have shared their key only for a moment. If not, the copy is refused.
      startCopy(route.sourceId(), "two of its rows may have the same key", false);
    } else if (failure instanceof TableStateException
        && rules.mode() == TableMode.SOFT_DELETE
        && route.hasChangesBeforeCopy()) {
      startCopy(route.sourceId(), "its last changes do not fit its rows", false);
    } else if (failure instanceof TableStateException && wantedCopy != null && route.isIdle()) {
      // The table that the log was held for cannot be opened, and the copy may not need it.
      startCopy(route.sourceId(), null, false);
    } else if (failure instanceof ScanException scan && scan.isTemporary()) {
      LOG.info("The copy of {} must start again: {}", name(), message);
      startOver();
      retry.postpone();
    } else if (failure instanceof ScanException || failure instanceof TableStateException) {
      suspend(message.endsWith(".") ? message : message + ".");
    } else if (failure instanceof OutageException
        || failure instanceof SetupException
        || failure instanceof StaleWriterException) {
      throw failure;
    } else {
      startOver();
      retry.failed(session.describe(failure));
    }
  }
}
