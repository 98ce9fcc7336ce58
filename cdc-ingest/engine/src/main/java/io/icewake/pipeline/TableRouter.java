package io.icewake.pipeline;

import io.icewake.check.TableApprovals;
import io.icewake.check.TableChecks;
import io.icewake.replication.CascadeCoordinator;
import io.icewake.replication.EventRoute;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.TableReplicator;
import io.icewake.rows.TableRules;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.Approvals;
import io.icewake.state.FormerTable;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.state.TableGroup;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The pipeline's tables: which there are, and which of them each event goes to. */
final class TableRouter implements AutoCloseable {
  private static final int OPENING_THREADS = 8;

  private final PipelineSession session;
  private final TransactionGroups groups;
  private final TableApprovals approvals;
  private final FormerTables former;
  private final Map<TableName, TableReplicator> mirrors = new LinkedHashMap<>();

  /** A list, because a renamed table has two mirrors until the log reaches the rename. */
  private final Map<String, List<TableReplicator>> routes = new HashMap<>();

  private final CascadeCoordinator cascades = new CascadeCoordinator(mirrors.values());
  private final List<EventRoute> awaitingCommit = new ArrayList<>();
  private DiscoveredTables inventory =
      new DiscoveredTables(List.of(), Map.of(), List.of(), Map.of());

  TableRouter(PipelineSession session, PipelineState state) {
    this.session = session;
    groups = new TransactionGroups(session.clock(), state.groups());
    approvals = new TableApprovals(session.settings(), state);
    former = new FormerTables(session, state.formerTables());
  }

  /**
   * Takes up the tables of a checkpoint.
   *
   * @param log where the log goes on from the checkpoint; null if it does not, and all are copied
   */
  void restore(List<TableCheckpoint> lines, @Nullable LogPosition log) {
    List<Runnable> resumptions = new ArrayList<>();
    for (TableCheckpoint line : lines) {
      TableName name = line.source();
      TableRules rules = new TableRules(session.settings(), name);
      if (session.settings().source().includes(name.schema(), name.table())
          && line.identifier().equals(rules.identifier())) {
        TableReplicator replicator = new TableReplicator(session, rules, line);
        mirrors.put(name, replicator);
        if (log != null && (line.isActive() || line.failing() != null)) {
          resumptions.add(() -> replicator.resume(line, log));
        }
      } else {
        former.add(line);
      }
    }
    former.forgetDropped();
    session.workers().inParallel(resumptions, OPENING_THREADS);
    mirrors.values().stream()
        .map(TableReplicator::events)
        .filter(EventRoute::isAhead)
        .forEach(awaitingCommit::add);
  }

  Collection<TableReplicator> all() {
    return mirrors.values();
  }

  CascadeCoordinator cascades() {
    return cascades;
  }

  void route(LogEvent.TableEvent event) {
    List<TableReplicator> targets =
        event.tableId().equals(SchemaChangeEvent.EVERY_TABLE)
            ? List.copyOf(all())
            : routes.getOrDefault(event.tableId(), List.of());
    for (int i = 0; i < targets.size(); i++) {
      deliver(targets.get(i), event);
    }
    cascades.route(event, this::deliver);
  }

  private void deliver(TableReplicator replicator, LogEvent.TableEvent event) {
    LogEvent cause = event instanceof LogEvent.ParentEvent parent ? parent.event() : event;
    if (!(cause instanceof SchemaChangeEvent)) {
      groups.changed(replicator.name());
    }
    if (replicator.events().accept(event)) {
      awaitingCommit.add(replicator.events());
    }
  }

  void endTransaction(LogEvent.Commit commit) {
    groups.endTransaction();
    if (!awaitingCommit.isEmpty()) {
      awaitingCommit.forEach(table -> table.endTransaction(commit));
      awaitingCommit.removeIf(table -> !table.isAhead());
    }
  }

  /** The streaming tables, each with the copy that it descends from. */
  Map<TableName, String> streaming() {
    Map<TableName, String> copies = new HashMap<>();
    for (TableReplicator replicator : all()) {
      if (replicator.isFollowing()) {
        copies.put(replicator.name(), replicator.publishedCopy().orElseThrow());
      }
    }
    return copies;
  }

  /** Applies a survey to the tables that are not streaming, which need not wait for the log. */
  void admit(DiscoveredTables surveyed) {
    Set<TableName> mirrored = new HashSet<>();
    all()
        .forEach(
            replicator ->
                replicator.publishedCopy().ifPresent(copy -> mirrored.add(replicator.name())));
    noteDecisions();
    inventory = TableChecks.review(session.settings(), approvals.review(surveyed), mirrored);
    Map<TableName, SourceTable> present = byName(inventory);
    present.forEach(
        (name, table) -> cascades.addAncestors(name, session.source().ancestors(table)));
    Stream.concat(present.keySet().stream(), inventory.leftOut().keySet().stream())
        .filter(name -> !mirrors.containsKey(name))
        .forEach(
            name ->
                mirrors.put(
                    name,
                    new TableReplicator(session, new TableRules(session.settings(), name), null)));
    for (TableReplicator replicator : List.copyOf(all())) {
      SourceTable table = present.get(replicator.name());
      if (replicator.publishedCopy().isEmpty()) {
        if (inventory.leftOut().containsKey(replicator.name())) {
          former.lookUp(replicator.name(), replicator.identifier());
        }
        former.asOf(replicator.name(), replicator.identifier()).ifPresent(replicator::inherit);
      }
      replicator.events().approve(approvals.find(replicator.name()), table);
      replicator.discovered(table, inventory.estimatedRows().getOrDefault(replicator.name(), 0L));
      if (replicator.phase() == Phase.STREAMING || (table != null && replicator.needsResync())) {
        continue;
      }
      if (table == null) {
        retire(replicator, inventory);
      } else if (replicator.phase() != Phase.COPYING
          || !table.id().equals(replicator.events().sourceId())) {
        replicator.copyAgain(table.id(), null);
      }
    }
    reroute();
  }

