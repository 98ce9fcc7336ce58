package io.icewake.pipeline;

import io.icewake.apply.Inbox;
import io.icewake.audit.AuditScheduler;
import io.icewake.concurrent.Workers;
import io.icewake.maintenance.MaintenanceScheduler;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.ReplicatorHandle;
import io.icewake.replication.ReplicatorStatus;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.AdminRequest.Kind;
import io.icewake.state.AdminRequest.Progress;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** The owner's side of {@code resync}, {@code compact} and {@code verify --repair}. */
final class AdminRequestHandler {
  /** A command removes its request when it has read the outcome, unless it was interrupted. */
  private static final Duration KEEP_OUTCOME = Duration.ofDays(7);

  private final PipelineSession session;
  private final TableRouter router;
  private final MaintenanceScheduler maintenance;
  private final SchemaPoller poller;
  private final AuditScheduler audit;
  private final Map<String, AdminRequest> known = new LinkedHashMap<>();

  /**
   * Requests to resync whose tables have yet to begin their copies. They stay waiting until then,
   * since a restart takes a started request's copies from the checkpoint.
   */
  private final Map<String, CompletableFuture<?>> starting = new HashMap<>();

  AdminRequestHandler(
      PipelineSession session,
      TableRouter router,
      MaintenanceScheduler maintenance,
      SchemaPoller poller,
      AuditScheduler audit) {
    this.audit = audit;
    this.session = session;
    this.router = router;
    this.maintenance = maintenance;
    this.poller = poller;
  }

  /** Takes note of the requests in the stored state. */
  void read(PipelineState state) {
    known.keySet().retainAll(state.requests().stream().map(AdminRequest::id).toList());
    starting.keySet().retainAll(known.keySet());
    for (AdminRequest request : state.requests()) {
      // A copy under way is in the checkpoint, but an earlier owner's other work died with it.
      boolean lost = request.kind() != Kind.RESYNC && request.progress() == Progress.STARTED;
      known.putIfAbsent(request.id(), lost ? request.with(Progress.WAITING, List.of()) : request);
    }
  }

  /** Tells the restored tables which of their interrupted copies the user had asked for. */
  void resume(List<TableCheckpoint> tables) {
    Set<TableName> interrupted =
        tables.stream()
            .filter(table -> table.nextCopy() != null)
            .map(TableCheckpoint::source)
            .collect(Collectors.toSet());
    known.values().stream()
        .filter(request -> request.kind() == Kind.RESYNC && request.progress() == Progress.STARTED)
        .flatMap(request -> covered(request).stream())
        .filter(table -> interrupted.contains(table.name()))
        .forEach(table -> table.command(replicator -> replicator.copies().expectResync()));
  }

  boolean anyOpen() {
    return known.values().stream().anyMatch(request -> request.progress() != Progress.DONE);
  }

  /**
   * Starts and ends requests. Call it between transactions.
   *
   * @param resync commands a request's tables to begin their copies
   * @return whether anything changed that should be stored
   */
  boolean advance(Consumer<AdminRequest> resync) {
    boolean changed = false;
    for (AdminRequest request : List.copyOf(known.values())) {
      AdminRequest next =
          switch (request.progress()) {
            case WAITING -> start(request, resync);
            case STARTED ->
                isUnderWay(request) ? request : request.with(Progress.DONE, failures(request));
            case DONE -> request;
          };
      known.put(next.id(), next);
      changed |= next.progress() != request.progress();
    }
    return changed;
  }

  /** Brings stored requests up to the present, on any thread. */
  UnaryOperator<List<AdminRequest>> progress() {
    Instant forget = session.clock().instant().minus(KEEP_OUTCOME);
    Map<String, AdminRequest> present = Map.copyOf(known);
    return stored ->
        stored.stream()
            .map(request -> present.getOrDefault(request.id(), request))
            .filter(
                request -> request.progress() != Progress.DONE || request.made().isAfter(forget))
            .toList();
  }

  private AdminRequest start(AdminRequest request, Consumer<AdminRequest> resync) {
    if (request.kind() == Kind.COMPACT) {
      covered(request).forEach(maintenance::compact);
    } else if (!request.settings().equals(TableRules.digest(session.settings()))) {
      return request.with(
          Progress.DONE,
          List.of(
              "The running icewake has other table settings than this file. Stop it, and run the command again."));
    } else if (request.kind() == Kind.REPAIR) {
      covered(request).forEach(audit::repair);
    } else {
      CompletableFuture<?> begun =
          starting.computeIfAbsent(
              request.id(),
              id -> {
                resync.accept(request);
                return Inbox.allDone(
                    covered(request).stream().map(ReplicatorHandle::inbox).toList());
              });
      if (!Workers.hasSucceeded(begun)) {
        return request;
      }
    }
    return request.with(Progress.STARTED, List.of());
  }

  private boolean isUnderWay(AdminRequest request) {
    List<ReplicatorHandle> tables = covered(request);
    return request.kind() == Kind.COMPACT
        ? tables.stream().anyMatch(maintenance::isCompacting)
        : tables.stream().anyMatch(audit::isRepairing)
            || (!tables.isEmpty() && !poller.hasCaughtUp(tables));
  }

  private List<String> failures(AdminRequest request) {
    List<ReplicatorHandle> tables =
        covered(request).stream().filter(table -> table.status().isListed()).toList();
    List<String> failures = new ArrayList<>();
    for (TableName name : request.tables()) {
      if (tables.stream().noneMatch(table -> table.name().equals(name))) {
        failures.add(name + " is not a table of this pipeline. `icewake status` lists them.");
      }
    }
    for (ReplicatorHandle table : tables) {
      ReplicatorStatus status = table.status();
      boolean named = !request.tables().isEmpty();
      boolean copied = request.kind() == Kind.RESYNC && status.isOutrun();
      if (status.isStalled()
          || status.phase() == Phase.SUSPENDED
          || (named && status.phase() != Phase.STREAMING && !copied)) {
        failures.add(status.checkpoint().summary());
      } else if (request.kind() == Kind.COMPACT) {
        maintenance.lastFailure(table).ifPresent(failures::add);
      }
    }
    return failures;
  }

  private List<ReplicatorHandle> covered(AdminRequest request) {
    return router.all().stream().filter(table -> request.covers(table.name())).toList();
  }
}
