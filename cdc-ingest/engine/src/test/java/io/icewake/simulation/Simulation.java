package io.icewake.simulation;

import io.icewake.config.DeleteMode;
import io.icewake.config.Settings;
import io.icewake.failure.Failures;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.PipelineBusyException;
import io.icewake.state.PipelineOwner;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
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
 * is some polls of the log, or one wait. After the stormy ticks, changes and faults stop, and the
 * mirror must catch up.
 */
final class Simulation {
  private static final int MOST_CALM_TICKS = 400;
  private static final int MOST_LINES = 200_000;
  private static final Duration PAST_ORPHAN_AGE = Duration.ofHours(25);

  private final Thread thread = Thread.currentThread();
  private final SimulatedClock clock = new SimulatedClock();
  private final SimulatedDatabase database = new SimulatedDatabase(clock);
  private final SimulatedStore store = new SimulatedStore(clock);
  private final Map<Fault, Integer> outageEnds = new EnumMap<>(Fault.class);
  private final Map<String, Integer> refusalEnds = new HashMap<>();
  private final Scenario scenario;
  private final FaultInjector injector;
  private final Trace trace;
  private final SeededRandom random;
  private final Metastore metastore;
  private final InvariantChecker checker;
  private final Workload workload;
  private final OtherEngine otherEngine;
  private final SimulatedOperator operator;
  private Settings settings;
  private int ticks;
  private int daemons;
  private boolean onlyAdaptive = true;
  private long calmSince = Long.MAX_VALUE;

  /** While an owner is paused, the tick at which its successor is killed. */
  private int successorEnds = -1;

  /** Whether the last fault hid what became of a commit, so that the look for it may fail too. */
  private boolean inDoubt;

  Simulation(Scenario scenario, FaultInjector injector, Trace trace) {
    this.scenario = scenario;
    this.injector = injector;
    this.trace = trace;
    trace.note(scenario.toString());
    random = new SeededRandom(scenario.seed()).fork();
    settings = scenario.settings(scenario.formatVersion(), scenario.deletes());
    metastore = new Metastore(store, trace);
    checker = new InvariantChecker(database, store, metastore, trace);
    workload = new Workload(scenario, database, random.fork(), trace);
    otherEngine = new OtherEngine(catalog(CallInterceptor.OPEN), random.fork());
    operator = new SimulatedOperator(catalog(CallInterceptor.OPEN), settings, clock, trace);
  }

  /** Runs to the end, or to the first violation, which the journal then holds. */
  void run() {
    do {
      live(isStormy() && random.chance(0.1));
      tick(Duration.ofSeconds(1));
    } while (trace.violation().isEmpty() && !hasCaughtUp());
    if (onlyAdaptive && trace.counts().containsKey(CoverageGoal.EQUALITY_DELETE)) {
      trace.count(CoverageGoal.INDEX_OVERFLOW);
    }
  }

  Clock clock() {
    return clock;
  }

  Catalog catalog(CallInterceptor interceptor) {
    return metastore.catalog(interceptor);
  }

  SimulatedSource source(CallInterceptor interceptor) {
    return new SimulatedSource(database, interceptor, random, trace, checker::acknowledged);
  }

  SimulatedWorkers workers() {
    return new SimulatedWorkers(random);
  }

  void waited(SimulatedDaemon daemon, Duration time) {
    trace.note(daemon + " waits");
    tick(time);
  }