  /** The last survey, as reviewed against the settings. */
  DiscoveredTables inventory() {
    return inventory;
  }

  /**
   * Applies a survey to the streaming tables, now that the log has caught up with it.
   *
   * @param before {@link #streaming} as the survey began; a table copied since is newer than it
   * @param cut commits the changes so far, which a table keeps when it leaves
   */
  void reconcile(DiscoveredTables surveyed, Map<TableName, String> before, Runnable cut) {
    Map<TableName, SourceTable> present = byName(surveyed);
    Map<TableName, String> now = streaming();
    List<TableReplicator> leaving = new ArrayList<>();
    for (TableReplicator replicator : all()) {
      String copy = now.get(replicator.name());
      if (copy != null && copy.equals(before.get(replicator.name()))) {
        SourceTable table = present.get(replicator.name());
        if (table != null && table.id().equals(replicator.events().sourceId())) {
          replicator.reconcile(table);
        } else {
          leaving.add(replicator);
        }
      }
    }
    if (leaving.isEmpty()) {
      return;
    }
    cut.run();
    // One whose last commit has failed leaves at a later survey.
    leaving.removeIf(
        replicator -> replicator.phase() == Phase.STREAMING && !replicator.isFollowing());
    for (TableReplicator replicator : leaving) {
      SourceTable table = present.get(replicator.name());
      if (table == null) {
        retire(replicator, surveyed);
      } else if (!replicator.needsResync()) {
        replicator.copyAgain(table.id(), "another table has taken its name");
      }
    }
    reroute();
  }

  /** Starts a new copy of each table that a request covers and that the source can give. */
  void resync(AdminRequest request) {
    if (request.resyncsAll()) {
      groups.forget();
    }
    for (SourceTable table : inventory.tables()) {
      TableReplicator replicator = mirrors.get(table.name());
      if (replicator != null && request.covers(table.name())) {
        replicator.events().expectResync();
        CascadeCoordinator.expectCopy(replicator);
        replicator.copyAgain(table.id(), null);
      }
    }
    reroute();
  }

  List<TableCheckpoint> lines(Function<TableReplicator, Optional<String>> moreWarnings) {
    Map<TableName, List<String>> warnings = new HashMap<>();
    for (Finding finding : inventory.findings()) {
      if (finding.table() != null && finding.severity() != Finding.Severity.OK) {
        warnings.computeIfAbsent(finding.table(), name -> new ArrayList<>()).add(finding.advice());
      }
    }
    for (TableReplicator replicator : all()) {
      moreWarnings
          .apply(replicator)
          .ifPresent(
              warning ->
                  warnings
                      .computeIfAbsent(replicator.name(), name -> new ArrayList<>())
                      .add(warning));
    }
    return all().stream()
        .map(
            replicator ->
                replicator.checkpoint(warnings.getOrDefault(replicator.name(), List.of())))
        .toList();
  }

  List<TableGroup> groups() {
    return groups.of(
        all().stream()
            .filter(
                replicator ->
                    replicator.phase() != Phase.ENDED && replicator.phase() != Phase.LEFT_OUT)
            .map(TableReplicator::name)
            .toList());
  }

  Approvals approvals() {
    noteDecisions();
    return approvals.stored();
  }

  List<FormerTable> formerTables() {
    former.forgetFollowed(all());
    return former.all();
  }

  List<String> warnings() {
    Stream<String> findings =
        inventory.findings().stream()
            .filter(finding -> finding.table() == null && finding.severity() != Finding.Severity.OK)
            .map(Finding::advice);
    return Stream.concat(findings, former.warnings(all()).stream()).toList();
  }

  @Override
  public void close() {
    all().forEach(TableReplicator::close);
  }

  private void noteDecisions() {
    for (TableReplicator replicator : all()) {
      replicator
          .decided()
          .ifPresent(
              latest ->
                  approvals.decided(
                      replicator.name(), latest, replicator.phase() == Phase.STREAMING));
    }
  }

  private void retire(TableReplicator replicator, DiscoveredTables surveyed) {
    Finding finding = surveyed.leftOut().get(replicator.name());
    if (finding != null) {
      if (!replicator.needsResync()) {
        replicator.leaveOut(finding);
      }
    } else if (replicator.publishedCopy().isPresent()) {
      replicator.end();
    } else {
      replicator.close();
      mirrors.remove(replicator.name());
    }
  }

  private void reroute() {
    cascades.reroute();
    routes.clear();
    all()
        .forEach(
            replicator ->
                routes
                    .computeIfAbsent(replicator.events().sourceId(), id -> new ArrayList<>())
                    .add(replicator));
  }

  private static Map<TableName, SourceTable> byName(DiscoveredTables inventory) {
    Map<TableName, SourceTable> tables = new LinkedHashMap<>();
    inventory.tables().forEach(table -> tables.put(table.name(), table));
    return tables;
  }
}
