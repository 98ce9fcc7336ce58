package io.icewake.simulation;

import io.icewake.config.Deletes;
import io.icewake.config.Settings;
import io.icewake.failure.Failures;
import io.icewake.source.TableName;
import io.icewake.state.Owner;
import io.icewake.state.PipelineBusyException;
import io.icewake.state.PipelineState;
import io.icewake.state.Request;
import io.icewake.state.TableState;
import io.icewake.testing.SimulatedClock;
import java.time.Clock;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.catalog.Catalog;

/**
 * One run of the real pipeline in a simulated world, on the calling thread.
 *
 * <p>The daemon drives. Everything else happens inside its calls to the source, the store and the
 * catalog: transactions, background work, other engines, faults, and even a second daemon. A tick
 * is one poll of the log or one wait. After the stormy ticks, changes and faults stop, and the
 * mirror must catch up.
 */
final class Simulation {
  private static final int MOST_CALM_TICKS = 400;
  private static final int MOST_LINES = 200_000;
  private static final Duration PAST_ORPHAN_AGE = Duration.ofHours(25);

  private final Thread thread = Thread.currentThread();
  private final SimulatedClock clock = new SimulatedClock();
  private final Database database = new Database(clock);
  private final Store store = new Store(clock);
  private final Map<Fault, Integer> outageEnds = new EnumMap<>(Fault.class);
  private final Map<String, Integer> refusalEnds = new HashMap<>();
  private final Scenario scenario;
  private final Saboteur saboteur;
  private final Journal journal;
  private final Dice dice;
  private final Metastore metastore;
  private final Referee referee;
  private final Workload workload;
  private final OtherEngine otherEngine;
  private final Operator operator;
  private Settings settings;
  private int ticks;
  private int daemons;
  private boolean onlyAdaptive = true;
  private long calmSince = Long.MAX_VALUE;

  /** While an owner is paused, the tick at which its successor is killed. */
  private int successorEnds = -1;

  /** Whether the last fault hid what became of a commit, so that the look for it may fail too. */
  private boolean inDoubt;

  Simulation(Scenario scenario, Saboteur saboteur, Journal journal) {
    this.scenario = scenario;
    this.saboteur = saboteur;
    this.journal = journal;
    journal.note(scenario.toString());
    dice = new Dice(scenario.seed()).fork();
    settings = scenario.settings(scenario.formatVersion(), scenario.deletes());
    metastore = new Metastore(store, journal);
    referee = new Referee(database, store, metastore, journal);
    workload = new Workload(scenario, database, dice.fork(), journal);
    otherEngine = new OtherEngine(catalog(Gate.OPEN), dice.fork());
    operator = new Operator(catalog(Gate.OPEN), settings, clock, journal);
  }

  /** Runs to the end, or to the first violation, which the journal then holds. */
  void run() {
    do {
      live(isStormy() && dice.chance(0.1));
      tick(Duration.ofSeconds(1));
    } while (journal.violation().isEmpty() && !hasCaughtUp());
    if (onlyAdaptive && journal.counts().containsKey(Milestone.EQUALITY_DELETE)) {
      journal.count(Milestone.INDEX_OVERFLOW);
    }
  }

  Clock clock() {
    return clock;
  }

  Catalog catalog(Gate gate) {
    return metastore.catalog(gate);
  }

  SimulatedSource source(Gate gate) {
    return new SimulatedSource(database, gate, dice, journal, referee::acknowledged);
  }

  SimulatedWorkers workers() {
    return new SimulatedWorkers(dice);
  }

  void waited(Daemon daemon, Duration time) {
    journal.note(daemon + " waits");
    tick(time);
  }

  Fault pass(Daemon daemon, Call call, String subject) {
    journal.require(journal.lines().size() < MOST_LINES, () -> "The run does not end");
    if (daemon.isDead() || journal.violation().isPresent()) {
      throw daemon.kill();
    }
    if (Thread.currentThread() != thread) {
      journal.violate("A call came from another thread: " + call + " " + subject, new Throwable());
      throw daemon.kill();
    }
    meanwhile(daemon, call);
    journal.note(daemon + " " + call + " " + subject);
    if (call == Call.LIST) {
      journal.count(Milestone.ORPHAN_SEARCH);
    }
    String table = subject.replaceFirst("\\..*", "");
    if (Fault.TABLE_REFUSED.canStrike(call) && ticks < refusalEnds.getOrDefault(table, 0)) {
      return Fault.TABLE_REFUSED;
    }
    return isStormy() ? strike(daemon, call, table) : null;
  }

  private boolean isStormy() {
    return ticks < scenario.stormyTicks();
  }

  private boolean hasCaughtUp() {
    PipelineState state = referee.state();
    return !isStormy()
        && database.keptAfter() >= calmSince
        && referee.mirrorsSourceSince(calmSince)
        && operator.isAnswered(state)
        && state.tables().stream().allMatch(line -> line.phase() == TableState.Phase.STREAMING);
  }

