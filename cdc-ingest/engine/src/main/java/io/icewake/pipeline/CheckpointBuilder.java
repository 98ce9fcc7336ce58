package io.icewake.pipeline;

import io.icewake.audit.AuditScheduler;
import io.icewake.maintenance.MaintenanceScheduler;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.ReplicatorHandle;
import io.icewake.replication.ReplicatorStatus;
import io.icewake.source.LogPosition;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.UnaryOperator;

/** Gathers the state to store from the parts of a pipeline. */
record CheckpointBuilder(
    PipelineSession session,
    TableRouter router,
    TableRegistry registry,
    TransactionGroups groups,
    BarrierCoordinator barriers,
    SchemaPoller poller,
    MaintenanceScheduler maintenance,
    AdminRequestHandler requests,
    AuditScheduler audit) {

  /** Captures the pipeline as it is now, in a change that any thread may apply. */
  UnaryOperator<PipelineState> build() {
    Map<TableName, List<String>> warnings = registry.tableWarnings();
    List<ReplicatorStatus> statuses = new ArrayList<>();
    List<TableCheckpoint> tables = new ArrayList<>();
    for (ReplicatorHandle table : router.all()) {
      ReplicatorStatus status = table.status();
      if (status.isListed()) {
        List<String> advice = new ArrayList<>(warnings.getOrDefault(table.name(), List.of()));
        maintenance.lastFailure(table).ifPresent(advice::add);
        statuses.add(status);
        tables.add(
            status
                .checkpoint()
                .with(barriers.withSnapshotAtCheckpoint(status.checkpoint()), advice)
                .withAudit(audit.progress(table.name())));
      }
    }
    // A table that fails, or keeps its past and is copied again, needs the log before the barrier.
    LogPosition resume =
        PipelineState.tablePositions(tables, session.source()::position)
            .reduce(barriers.position(), (one, other) -> other.isBefore(one) ? other : one);
    OptionalLong retained = poller.retainedLogBytes();
    PipelineState described =
        new PipelineState(
            PipelineState.FORMAT_VERSION,
            0,
            null,
            resume.text(),
            tables,
            List.of(),
            retained.isPresent() ? Long.valueOf(retained.getAsLong()) : null,
            registry.pipelineWarnings(tables),
            groups.of(
                tables.stream()
                    .filter(one -> one.phase() != Phase.ENDED && one.phase() != Phase.LEFT_OUT)
                    .map(TableCheckpoint::source)
                    .toList()),
            registry.approvals(statuses),
            session.source().schemaHistory().orElse(null),
            poller.retainedLogTime(),
            registry.formerTables(tables),
            router.renamedWithoutEntry(tables));
    UnaryOperator<List<AdminRequest>> progress = requests.progress();
    return base ->
        described
            .withOwner(base.epoch(), base.owner())
            .withRequests(progress.apply(base.requests()));
  }
}