  Fault pass(SimulatedDaemon daemon, ExternalCall call, String subject) {
    trace.require(trace.lines().size() < MOST_LINES, () -> "The run does not end");
    if (daemon.isDead() || trace.violation().isPresent()) {
      throw daemon.kill();
    }
    if (Thread.currentThread() != thread) {
      trace.violate("A call came from another thread: " + call + " " + subject, new Throwable());
      throw daemon.kill();
    }
    meanwhile(daemon, call);
    // It may have been killed in an applier's task, whose future hides that from this call.
    if (daemon.isDead()) {
      throw daemon.kill();
    }
    trace.note(daemon + " " + call + " " + subject);
    if (call == ExternalCall.LIST) {
      trace.count(CoverageGoal.ORPHAN_SEARCH);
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
    PipelineState state = checker.state();
    return !isStormy()
        && database.keptAfter() >= calmSince
        && checker.mirrorsSourceSince(calmSince)
        && checker.hasHealed()
        && operator.isAnswered(state)
        && state.tables().stream()
            .allMatch(line -> line.phase() == TableCheckpoint.Phase.STREAMING);
  }

  /** Runs one process from its start to its exit. */
  private void live(boolean once) {
    if (daemons > 0 && isStormy() && random.chance(0.15)) {
      int format = random.between(settings.target().formatVersion(), 3);
      settings = scenario.settings(format, random.pick(List.of(DeleteMode.values())));
    }
    onlyAdaptive &= settings.index().deletes() == DeleteMode.ADAPTIVE;
    SimulatedDaemon daemon = new SimulatedDaemon("d" + ++daemons, settings, this);
    trace.note(daemon + (once ? " runs once" : " runs") + " with " + settings.index().deletes());
    long startedAt = database.position();
    try {
      daemon.runner().run(once);
      boolean stopped = daemon.runner().isStopping();
      trace.note(stopped ? CoverageGoal.CLEAN_STOP : CoverageGoal.RUN_ONCE, daemon);
      if (!stopped) {
        checker.finishedOnce(startedAt);
      }
    } catch (SimulatedCrash e) {
      trace.note(daemon + " is dead");
    } catch (PipelineBusyException e) {
      trace.note(CoverageGoal.OWNER_REFUSED, daemon);
      clock.advance(PipelineOwner.LEASE);
    } catch (RuntimeException e) {
      trace.note(CoverageGoal.GAVE_UP, daemon);
      if (Failures.kind(e) != Failures.Kind.OUTAGE) {
        trace.violate("The daemon ended with " + Failures.kind(e) + ": " + e, e);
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
      while (random.chance(0.5)) {
        workload.transaction();
      }
      if (random.chance(0.04)) {
        leap(random.pick(List.of(Duration.ofSeconds(80), Duration.ofSeconds(80), PAST_ORPHAN_AGE)));
      }
    } else {
      calmSince = Math.min(calmSince, database.position());
      metastore.deliverDelayed();
      trace.require(
          ticks < scenario.stormyTicks() + MOST_CALM_TICKS,
          () -> "The mirror does not catch up once the faults have stopped");
    }
  }

  private void play(Scenario.Cue cue) {
    switch (cue) {
      case COMPACT_ALL -> operator.ask(AdminRequest.Kind.COMPACT, List.of());
      case RESYNC_ALL -> operator.ask(AdminRequest.Kind.RESYNC, List.of());
      case A_DAY_PASSES -> leap(PAST_ORPHAN_AGE);
    }
  }

  /** No request is on its way for so long. */
  private void leap(Duration time) {
    metastore.deliverDelayed();
    trace.note("the clock leaps by " + time);
    clock.advance(time);
  }

  /** What the rest of the world does just before a call. */
  private void meanwhile(SimulatedDaemon daemon, ExternalCall call) {
    boolean polling = call == ExternalCall.POLL;
    if (polling) {
      // Work passes through several inboxes, a step for each, so not every poll is a tick.
      if (random.chance(0.5)) {
        tick(Duration.ofMillis(random.between(100, 1200)));
      }
      if (hasCaughtUp() || (isStormy() && random.chance(0.01))) {
        daemon.runner().stop();
      }
    }
    if (successorEnds >= 0 && ticks >= successorEnds && (polling || random.chance(0.1))) {
      throw daemon.kill();
    }
    if (metastore.hasDelayed() && random.chance(0.04)) {
      metastore.deliverDelayed();
    }
    if (isStormy()) {
      if (random.chance(call == ExternalCall.QUERY || call == ExternalCall.SCAN ? 0.1 : 0.005)) {
        workload.transaction();
      }
      if (random.chance(polling ? 0.08 : 0.001)) {
        operator.askAnything(checker.state(), random);
      }
    }
    daemon.advanceWorkers(polling ? 0.75 : 0.02);
  }

  private Fault strike(SimulatedDaemon daemon, ExternalCall call, String table) {

    for (Fault outage : outageEnds.keySet()) {
      if (outage.canStrike(call)) {
        return outage;
      }
    }
    boolean again = inDoubt && call == ExternalCall.LOAD && random.chance(0.4);
    Fault fault = again ? Fault.CATALOG_FAILS_ONCE : injector.choose(call);
    inDoubt = fault == Fault.LOST_REPLY || fault == Fault.FALSE_CONFLICT;
    if (fault == null) {
      return null;
    }
    switch (fault) {
      case PAUSED_OWNER -> pause(daemon);
      case FOREIGN_REWRITE, FOREIGN_EXPIRY -> interfere(fault);
      default -> {
        trace.note(fault, daemon);
        if (fault == Fault.CRASH) {
          throw daemon.kill();
        }
        if (fault == Fault.TABLE_REFUSED) {
          refusalEnds.put(table, ticks + random.between(5, 40));
        } else if (fault.lasts()) {
          outageEnds.put(fault, ticks + random.between(1, 7));
        }
        return fault;
      }
    }
    return null;
  }

  private void pause(SimulatedDaemon daemon) {
    if (successorEnds >= 0) {
      return;
    }
    trace.note(Fault.PAUSED_OWNER, daemon);
    daemon.disconnect();
    leap(random.chance(0.4) ? PAST_ORPHAN_AGE : PipelineOwner.LEASE);
    if (random.chance(0.4)) {
      operator.askAnything(checker.state(), random);
    }
    successorEnds = ticks + random.between(0, 6);
    live(false);
    successorEnds = -1;
    trace.note(daemon + " wakes");
  }

  private void interfere(Fault fault) {
    TableName name = random.pick(List.copyOf(database.tables())).name();
    SnapshotReader.Contents contents = checker.table(name).contents();
    if (contents == null) {
      return;
    }
    try {
      if (fault == Fault.FOREIGN_REWRITE
          ? otherEngine.rewrite(name, contents)
          : otherEngine.expire(name)) {
        trace.note(fault, name);
      }
    } catch (RuntimeException e) {
      trace.violate("Another engine cannot maintain " + name + ": " + e, e);
    }
  }
}
