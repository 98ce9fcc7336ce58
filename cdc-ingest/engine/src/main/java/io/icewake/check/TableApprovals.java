package io.icewake.check;

import io.icewake.config.ColumnRule;
import io.icewake.config.Settings;
import io.icewake.config.TableRule;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.ColumnPolicy;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.HeldBackAdvice;
import io.icewake.rows.TableApproval;
import io.icewake.rows.TableRules;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.Approvals;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Lets in the tables that the {@link ColumnPolicy} approves: those that the first run found, those
 * that are mirrored already, and later ones that the settings admit. It holds back the others.
 */
public final class TableApprovals {
  private final Settings settings;
  private final Map<TableName, TableApproval> approvals = new LinkedHashMap<>();
  private final Map<TableName, TableCheckpoint> mirrored = new HashMap<>();
  private final Set<String> matchedRules;
  private final Set<TableName> published = new HashSet<>();
  private final boolean active;
  private boolean firstRun;

  public TableApprovals(Settings settings, PipelineState state) {
    this.settings = settings;
    active = ColumnPolicy.isActive(settings.tables());
    firstRun = state.position() == null && state.tables().isEmpty();
    matchedRules = new TreeSet<>(state.approvals().matchedRules());
    state.approvals().tables().forEach(approval -> approvals.put(approval.name(), approval));
    for (TableCheckpoint checkpoint : state.tables()) {
      if (checkpoint.isActive() || checkpoint.published() != null) {
        mirrored.put(checkpoint.source(), checkpoint);
        TableApproval known = approvals.get(checkpoint.source());
        approvals.put(
            checkpoint.source(),
            known == null
                ? new TableApproval(checkpoint.source(), "", true, null)
                : new TableApproval(known.name(), known.id(), true, known.columns()));
      }
    }
  }

  /** What the next start must know. */
  public Approvals stored() {
    return active
        ? new Approvals(List.copyOf(approvals.values()), List.copyOf(matchedRules))
        : Approvals.NONE;
  }

  public @Nullable TableApproval find(TableName table) {
    return active ? approvals.get(table) : null;
  }

  /**
   * Takes the decisions of a table's mirror, which has seen the renames that a schema poll cannot.
   *
   * @param streaming whether the table's own commits record its columns
   */
  public void decided(TableName name, DecidedTable latest, boolean streaming) {
    TableApproval known = find(name);
    if (known != null && known.approved() && known.id().equals(latest.table().id())) {
      published.add(name);
      approve(policy(name), known.id(), latest.decisions(), !streaming);
    }
  }

  /** Records what a schema poll found, and leaves out the tables that are held back. */
  public DiscoveredTables review(DiscoveredTables polled) {
    if (!active) {
      return polled;
    }
    Map<String, TableApproval> origins = new HashMap<>();
    approvals.values().forEach(approval -> origins.put(approval.id(), approval));
    Map<TableName, TableApproval> before = new HashMap<>(approvals);
    Map<String, TableName> owners = new HashMap<>();
    List<SourceTable> passed = new ArrayList<>();
    Map<TableName, Finding> leftOut = new LinkedHashMap<>(polled.leftOut());
    if (firstRun) {
      // The columns of a table that is left out are unknown, so it is a later one, unless it is
      // only busy.
      leftOut.entrySet().stream()
          .filter(entry -> entry.getValue().isPending())
          .map(Map.Entry::getKey)
          .forEach(name -> approvals.put(name, new TableApproval(name, "", true, null)));
    }
    for (SourceTable table : polled.tables()) {
      ColumnPolicy policy = policy(table.name());
      TableApproval known = before.get(table.name());
      ColumnDecisions columns = columns(table, known, origins.get(table.id()));
      owners.put(table.id(), table.name());
      if (firstRun || (known != null && known.approved()) || policy.admitsLaterTable()) {
        boolean awaitsCopy = known == null || known.columns() != null;
        approve(policy, table.id(), policy.decideAgain(columns), awaitsCopy);
        passed.add(table);
      } else {
        TableApproval held = new TableApproval(table.name(), table.id(), false, columns);
        approvals.put(table.name(), held);
        leftOut.put(table.name(), HeldBackAdvice.of(policy, held).orElseThrow());
      }
    }
    firstRun = false;
    forgetAbsent(owners, leftOut.keySet());
    List<Finding> findings = new ArrayList<>(polled.findings());
    settings.tables().forEach(rule -> checkMatches(rule, polled, findings));
    return new DiscoveredTables(passed, leftOut, findings, polled.estimatedRows());
  }

