package io.icewake.pipeline;

import io.icewake.check.TableApprovals;
import io.icewake.check.TableChecks;
import io.icewake.mirror.Cascades;
import io.icewake.mirror.EventRoute;
import io.icewake.mirror.Mirror;
import io.icewake.mirror.Session;
import io.icewake.rows.TableRules;
import io.icewake.source.Finding;
import io.icewake.source.Inventory;
import io.icewake.source.LogEvent;
import io.icewake.source.Position;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.Approvals;
import io.icewake.state.FormerTable;
import io.icewake.state.PipelineState;
import io.icewake.state.Request;
import io.icewake.state.TableGroup;
import io.icewake.state.TableState;
import io.icewake.state.TableState.Phase;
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
final class Roster implements AutoCloseable {
  private static final int OPENING_THREADS = 8;

  private final Session session;
  private final Groups groups;
  private final TableApprovals approvals;
  private final FormerTables former;
  private final Map<TableName, Mirror> mirrors = new LinkedHashMap<>();

  /** A list, because a renamed table has two mirrors until the log reaches the rename. */
  private final Map<String, List<Mirror>> routes = new HashMap<>();

  private final Cascades cascades = new Cascades(mirrors.values());
  private final List<EventRoute> awaitingCommit = new ArrayList<>();
  private Inventory inventory = new Inventory(List.of(), Map.of(), List.of(), Map.of());

  Roster(Session session, PipelineState state) {
    this.session = session;
    groups = new Groups(session.clock(), state.groups());
    approvals = new TableApprovals(session.settings(), state);
    former = new FormerTables(session, state.formerTables());
  }

  /**
   * Takes up the tables of a checkpoint.
   *
   * @param log where the log goes on from the checkpoint; null if it does not, and all are copied
   */
  void restore(List<TableState> lines, @Nullable Position log) {
    List<Runnable> resumptions = new ArrayList<>();
    for (TableState line : lines) {
      TableName name = line.source();
      TableRules rules = new TableRules(session.settings(), name);
      if (session.settings().source().includes(name.schema(), name.table())
          && line.identifier().equals(rules.identifier())) {
        Mirror mirror = new Mirror(session, rules, line);
        mirrors.put(name, mirror);
        if (log != null && (line.isActive() || line.failing() != null)) {
          resumptions.add(() -> mirror.resume(line, log));
        }
      } else {
        former.add(line);
      }
    }
    former.forgetDropped();
    session.workers().inParallel(resumptions, OPENING_THREADS);
    mirrors.values().stream()
        .map(Mirror::events)
        .filter(EventRoute::isAhead)
        .forEach(awaitingCommit::add);
  }

  Collection<Mirror> all() {
    return mirrors.values();
  }

  Cascades cascades() {
    return cascades;
  }

  void route(LogEvent.TableEvent event) {
    List<Mirror> targets =
        event.tableId().equals(SchemaChangeEvent.EVERY_TABLE)
            ? List.copyOf(all())
            : routes.getOrDefault(event.tableId(), List.of());
    for (int i = 0; i < targets.size(); i++) {
      deliver(targets.get(i), event);
    }
    cascades.route(event, this::deliver);
  }

