package io.icewake.pipeline;

import static java.util.Objects.requireNonNull;

import io.icewake.catalog.Catalogs;
import io.icewake.check.TableApprovals;
import io.icewake.check.TableChecks;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.ReplicatorHandle;
import io.icewake.replication.ReplicatorStatus;
import io.icewake.replication.TableReplicator;
import io.icewake.rows.TableApproval;
import io.icewake.rows.TableRules;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.Approvals;
import io.icewake.state.FormerTable;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides which tables the pipeline has, from the checkpoint, schema polls and {@code resync}. */
final class TableRegistry {
  private static final int OPENING_THREADS = 32;

  /** Where nothing waits for a network, more would only take the cores from the JIT compiler. */
  private static final int LOCAL_OPENING_THREADS = 3;

  private final PipelineSession session;
  private final TableRouter router;
  private final TableApprovals approvals;
  private final FormerTables former;
  private DiscoveredTables discovered = DiscoveredTables.NONE;

  /** What {@link #discovered} was reviewed from. */
  private DiscoveredTables reviewed = DiscoveredTables.NONE;

  private Set<TableName> reviewedMirrors = Set.of();

  /** What each table that follows the log was last told by {@link #admit}. */
  private final Map<TableName, Told> admitted = new HashMap<>();

  /** The same for {@link #reconcile}, which the table's own task notes. */
  private final Map<TableName, Told> reconciled = new ConcurrentHashMap<>();

  private record Told(TableProgress progress, SourceTable table, @Nullable TableApproval approval) {
    boolean repeats(@Nullable Told last) {
      return last != null
          && !progress.failing()
          && progress.equals(last.progress)
          && table.details().isSameReading(last.table.details())
          && Objects.equals(approval, last.approval);
    }
  }

  TableRegistry(PipelineSession session, TableRouter router, PipelineState state) {
    this.session = session;
    this.router = router;
    approvals = new TableApprovals(session.settings(), state);
    former = new FormerTables(session, state.formerTables());
  }

  /**
   * Takes up the tables of a checkpoint.
   *
   * @param log where the log goes on from the checkpoint; null if it does not, and all are copied
   */
  void restore(List<TableCheckpoint> checkpoints, @Nullable LogPosition log) {
    List<Runnable> resumptions = new ArrayList<>();
    for (TableCheckpoint stored : checkpoints) {
      TableName name = stored.source();
      if (session.settings().source().includes(name.schema(), name.table())
          && stored.identifier().equals(new TableRules(session.settings(), name).identifier())) {
        ReplicatorHandle table = router.table(name, stored);
        if (log != null && (stored.isActive() || stored.failing() != null)) {
          resumptions.add(() -> table.resume(stored, log));
        }
      } else {
        former.add(stored);
      }
    }
    former.forgetDropped();
    boolean local = Catalogs.isEmbedded(session.settings().target());
    session.workers().inParallel(resumptions, local ? LOCAL_OPENING_THREADS : OPENING_THREADS);
    for (ReplicatorHandle table : router.all()) {
      ReplicatorStatus status = table.status();
      router.listen(table, status.sourceId());
      if (status.isReplaying()) {
        String through = requireNonNull(status.checkpoint().published()).through();
        router.announce(table, session.source().position(requireNonNull(through)));
      }
    }
  }

  /** The tables that follow the log. */
  Map<TableName, TableProgress> following() {
    Map<TableName, TableProgress> following = new HashMap<>();
    for (ReplicatorHandle table : router.all()) {
      following.compute(table.name(), (name, none) -> TableProgress.of(table));
    }
    return following;
  }

  /**
   * Applies a schema poll to the tables that are not streaming, which need not wait for the log.
   *
   * @param first what each table does beforehand
   * @return the poll's tables, as reviewed against the settings
   */
  @SuppressWarnings("ReferenceEquality") // A source may give one object while nothing changes.
  DiscoveredTables admit(
      DiscoveredTables polled,
      Predicate<ReplicatorHandle> listeners,
      Consumer<TableReplicator> first) {
    List<ReplicatorStatus> statuses = router.statuses();
    Set<TableName> mirrored = new HashSet<>();
    statuses.forEach(one -> one.publishedCopy().ifPresent(copy -> mirrored.add(one.name())));
    noteDecisions(statuses);
    DiscoveredTables approved = approvals.review(polled);
    if (approved != reviewed || !mirrored.equals(reviewedMirrors)) {
      discovered = TableChecks.review(session.settings(), approved, mirrored);
      reviewed = approved;
      reviewedMirrors = mirrored;
    }
    DiscoveredTables found = discovered;
    Map<TableName, SourceTable> present = byName(found);
    present.keySet().forEach(name -> router.table(name, null));
    found.leftOut().keySet().forEach(name -> router.table(name, null));
    for (ReplicatorHandle handle : router.all().stream().filter(listeners).toList()) {
      SourceTable table = present.get(handle.name());
      TableApproval approval = approvals.find(handle.name());
      Finding leftOut = found.leftOut().get(handle.name());
      if (!isNews(handle, table, approval)) {
        continue;
      }
      long rows = found.estimatedRows().getOrDefault(handle.name(), 0L);
      Set<String> ancestors = table == null ? Set.of() : session.source().ancestors(table);
      listen(handle, table);
      handle.command(
          replicator -> {
            first.accept(replicator);
            replicator.events().addAncestors(ancestors);
            inherit(replicator, leftOut != null);
            replicator.discovered(table, approval, rows);
            admit(replicator, table, leftOut);
          });
    }
    return found;
  }

