package io.icewake.pipeline;

import io.icewake.mirror.Cascades;
import io.icewake.mirror.Mirror;
import io.icewake.mirror.Session;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.state.PipelineState;
import io.icewake.state.Request;
import io.icewake.state.Request.Progress;
import io.icewake.state.TableState;
import io.icewake.state.TableState.Phase;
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
final class Requests {
  /** A command removes its request when it has read the outcome, unless it was interrupted. */
  private static final Duration KEEP_OUTCOME = Duration.ofDays(7);

  private final Session session;
  private final Roster roster;
  private final Upkeep upkeep;
  private final Surveyor surveyor;
  private final Map<String, Request> known = new LinkedHashMap<>();

  Requests(Session session, Roster roster, Upkeep upkeep, Surveyor surveyor) {
    this.session = session;
    this.roster = roster;
    this.upkeep = upkeep;
    this.surveyor = surveyor;
  }

  /** Takes note of the requests in the stored state. */
  void notice(PipelineState state) {
    known.keySet().retainAll(state.requests().stream().map(Request::id).toList());
    for (Request request : state.requests()) {
      // A copy under way is in the checkpoint, but an earlier owner's compaction died with it.
      boolean lost =
          request.kind() == Request.Kind.COMPACT && request.progress() == Progress.STARTED;
      known.putIfAbsent(request.id(), lost ? request.with(Progress.WAITING, List.of()) : request);
    }
  }

  /** Tells the restored tables which of their interrupted copies the user had asked for. */
  void resume(List<TableState> lines) {
    Set<TableName> interrupted =
        lines.stream()
            .filter(line -> line.nextCopy() != null)
            .map(TableState::source)
            .collect(Collectors.toSet());
    known.values().stream()
        .filter(request -> request.kind() == Request.Kind.RESYNC)
        .filter(request -> request.progress() == Progress.STARTED)
        .flatMap(this::covered)
        .filter(mirror -> interrupted.contains(mirror.name()))
        .forEach(mirror -> mirror.events().expectResync());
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
    for (Request request : List.copyOf(known.values())) {
      Request next =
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
  List<Request> merge(List<Request> stored) {
    Instant forget = session.clock().instant().minus(KEEP_OUTCOME);
    return stored.stream()
        .map(request -> known.getOrDefault(request.id(), request))
        .filter(request -> request.progress() != Progress.DONE || request.made().isAfter(forget))
        .toList();
  }

  private Request start(Request request, Runnable cut) {
    if (request.kind() == Request.Kind.COMPACT) {
      covered(request).forEach(upkeep::compact);
    } else if (request.settings().equals(TableRules.digest(session.settings()))) {
      cut.run();
      roster.resync(request);
    } else {
      return request.with(
          Progress.DONE,
          List.of(
              "The running icewake has other table settings than this file. Stop it, and run `resync` again."));
    }
    return request.with(Progress.STARTED, List.of());
  }

  private boolean isUnderWay(Request request) {
    return covered(request)
        .anyMatch(
            request.kind() == Request.Kind.COMPACT
                ? upkeep::isCompacting
                : mirror -> Cascades.awaitsCopy(mirror) || !surveyor.hasCaughtUp());
  }

  private List<String> failures(Request request) {
    List<String> failures = new ArrayList<>();
    for (TableName name : request.tables()) {
      if (covered(request).noneMatch(mirror -> mirror.name().equals(name))) {
        failures.add(name + " is not a table of this pipeline. `icewake status` lists them.");
      }
    }
    for (Mirror mirror : covered(request).toList()) {
      boolean named = !request.tables().isEmpty();
      boolean copied = request.kind() == Request.Kind.RESYNC && Cascades.outrun(mirror);
      if (mirror.isStalled()
          || mirror.phase() == Phase.SUSPENDED
          || (named && mirror.phase() != Phase.STREAMING && !copied)) {
        failures.add(mirror.line(List.of()).summary());
      } else if (request.kind() == Request.Kind.COMPACT) {
        upkeep.lastFailure(mirror).ifPresent(failures::add);
      }
    }
    return failures;
  }

  private Stream<Mirror> covered(Request request) {
    return roster.all().stream().filter(mirror -> request.covers(mirror.name()));
  }
}