  private void deliver(Mirror mirror, LogEvent.TableEvent event) {
    LogEvent cause = event instanceof LogEvent.ParentEvent parent ? parent.event() : event;
    if (!(cause instanceof SchemaChangeEvent)) {
      groups.changed(mirror.name());
    }
    if (mirror.events().accept(event)) {
      awaitingCommit.add(mirror.events());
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
    for (Mirror mirror : all()) {
      if (mirror.isFollowing()) {
        copies.put(mirror.name(), mirror.publishedCopy().orElseThrow());
      }
    }
    return copies;
  }

  /** Applies a survey to the tables that are not streaming, which need not wait for the log. */
  void admit(Inventory surveyed) {
    Set<TableName> mirrored = new HashSet<>();
    all().forEach(mirror -> mirror.publishedCopy().ifPresent(copy -> mirrored.add(mirror.name())));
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
                    name, new Mirror(session, new TableRules(session.settings(), name), null)));
    for (Mirror mirror : List.copyOf(all())) {
      SourceTable table = present.get(mirror.name());
      if (mirror.publishedCopy().isEmpty()) {
        if (inventory.leftOut().containsKey(mirror.name())) {
          former.lookUp(mirror.name(), mirror.identifier());
        }
        former.asOf(mirror.name(), mirror.identifier()).ifPresent(mirror::inherit);
      }
      mirror.events().approve(approvals.find(mirror.name()), table);
      mirror.surveyed(table, inventory.estimatedRows().getOrDefault(mirror.name(), 0L));
      if (mirror.phase() == Phase.STREAMING || (table != null && mirror.needsResync())) {
        continue;
      }
      if (table == null) {
        retire(mirror, inventory);
      } else if (mirror.phase() != Phase.COPYING
          || !table.id().equals(mirror.events().sourceId())) {
        mirror.copyAgain(table.id(), null);
      }
    }
    reroute();
  }

  /** The last survey, as reviewed against the settings. */
  Inventory inventory() {
    return inventory;
  }

  /**
   * Applies a survey to the streaming tables, now that the log has caught up with it.
   *
   * @param before {@link #streaming} as the survey began; a table copied since is newer than it
   * @param cut commits the changes so far, which a table keeps when it leaves
   */
  void reconcile(Inventory surveyed, Map<TableName, String> before, Runnable cut) {
    Map<TableName, SourceTable> present = byName(surveyed);
    Map<TableName, String> now = streaming();
    List<Mirror> leaving = new ArrayList<>();
    for (Mirror mirror : all()) {
      String copy = now.get(mirror.name());
      if (copy != null && copy.equals(before.get(mirror.name()))) {
        SourceTable table = present.get(mirror.name());
        if (table != null && table.id().equals(mirror.events().sourceId())) {
          mirror.reconcile(table);
        } else {
          leaving.add(mirror);
        }
      }
    }
    if (leaving.isEmpty()) {
      return;
    }
    cut.run();
    // One whose last commit has failed leaves at a later survey.
    leaving.removeIf(mirror -> mirror.phase() == Phase.STREAMING && !mirror.isFollowing());
    for (Mirror mirror : leaving) {
      SourceTable table = present.get(mirror.name());
      if (table == null) {
        retire(mirror, surveyed);
      } else if (!mirror.needsResync()) {
        mirror.copyAgain(table.id(), "another table has taken its name");
      }
    }
    reroute();
  }

  /** Starts a new copy of each table that a request covers and that the source can give. */
  void resync(Request request) {
    if (request.resyncsAll()) {
      groups.forget();
    }
    for (SourceTable table : inventory.tables()) {
      Mirror mirror = mirrors.get(table.name());
      if (mirror != null && request.covers(table.name())) {
        mirror.events().expectResync();
        Cascades.expectCopy(mirror);
        mirror.copyAgain(table.id(), null);
      }
    }
    reroute();
  }

  List<TableState> lines(Function<Mirror, Optional<String>> moreWarnings) {
    Map<TableName, List<String>> warnings = new HashMap<>();
    for (Finding finding : inventory.findings()) {
      if (finding.table() != null && finding.severity() != Finding.Severity.OK) {
        warnings.computeIfAbsent(finding.table(), name -> new ArrayList<>()).add(finding.advice());
      }
    }
    for (Mirror mirror : all()) {
      moreWarnings
          .apply(mirror)
          .ifPresent(
              warning ->
                  warnings.computeIfAbsent(mirror.name(), name -> new ArrayList<>()).add(warning));
    }
    return all().stream()
        .map(mirror -> mirror.line(warnings.getOrDefault(mirror.name(), List.of())))
        .toList();
  }

  List<TableGroup> groups() {
    return groups.of(
        all().stream()
            .filter(mirror -> mirror.phase() != Phase.ENDED && mirror.phase() != Phase.LEFT_OUT)
            .map(Mirror::name)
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
    all().forEach(Mirror::close);
  }

  private void noteDecisions() {
    for (Mirror mirror : all()) {
      mirror
          .decided()
          .ifPresent(
              latest ->
                  approvals.decided(mirror.name(), latest, mirror.phase() == Phase.STREAMING));
    }
  }

  private void retire(Mirror mirror, Inventory surveyed) {
    Finding finding = surveyed.leftOut().get(mirror.name());
    if (finding != null) {
      if (!mirror.needsResync()) {
        mirror.leaveOut(finding);
      }
    } else if (mirror.publishedCopy().isPresent()) {
      mirror.end();
    } else {
      mirror.close();
      mirrors.remove(mirror.name());
    }
  }

  private void reroute() {
    cascades.reroute();
    routes.clear();
    all()
        .forEach(
            mirror ->
                routes
                    .computeIfAbsent(mirror.events().sourceId(), id -> new ArrayList<>())
                    .add(mirror));
  }

  private static Map<TableName, SourceTable> byName(Inventory inventory) {
    Map<TableName, SourceTable> tables = new LinkedHashMap<>();
    inventory.tables().forEach(table -> tables.put(table.name(), table));
    return tables;
  }
}