  /**
   * Applies a schema poll to the streaming tables, now that the log has caught up with it.
   *
   * @param before {@link #following} as the poll began; a table copied since is newer than it
   * @param barrier commits the changes so far, which a table keeps when it leaves
   */
  void reconcile(
      DiscoveredTables polled,
      Predicate<ReplicatorHandle> listeners,
      Map<TableName, TableProgress> before,
      Runnable barrier) {
    Map<TableName, SourceTable> present = byName(polled);
    List<Runnable> departures = new ArrayList<>();
    for (ReplicatorHandle handle : router.all().stream().filter(listeners).toList()) {
      TableProgress progress = before.get(handle.name());
      ReplicatorStatus status = handle.status();
      SourceTable table = present.get(handle.name());
      Finding leftOut = polled.leftOut().get(handle.name());
      if (progress == null
          || !status.publishedCopy().equals(Optional.of(progress.copy()))
          || status.phase() != Phase.STREAMING) {
        continue;
      }
      String copy = progress.copy();
      if (table != null && table.id().equals(status.sourceId())) {
        Told news = new Told(progress, table, null);
        if (!news.repeats(reconciled.get(handle.name()))) {
          handle.command(
              ifFollowing(
                  copy,
                  replicator -> {
                    replicator.reconcile(table);
                    reconciled.put(table.name(), news);
                  }));
        }
      } else {
        listen(handle, table);
        // One whose last commit fails leaves at a later poll.
        departures.add(
            () ->
                handle.command(ifFollowing(copy, replicator -> leave(replicator, table, leftOut))));
      }
    }
    if (!departures.isEmpty()) {
      barrier.run();
      departures.forEach(Runnable::run);
    }
  }

  /** Starts a new copy of each table that a request covers and that the source can give. */
  void resync(AdminRequest request) {
    for (SourceTable table : discovered.tables()) {
      if (request.covers(table.name())) {
        ReplicatorHandle handle = router.table(table.name(), null);
        listen(handle, table);
        handle.command(replicator -> replicator.copies().resync(table.id()));
      }
    }
  }

  /** The warnings of the last schema poll about each table. */
  Map<TableName, List<String>> tableWarnings() {
    Map<TableName, List<String>> warnings = new HashMap<>();
    for (Finding finding : discovered.findings()) {
      if (finding.table() != null && finding.severity() != Finding.Severity.OK) {
        warnings.computeIfAbsent(finding.table(), name -> new ArrayList<>()).add(finding.advice());
      }
    }
    return warnings;
  }

  List<String> pipelineWarnings(List<TableCheckpoint> tables) {
    Stream<String> findings =
        discovered.findings().stream()
            .filter(finding -> finding.table() == null && finding.severity() != Finding.Severity.OK)
            .map(Finding::advice);
    return Stream.concat(findings, former.warnings(tables).stream()).toList();
  }

  Approvals approvals(List<ReplicatorStatus> tables) {
    noteDecisions(tables);
    return approvals.stored();
  }

  List<FormerTable> formerTables(List<TableCheckpoint> tables) {
    former.forgetFollowed(tables);
    return former.all();
  }

  private void noteDecisions(List<ReplicatorStatus> tables) {
    for (ReplicatorStatus table : tables) {
      boolean streaming = table.phase() == Phase.STREAMING;
      table.decided().ifPresent(latest -> approvals.decided(table.name(), latest, streaming));
    }
  }

  private boolean isNews(
      ReplicatorHandle handle, @Nullable SourceTable table, @Nullable TableApproval approval) {
    TableProgress progress = TableProgress.of(handle);
    if (progress == null || table == null) {
      admitted.remove(handle.name());
      reconciled.remove(handle.name());
      return true;
    }
    Told news = new Told(progress, table, approval);
    return !news.repeats(admitted.put(handle.name(), news));
  }

  private void listen(ReplicatorHandle handle, @Nullable SourceTable table) {
    if (table != null) {
      router.listen(handle, table.id());
    }
  }

  private void inherit(TableReplicator table, boolean leftOut) {
    if (table.published().isEmpty()) {
      if (leftOut) {
        former.lookUp(table.name(), table.identifier());
      }
      former.asOf(table.name(), table.identifier()).ifPresent(table::inherit);
    }
  }

  private static void admit(
      TableReplicator replicator, @Nullable SourceTable table, @Nullable Finding leftOut) {
    if (replicator.phase() == Phase.STREAMING || (table != null && replicator.needsResync())) {
      return;
    }
    if (table == null) {
      leave(replicator, null, leftOut);
    } else if (replicator.phase() != Phase.COPYING || !table.id().equals(replicator.sourceId())) {
      replicator.copies().copyAgain(table.id(), null);
    }
  }

  private static void leave(
      TableReplicator replicator, @Nullable SourceTable successor, @Nullable Finding leftOut) {
    if (successor != null) {
      replicator.copies().copyAgain(successor.id(), "another table has taken its name");
    } else if (leftOut == null) {
      replicator.end();
    } else if (!replicator.needsResync()) {
      replicator.leaveOut(leftOut);
    }
  }

  private static Consumer<TableReplicator> ifFollowing(
      String copy, Consumer<TableReplicator> task) {
    return table -> {
      if (table.isFollowing() && table.published().orElseThrow().copy().equals(copy)) {
        task.accept(table);
      }
    };
  }

  private static Map<TableName, SourceTable> byName(DiscoveredTables found) {
    Map<TableName, SourceTable> tables = new LinkedHashMap<>();
    found.tables().forEach(table -> tables.put(table.name(), table));
    return tables;
  }
}
