package io.icewake.check;

import io.icewake.config.Settings;
import io.icewake.failure.SetupException;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.TableApproval;
import io.icewake.rows.TableRules;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.Finding.Severity;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.catalog.Catalog;

/** The checks that a pipeline passes before it changes anything. */
public final class StartupChecks {
  private StartupChecks() {}

  /**
   * Checks the source and the settings against each other and against a pipeline's state.
   *
   * @param inspected from {@link Source#inspect}
   */
  public static List<Finding> findings(
      Settings settings, Catalog catalog, DiscoveredTables inspected, PipelineState state) {
    DiscoveredTables inventory =
        review(settings, new TableApprovals(settings, state).review(inspected), state);
    List<Finding> findings = new ArrayList<>(ofReviewed(settings, inventory, state));
    // Later, such a fault suspends only its table, which says the same.
    if (state.position() == null) {
      inventory
          .tables()
          .forEach(table -> TargetChecks.run(settings, catalog, table).ifPresent(findings::add));
    }
    findings.add(IndexSizeCheck.check(settings, inventory));
    return findings;
  }

  /** Checks the settings against the tables that the column policy lets in. */
  static DiscoveredTables review(
      Settings settings, DiscoveredTables approved, PipelineState state) {
    return TableChecks.review(settings, approved, mirrored(settings, state));
  }

  /** Once a pipeline runs, one table's trouble must not keep the others from starting. */
  static Finding downgradedOnceRunning(Finding finding, PipelineState state) {
    return state.position() != null && finding.severity() == Severity.ERROR
        ? new Finding(
            Severity.WARNING, finding.table(), finding.message(), finding.fix(), finding.sql())
        : finding;
  }

  static List<Finding> ofReviewed(
      Settings settings, DiscoveredTables inventory, PipelineState state) {
    List<Finding> findings = new ArrayList<>(inventory.findings());
    inventory
        .leftOut()
        .values()
        .forEach(finding -> findings.add(downgradedOnceRunning(finding, state)));
    for (SourceTable table : inventory.tables()) {
      state
          .table(table.name())
          .filter(line -> hasNewRules(settings, state, line, table) && !awaitsCopy(state, line))
          .ifPresent(line -> findings.add(newRules(line.source())));
    }
    return findings;
  }

  /** Throws if any finding is an error, naming all that are. */
  public static void require(List<Finding> findings) {
    List<String> errors =
        findings.stream()
            .filter(finding -> finding.severity() == Severity.ERROR)
            .map(Finding::advice)
            .distinct()
            .toList();
    if (!errors.isEmpty()) {
      throw new SetupException(errors);
    }
  }

  private static Set<TableName> mirrored(Settings settings, PipelineState state) {
    return state.tables().stream()
        .filter(line -> line.published() != null)
        .map(TableCheckpoint::source)
        .filter(name -> settings.source().includes(name.schema(), name.table()))
        .collect(Collectors.toSet());
  }

  private static boolean hasNewRules(
      Settings settings, PipelineState state, TableCheckpoint line, SourceTable table) {
    ColumnDecisions stored =
        state
            .approvals()
            .find(table.name())
            .map(TableApproval::columns)
            .orElseGet(() -> ColumnDecisions.approving(table.shape()));
    TableRules rules = new TableRules(settings, line.source());
    return line.published() != null
        && line.identifier().equals(rules.identifier())
        && rules.outdate(line.published().rules(), stored);
  }

  private static boolean awaitsCopy(PipelineState state, TableCheckpoint line) {
    return line.needsResync()
        || state.requests().stream()
            .anyMatch(
                request ->
                    request.kind() == AdminRequest.Kind.RESYNC
                        && request.progress() != AdminRequest.Progress.DONE
                        && request.covers(line.source()));
  }

  private static Finding newRules(TableName table) {
    return new Finding(
        Severity.ERROR,
        table,
        "The `key`, `mode` or `columns` of %s, or the hash secret, changed since it was copied."
            .formatted(table),
        "Undo the change, or run `icewake resync %s` to copy it again.".formatted(table),
        List.of());
  }
}
