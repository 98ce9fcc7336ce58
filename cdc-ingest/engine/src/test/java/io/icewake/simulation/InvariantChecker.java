package io.icewake.simulation;

import io.icewake.catalog.InternalTables;
import io.icewake.source.TableName;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableCheckpoint;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.catalog.TableIdentifier;

/**
 * Checks the guarantees. Only a commit, the loss of a file and an acknowledgement can break one, so
 * it looks at each of those as it happens, which is the same as looking after every step.
 */
final class InvariantChecker {
  private static final String PIPELINE = "shop";

  private final Map<TableName, CommitChecker> tables = new LinkedHashMap<>();
  private final SimulatedDatabase database;
  private final SimulatedStore store;
  private final Trace trace;
  private final StateTable stateTable;
  private PipelineState state = PipelineState.EMPTY;
  private String stateManifestList;

  InvariantChecker(
      SimulatedDatabase database, SimulatedStore store, Metastore metastore, Trace trace) {
    this.database = database;
    this.store = store;
    this.trace = trace;
    this.stateTable = new StateTable(metastore.catalog(CallInterceptor.OPEN), PIPELINE);
    store.watch(this::losing);
    metastore.watch(this::landed);
  }

  /** As stored. */
  PipelineState state() {
    return state;
  }

  CommitChecker table(TableName name) {
    return tables.computeIfAbsent(
        name, key -> new CommitChecker(database.table(name), store, trace));
  }

  void acknowledged(long position) {
    trace.note("acknowledged " + position);
    trace.require(
        position <= checkpoint(state),
        () -> "The source heard of " + position + ", and the checkpoint is " + state.position());
  }

  /** Whether every table has all that the source had done at a position. */
  boolean mirrorsSourceSince(long position) {
    return database.tables().stream()
        .allMatch(table -> table(table.name()).equalsSourceSince(position));
  }

  boolean hasHealed() {
    return tables.values().stream().allMatch(CommitChecker::hasHealed);
  }

  /** What {@code run --once} promises, unless it reports a suspended table. */
  void finishedOnce(long startedAt) {
    trace.require(
        mirrorsSourceSince(startedAt)
            || state.tables().stream()
                .anyMatch(line -> line.phase() == TableCheckpoint.Phase.SUSPENDED),
        () -> "run --once ended behind position " + startedAt);
  }

  private void losing(String location) {
    trace.require(
        !location.equals(stateManifestList)
            && tables.values().stream().noneMatch(table -> table.uses(location)),
        () -> "A file that a snapshot needs was deleted: " + location);
  }

  private void landed(TableIdentifier name, TableMetadata table) {
    try {
      if (name.equals(InternalTables.state(PIPELINE))) {
        if (table.currentSnapshot() != null) {
          stateManifestList = table.currentSnapshot().manifestListLocation();
          trace.require(store.has(stateManifestList), () -> "The state table lacks a file");
        }
        stored(stateTable.read());
      } else {
        CommitChecker mirror = table(new TableName(name.namespace().toString(), name.name()));
        long before = mirror.position();
        mirror.landed(table);
        if (mirror.position() > before
            && tables.values().stream()
                .anyMatch(
                    other ->
                        other.epoch() == mirror.epoch() && other.position() > mirror.position())) {
          trace.count(CoverageGoal.OVERTAKEN_COMMIT);
        }
        if (mirror.position() > before && mirror.epoch() < state.epoch()) {
          trace.count(CoverageGoal.OLD_OWNER_COMMITTED);
        }
      }
    } catch (RuntimeException e) {
      trace.violate(name.name() + " cannot be read: " + e, e);
    }
  }

  private void stored(PipelineState next) {
    StringBuilder line = new StringBuilder("checkpoint ").append(next.position());
    next.tables().forEach(table -> line.append(' ').append(table.phase()));
    trace.note(line.toString());
    trace.require(next.epoch() >= state.epoch(), () -> "The state went back to an older owner");
    trace.require(checkpoint(next) >= checkpoint(state), () -> "The checkpoint went back");
    state = next;
    next.tables().forEach(this::check);
  }

  private void check(TableCheckpoint line) {
    CommitChecker table = table(line.source());
    if (line.phase() == TableCheckpoint.Phase.SUSPENDED) {
      // No one writes rows to these tables, so only repeated failures are a reason.
      trace.require(line.reason().contains("times in a row"), line::summary);
    }
    if (line.audit() != null && line.audit().completed() != null) {
      trace.count(CoverageGoal.AUDIT_COMPLETED);
    }
    if (line.audit() != null && line.audit().repairedRows() > 0) {
      trace.count(CoverageGoal.AUDIT_REPAIR);
      trace.require(
          !database.table(line.source()).planted().isEmpty(),
          () -> "The audit repaired " + line.source() + ", in which nothing was planted");
    }
    if (line.audit() != null && line.audit().obstacle() != null) {
      trace.require(!line.audit().obstacle().startsWith("Unexpected"), line.audit()::obstacle);
    }
    TableCheckpoint.Published published = line.published();
    if (line.failing() != null) {
      trace.require(!line.failing().cause().startsWith("Unexpected"), line.failing()::cause);
      if (published != null && published.through() == null) {
        // It has no place in the log, as after the limit for holding that.
        table.excuseGap();
      } else if (published != null && line.failing().suspended()) {
        trace.count(CoverageGoal.LOG_HELD);
      }
    }
    line.warnings()
        .forEach(warning -> trace.require(!warning.contains("Unexpected"), () -> warning));
    if (published == null) {
      // A first copy whose commit arrived too late is followed by another.
      if (table.contents() != null) {
        table.excuseGap();
      }
    } else if (published.through() != null) {
      long through = Math.max(Long.parseLong(published.through()), checkpoint(state));
      trace.require(
          Long.parseLong(published.position()) <= table.position()
              && table.holdsLogThrough(through),
          () ->
              "The checkpoint covers %s through %d, which is not durable"
                  .formatted(line.source(), through));
    }
  }

  private static long checkpoint(PipelineState state) {
    return state.position() == null ? 0 : Long.parseLong(state.position());
  }
}
