package io.icewake.pipeline;

import io.icewake.replication.CascadeCoordinator;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.TableReplicator;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.AdminRequest.Progress;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The owner's side of {@code resync} and {@code compact}. */
final class AdminRequestHandler {
  /** A command removes its request when it has read the outcome, unless it was interrupted. */
  private static final Duration KEEP_OUTCOME = Duration.ofDays(7);

  private final PipelineSession session;
  private final TableRouter router;
  private final MaintenanceScheduler maintenance;
  private final SchemaPoller poller;
  private final Map<String, AdminRequest> known = new LinkedHashMap<>();

  AdminRequestHandler(
      PipelineSession session,
      TableRouter router,
      MaintenanceScheduler maintenance,
      SchemaPoller poller) {
    this.session = session;
    this.router = router;
    this.maintenance = maintenance;
    this.poller = poller;
  }

  /** Takes note of the requests in the stored state. */
  void notice(PipelineState state) {
    known.keySet().retainAll(state.requests().stream().map(AdminRequest::id).toList());
    for (AdminRequest request : state.requests()) {
      // A copy under way is in the checkpoint, but an earlier owner's compaction died with it.
      boolean lost =
          request.kind() == AdminRequest.Kind.COMPACT && request.progress() == Progress.STARTED;
      known.putIfAbsent(request.id(), lost ? request.with(Progress.WAITING, List.of()) : request);
    }
  }

  /** Tells the restored tables which of their interrupted copies the user had asked for. */
  void resume(List<TableCheckpoint> lines) {
    Set<TableName> interrupted =
        lines.stream()
            .filter(line -> line.nextCopy() != null)
            .map(TableCheckpoint::source)
            .collect(Collectors.toSet());
    known.values().stream()
        .filter(request -> request.kind() == AdminRequest.Kind.RESYNC)
        .filter(request -> request.progress() == Progress.STARTED)
        .flatMap(this::covered)
        .filter(replicator -> interrupted.contains(replicator.name()))
        .forEach(replicator -> replicator.events().expectResync());
  }

  boolean anyOpen() {
    return known.values().stream().anyMatch(request -> request.progress() != Progress.DONE);
  }

  /**
   * Starts and ends requests. Call it between transactions.
   *
   * @param cut commits the changes so far
   * @return whether anything changed that should be stored
   */
  boolean advance(Runnable cut) {
    boolean changed = false;
    for (AdminRequest request : List.copyOf(known.values())) {
      AdminRequest next =
          switch (request.progress()) {
            case WAITING -> start(request, cut);
            case STARTED ->
                isUnderWay(request) ? request : request.with(Progress.DONE, failures(request));
            case DONE -> request;
          };
      known.put(next.id(), next);
      changed |= next.progress() != request.progress();
    }
    return changed;
  }

  /** The stored requests, brought up to date. */
  List<AdminRequest> merge(List<AdminRequest> stored) {
    Instant forget = session.clock().instant().minus(KEEP_OUTCOME);
    return stored.stream()
        .map(request -> known.getOrDefault(request.id(), request))
        .filter(request -> request.progress() != Progress.DONE || request.made().isAfter(forget))
        .toList();
  }

  private AdminRequest start(AdminRequest request, Runnable cut) {
    if (request.kind() == AdminRequest.Kind.COMPACT) {
      covered(request).forEach(maintenance::compact);
    } else if (request.settings().equals(TableRules.digest(session.settings()))) {
      cut.run();
      router.resync(request);
    } else {
      return request.with(
          Progress.DONE,
          List.of(
              "The running icewake has other table settings than this file. Stop it, and run `resync` again."));
    }
    return request.with(Progress.STARTED, List.of());
  }

  private boolean isUnderWay(AdminRequest request) {
    return covered(request)
        .anyMatch(
            request.kind() == AdminRequest.Kind.COMPACT
                ? maintenance::isCompacting
                : replicator -> CascadeCoordinator.awaitsCopy(replicator) || !poller.hasCaughtUp());
  }

  private List<String> failures(AdminRequest request) {
    List<String> failures = new ArrayList<>();
    for (TableName name : request.tables()) {
      if (covered(request).noneMatch(replicator -> replicator.name().equals(name))) {
        failures.add(name + " is not a table of this pipeline. `icewake status` lists them.");
      }
    }
    for (TableReplicator replicator : covered(request).toList()) {
      boolean named = !request.tables().isEmpty();
      boolean copied =
          request.kind() == AdminRequest.Kind.RESYNC && CascadeCoordinator.outrun(replicator);
      if (replicator.isStalled()
          || replicator.phase() == Phase.SUSPENDED
          || (named && replicator.phase() != Phase.STREAMING && !copied)) {
        failures.add(replicator.checkpoint(List.of()).summary());
      } else if (request.kind() == AdminRequest.Kind.COMPACT) {
        maintenance.lastFailure(replicator).ifPresent(failures::add);
      }
    }
    return failures;
  }

  private Stream<TableReplicator> covered(AdminRequest request) {
    return router.all().stream().filter(replicator -> request.covers(replicator.name()));
  }
}