  /** Runs one process from its start to its exit. */
  private void live(boolean once) {
    if (daemons > 0 && isStormy() && dice.chance(0.15)) {
      int format = dice.between(settings.target().formatVersion(), 3);
      settings = scenario.settings(format, dice.pick(List.of(Deletes.values())));
    }
    onlyAdaptive &= settings.index().deletes() == Deletes.ADAPTIVE;
    Daemon daemon = new Daemon("d" + ++daemons, settings, this);
    journal.note(daemon + (once ? " runs once" : " runs") + " with " + settings.index().deletes());
    long startedAt = database.position();
    try {
      daemon.runner().run(once);
      boolean stopped = daemon.runner().isStopping();
      journal.note(stopped ? Milestone.CLEAN_STOP : Milestone.RUN_ONCE, daemon);
      if (!stopped) {
        referee.finishedOnce(startedAt);
      }
    } catch (Crash e) {
      journal.note(daemon + " is dead");
    } catch (PipelineBusyException e) {
      journal.note(Milestone.OWNER_REFUSED, daemon);
      clock.advance(Owner.LEASE);
    } catch (RuntimeException e) {
      journal.note(Milestone.GAVE_UP, daemon);
      if (Failures.kind(e) != Failures.Kind.OUTAGE) {
        journal.violate("The daemon ended with " + Failures.kind(e) + ": " + e, e);
      }
    }
    daemon.kill();
  }

  private void tick(Duration time) {
    clock.advance(time);
    ticks++;
    outageEnds.values().removeIf(end -> end <= ticks);
    if (isStormy()) {
      Optional.ofNullable(scenario.script().get(ticks)).ifPresent(this::play);
      while (dice.chance(0.5)) {
        workload.transaction();
      }
      if (dice.chance(0.04)) {
        leap(dice.pick(List.of(Duration.ofSeconds(80), Duration.ofSeconds(80), PAST_ORPHAN_AGE)));
      }
    } else {
      calmSince = Math.min(calmSince, database.position());
      metastore.deliverDelayed();
      journal.require(
          ticks < scenario.stormyTicks() + MOST_CALM_TICKS,
          () -> "The mirror does not catch up once the faults have stopped");
    }
  }

  private void play(Scenario.Cue cue) {
    switch (cue) {
      case COMPACT_ALL -> operator.ask(Request.Kind.COMPACT, List.of());
      case RESYNC_ALL -> operator.ask(Request.Kind.RESYNC, List.of());
      case A_DAY_PASSES -> leap(PAST_ORPHAN_AGE);
    }
  }

  /** No request is on its way for so long. */
  private void leap(Duration time) {
    metastore.deliverDelayed();
    journal.note("the clock leaps by " + time);
    clock.advance(time);
  }

  /** What the rest of the world does just before a call. */
  private void meanwhile(Daemon daemon, Call call) {
    boolean polling = call == Call.POLL;
    if (polling) {
      tick(Duration.ofMillis(dice.between(100, 1200)));
      if (hasCaughtUp() || (isStormy() && dice.chance(0.01))) {
        daemon.runner().stop();
      }
    }
    if (successorEnds >= 0 && ticks >= successorEnds && (polling || dice.chance(0.1))) {
      throw daemon.kill();
    }
    if (metastore.hasDelayed() && dice.chance(0.04)) {
      metastore.deliverDelayed();
    }
    if (isStormy()) {
      if (dice.chance(call == Call.QUERY || call == Call.SCAN ? 0.1 : 0.005)) {
        workload.transaction();
      }
      if (dice.chance(polling ? 0.08 : 0.001)) {
        operator.askAnything(referee.state(), dice);
      }
    }
    daemon.advanceWorkers(polling ? 0.75 : 0.02);
  }

  private Fault strike(Daemon daemon, Call call, String table) {

    for (Fault outage : outageEnds.keySet()) {
      if (outage.canStrike(call)) {
        return outage;
      }
    }
    boolean again = inDoubt && call == Call.LOAD && dice.chance(0.4);
    Fault fault = again ? Fault.CATALOG_FAILS_ONCE : saboteur.choose(call);
    inDoubt = fault == Fault.LOST_REPLY || fault == Fault.FALSE_CONFLICT;
    if (fault == null) {
      return null;
    }
    switch (fault) {
      case PAUSED_OWNER -> pause(daemon);
      case FOREIGN_REWRITE, FOREIGN_EXPIRY -> interfere(fault);
      default -> {
        journal.note(fault, daemon);
        if (fault == Fault.CRASH) {
          throw daemon.kill();
        }
        if (fault == Fault.TABLE_REFUSED) {
          refusalEnds.put(table, ticks + dice.between(5, 40));
        } else if (fault.lasts()) {
          outageEnds.put(fault, ticks + dice.between(1, 7));
        }
        return fault;
      }
    }
    return null;
  }

  private void pause(Daemon daemon) {
    if (successorEnds >= 0) {
      return;
    }
    journal.note(Fault.PAUSED_OWNER, daemon);
    daemon.disconnect();
    leap(dice.chance(0.4) ? PAST_ORPHAN_AGE : Owner.LEASE);
    if (dice.chance(0.4)) {
      operator.askAnything(referee.state(), dice);
    }
    successorEnds = ticks + dice.between(0, 6);
    live(false);
    successorEnds = -1;
    journal.note(daemon + " wakes");
  }

  private void interfere(Fault fault) {
    TableName name = dice.pick(List.copyOf(database.tables())).name();
    SnapshotReader.Contents contents = referee.table(name).contents();
    if (contents == null) {
      return;
    }
    try {
      if (fault == Fault.FOREIGN_REWRITE
          ? otherEngine.rewrite(name, contents)
          : otherEngine.expire(name)) {
        journal.note(fault, name);
      }
    } catch (RuntimeException e) {
      journal.violate("Another engine cannot maintain " + name + ": " + e, e);
    }
  }
}
