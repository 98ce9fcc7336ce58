package io.icewake.replication;

import io.icewake.rows.TableRules;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides when a table is copied, how much of it, and whether it keeps its place in the log. */
public final class CopyController {
  private static final Logger LOG = LoggerFactory.getLogger(CopyController.class);

  private final TableReplicator table;
  private final TableRules rules;
  private final EventRoute route;
  private final ReplicationState state;
  private final TableRetry retry;

  /** Whether the last schema poll found the table under the id that its events have. */
  private boolean inSource;

  /** Names a copy that was interrupted or put off, while the table streams again to reach it. */
  private @Nullable String wanted;

  CopyController(TableReplicator table, TableRules rules) {
    this.table = table;
    this.rules = rules;
    route = table.route();
    state = table.state();
    retry = table.retry();
  }

  /** Starts a new copy. A table that keeps its past keeps its place in the log meanwhile. */
  public void copyAgain(String id, @Nullable String why) {
    boolean keepsPast = id.equals(route.sourceId()) && rules.keepsPast();
    if (!keepsPast || table.heldLogPosition().isEmpty() || table.isFollowing()) {
      start(id, why, keepsPast);
    } else if ((state.phase() == Phase.STREAMING || copiesSlices()) && !CopyPlan.isWhole(wanted)) {
      wanted = CopyPlan.newName(false);
    }
    retry.hurry();
  }

  /**
   * Begins a copy that the user has just asked for, with none of the rows that are read already.
   */
  public void resync(String id) {
    expectResync();
    copyAgain(id, null);
    if (route.offeredCopy() == null) {
      route.kept().clear();
    }
  }

  /** Makes the next copy one that the user asked for, which chooses the columns' types afresh. */
  public void expectResync() {
    route.expectResync();
    table.interims().expectCopy();
  }

  /** Frees the log that is held for a failing table, once that is more than the settings allow. */
  public void limitHeldLog(OptionalLong logBytes, OptionalLong cap) {
    boolean nearCap = logBytes.orElse(0) > cap.orElse(Long.MAX_VALUE) / 2;
    if (route.offeredCopy() == null && (nearCap || retry.isStalled() || route.kept().isOld())) {
      route.kept().clear();
    }
    if (nearCap && copiesSlices() && !rules.keepsPast()) {
      copyAnew("the source can hold its log no longer for a copy of its partitions");
    }
    boolean exceeded = retry.exceedsLimit(logBytes, cap, route.hasLostEvents());
    if (exceeded && state.phase() == Phase.STREAMING && route.isIdle()) {
      LOG.warn(
          "The source's log is held no longer for {}, which will be copied again.", rules.name());
      releaseLog();
      state.copying(null);
    }
  }

  boolean copiesSlices() {
    TableCopy copy = route.copy();
    return copy != null && !CopyPlan.isWhole(copy.plan().name());
  }

  void want(@Nullable String name) {
    wanted = name;
  }

  /** Whether a copy that was put off can still be made. */
  boolean isOwed() {
    return wanted != null && inSource;
  }

  /** Whether the table could not be opened for a copy that it has yet to begin. */
  boolean isWaiting() {
    return wanted != null && route.isIdle();
  }

  /** The name of the copy that a restart must make, unless it finds it published. */
  @Nullable String next() {
    TableCopy copy = route.copy();
    return copy == null || CopyPlan.isWhole(wanted) ? wanted : copy.plan().name();
  }

  void discovered(boolean underItsId) {
    inSource = underItsId;
    if (!inSource && state.phase() == Phase.COPYING && table.heldLogPosition().isPresent()) {
      // It streams again, and so takes its last changes before it stops.
      startOver();
    }
    startWanted();
  }

  /**
   * A history carries on past a change that the log lacks, until a copy can make up for it. Any
   * table does so past a change of its partitions, but only a history commits meanwhile.
   */
  void startWanted() {
    ChangeApplier applier = route.levelApplier();
    if (applier == null) {
      return;
    }
    String why = applier.copyWanted();
    String outdated = applier.partitions().reason();
    boolean ready = inSource && table.isFollowing();
    boolean stands = outdated != null && rules.mode() != TableMode.HISTORY;
    if ((ready && why != null) || ((ready || stands) && (!inSource || CopyPlan.isWhole(wanted)))) {
      copyAfterChanges(why);
    } else if (stands
        && !rules.keepsPast()
        && applier.partitions().outdated().equals(Slice.all())) {
      copyAnew(outdated);
    } else if (stands || (ready && (wanted != null || outdated != null))) {
      route.copyAfterChanges(true);
      wanted = null;
      state.copyingSlices(outdated);
    }
  }

  /** Starts a copy of the same source table, which follows the changes so far if it can. */
  void copyAfterChanges(@Nullable String why) {
    start(route.sourceId(), why, rules.keepsPast() && inSource);
  }

  /** Starts a copy that takes the place of all changes since the last commit. */
  void copyAnew(@Nullable String why) {
    start(route.sourceId(), why, false);
  }

  /** Gives up a copy of some slices for one of the whole table. */
  void copyWholeInstead() {
    wanted = CopyPlan.newName(false);
    startOver();
  }

  /** Drops all that is not committed. The next attempt starts from the last commit or a copy. */
  void startOver() {
    if (table.heldLogPosition().isPresent()) {
      wanted = next();
      state.streaming(state.published().orElseThrow());
      route.rewind();
    } else {
      route.close();
      state.copyingStill();
    }
  }

  /** For a table that stops. */
  void abandon() {
    releaseLog();
    route.kept().clear();
  }

  /** With {@code keepChanges}, a streaming table takes all changes before the snapshot first. */
  private void start(String id, @Nullable String why, boolean keepChanges) {
    if (keepChanges && state.phase() == Phase.STREAMING && route.applier() != null) {
      route.copyAfterChanges(false);
    } else if (keepChanges
        && state.phase() == Phase.COPYING
        && table.heldLogPosition().isPresent()) {
      // The copy under way has changes that no commit has, so they must be taken again first.
      copyWholeInstead();
      return;
    } else {
      releaseLog();
      route.copyAnew(id);
    }
    wanted = null;
    state.copying(why);
  }

  private void releaseLog() {
    route.close();
    wanted = null;
    state.releaseLog();
  }
}