  /** The decisions that a table starts from. Its origin had its id, perhaps under another name. */
  private static ColumnDecisions columns(
      SourceTable table, @Nullable TableApproval known, @Nullable TableApproval origin) {
    ColumnDecisions own = known != null && known.approved() ? known.columns() : null;
    if (own != null && known != null && known.id().equals(table.id())) {
      return own;
    }
    ColumnDecisions columns =
        own == null ? ColumnDecisions.approving(table.shape()) : own.byName(table.shape());
    ColumnDecisions inherited = origin == null ? null : origin.columns();
    return inherited == null ? columns : columns.hidingAsIn(inherited);
  }

  /** Until its copy is published, only these columns tell a table from one that takes its name. */
  private void approve(
      ColumnPolicy policy, String id, ColumnDecisions columns, boolean awaitsCopy) {
    boolean worthStoring = awaitsCopy || policy.hasRules() || columns.hidesAny();
    approvals.put(
        policy.table(), new TableApproval(policy.table(), id, true, worthStoring ? columns : null));
  }

  /** An id passes to the name that has it now, so that each id has one approval. */
  private void forgetAbsent(Map<String, TableName> owners, Set<TableName> leftOut) {
    for (TableApproval approval : List.copyOf(approvals.values())) {
      TableName name = approval.name();
      TableName owner = owners.get(approval.id());
      if (name.equals(owner)) {
        continue;
      }
      boolean stays =
          leftOut.contains(name)
              || mirrored.containsKey(name)
              || published.contains(name)
              || (approval.approved() && !settings.source().includes(name.schema(), name.table()));
      if (!stays) {
        approvals.remove(name);
      } else if (owner != null) {
        approvals.put(name, new TableApproval(name, "", approval.approved(), approval.columns()));
      }
    }
  }

  /**
   * Refuses a misspelt rule for tables that are mirrored already; {@link TableChecks} does so for
   * the others. A rule whose column the source has since dropped or renamed may stay.
   */
  private void checkMatches(TableRule rule, DiscoveredTables polled, List<Finding> findings) {
    Predicate<TableName> matches = name -> rule.tables().matches(name.schema(), name.table());
    List<SourceTable> tables =
        polled.tables().stream().filter(table -> matches.test(table.name())).toList();
    for (String column : new TreeSet<>(rule.columns().keySet())) {
      String key = rule.tables().pattern() + ": " + column;
      if (column.equals(ColumnRule.OTHERS)
          || rule.columns().get(column) == ColumnRule.KEEP
          || matchedRules.contains(key)) {
        continue;
      }
      if (tables.stream().anyMatch(table -> hasOrHad(table, column))) {
        matchedRules.add(key);
      } else if (tables.stream().anyMatch(table -> mirrored.containsKey(table.name()))
          && polled.leftOut().keySet().stream().noneMatch(matches)) {
        String cause =
            "`columns` of %s names %s, which has never matched a column."
                .formatted(rule.tables(), column);
        findings.add(
            Finding.error(CheckErrorCode.TABLE_SETTING_UNMATCHED, cause, TableChecks.RESPELL));
      }
    }
  }

  private boolean hasOrHad(SourceTable table, String column) {
    TableCheckpoint checkpoint = mirrored.get(table.name());
    TableCheckpoint.Published commit = checkpoint == null ? null : checkpoint.published();
    TableApproval approval = approvals.get(table.name());
    ColumnDecisions decided = approval == null ? null : approval.columns();
    return TableChecks.has(table, column)
        || (decided != null
            && decided.columns().stream().anyMatch(other -> column.equals(other.entry())))
        || (commit != null && new TableRules(settings, table.name()).areFormat1(commit.rules()));
  }

  private ColumnPolicy policy(TableName table) {
    return new ColumnPolicy(settings.tables(), table);
  }
}
