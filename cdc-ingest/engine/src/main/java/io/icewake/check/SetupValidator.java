package io.icewake.check;

import static io.icewake.writer.WriterErrorCode.RESYNC_REQUIRED;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.catalog.Catalogs;
import io.icewake.check.CheckReport.Item;
import io.icewake.check.CheckReport.Result;
import io.icewake.check.CheckReport.Stage;
import io.icewake.config.Settings;
import io.icewake.config.SettingsException;
import io.icewake.failure.Failures;
import io.icewake.failure.LogGapException;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.ColumnTracker;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.HeldBackAdvice;
import io.icewake.rows.HeldBackException;
import io.icewake.rows.TableApproval;
import io.icewake.rows.TableRules;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.state.PipelineOwner;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableRenames;
import io.icewake.text.Units;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Catalog;
import org.jspecify.annotations.Nullable;

/** Every check, in stages. A stage that fails stops only those that need what it finds. */
public final class SetupValidator {
  private static final List<Item> SKIPPED =
      List.of(new Item(Result.SKIPPED, "", null, "Not checked without the source.", "", List.of()));

  private final Function<Settings, Source> sources;
  private Settings settings;
  private Source source;
  private Optional<Catalog> catalog = Optional.empty();
  private PipelineState state = PipelineState.EMPTY;
  private Optional<DiscoveredTables> inspected = Optional.empty();
  private Optional<DiscoveredTables> reviewed = Optional.empty();

  private SetupValidator(Settings settings, Source source, Function<Settings, Source> sources) {
    this.sources = sources;
    this.settings = settings;
    this.source = source;
  }

  /** Reads the settings, and checks all that they name. */
  public static CheckReport run(Supplier<Settings> file, Function<Settings, Source> sources) {
    Settings settings;
    Source source;
    try {
      settings = file.get();
      source = sources.apply(settings);
    } catch (SettingsException | SetupException e) {
      List<Item> faults =
          Failures.problems(e, UnaryOperator.identity()).stream()
              .map(fault -> Item.of(Result.ERROR, fault, ""))
              .toList();
      return CheckReport.of(List.of(Stage.of("settings", faults)), null);
    }
    SetupValidator validator = new SetupValidator(settings, source, sources);
    try {
      return validator.stages();
    } finally {
      validator.source.close();
      validator.catalog.ifPresent(Catalogs::close);
    }
  }

  private CheckReport stages() {
    Item valid = Item.ok("The settings of the pipeline %s are valid.".formatted(settings.name()));
    // The catalog goes first, since what the source must offer depends on the state.
    Stage catalogStage = stage("catalog", this::catalog);
    Stage sourceStage = stage("source", this::source);
    Stage tables = stage("tables", () -> inspected.map(this::tables).orElse(SKIPPED));
    Optional<RequestEstimate> requests =
        reviewed.map(
            found -> RequestEstimate.of(settings.commit().interval(), found.tables().size()));
    Stage store = stage("store", () -> store(requests));
    Stage memory = stage("memory", () -> reviewed.map(this::memory).orElse(SKIPPED));
    Stage file = Stage.of("settings", List.of(valid));
    return CheckReport.of(
        List.of(file, sourceStage, tables, catalogStage, store, memory), requests.orElse(null));
  }

  private List<Item> store(Optional<RequestEstimate> requests) {
    List<Item> items = new ArrayList<>(List.of(Item.of(StoreChecks.run(settings, catalog))));
    requests.ifPresent(estimate -> items.add(Item.ok(estimate.describe())));
    return items;
  }

  private List<Item> memory(DiscoveredTables discovered) {
    return List.of(Item.of(IndexSizeCheck.check(settings, discovered)));
  }

  private List<Item> catalog() {
    Optional<Catalog> opened = Catalogs.openExisting(settings.target());
    if (opened.isEmpty()) {
      return List.of(Item.ok("The catalog does not exist yet; the first run makes it."));
    }
    try {
      state = new StateTable(opened.get(), settings.name()).read();
    } catch (RuntimeException e) {
      Catalogs.close(opened.get());
      throw e;
    }
    catalog = opened;
    Settings current = TableRenames.settings(settings, state);
    if (!current.equals(settings)) {
      source.close();
      settings = current;
      source = sources.apply(current);
    }
    return List.of(
        Item.ok(
            state.position() == null
                ? "The catalog answers. This pipeline has not run yet."
                : "The catalog answers, and has this pipeline's checkpoint."));
  }

  private List<Item> source() {
    DiscoveredTables discovered = source.inspect();
    inspected = Optional.of(discovered);
    List<Item> items = new ArrayList<>();
    items.add(Item.ok("Connected to " + settings.source().location() + "."));
    discovered.findings().stream()
        .filter(finding -> finding.table() == null)
        .forEach(finding -> items.add(Item.of(finding)));

    // A live daemon shows that the log goes on, and keeps moving the checkpoint.
    if (state.position() != null
        && !hasDaemon()
        && items.stream().noneMatch(item -> item.result() == Result.ERROR)) {
      try {
        Optional.ofNullable(state.sourceMemory()).ifPresent(source::restoreSchemaHistory);
        items.add(log());
      } catch (SetupException e) {
        items.add(Item.of(Result.ERROR, Failures.problem(e), ""));
      }
    }
    return items;
  }

  private Item log() {
    List<LogPosition> positions = state.resumePositions(source::position);
    try {
      source.checkLog(positions.get(0));
      return Item.ok("The log continues from the checkpoint.");
    } catch (LogGapException e) {
      source.checkLog(Collections.max(positions));
      return Item.of(
          Finding.warning(
              StandardErrorCode.SOURCE_LOG_GAP,
              "The source no longer has the log that was held for a failing table.",
              "The next run copies that table again, and marks the gap if it keeps its past."));
    }
  }

  private boolean hasDaemon() {
    Clock clock = Clock.systemUTC();
    PipelineOwner owner = state.owner();
    return owner != null
        && owner.trouble() == null
        && owner.mayBeLive(PipelineOwner.thisProcess(clock), clock.instant());
  }

  private List<Item> tables(DiscoveredTables discovered) {
    TableApprovals approvals = new TableApprovals(settings, state);
    DiscoveredTables eligible = StartupChecks.review(settings, approvals.review(discovered), state);
    reviewed = Optional.of(eligible);
    List<Finding> findings = new ArrayList<>(StartupChecks.ofReviewed(settings, eligible, state));
    findings.removeIf(
        finding -> finding.table() == null && discovered.findings().contains(finding));
    int usable = 0;
    for (SourceTable table : eligible.tables()) {
      Optional<Finding> fault =
          state
              .table(table.name())
              .flatMap(SetupValidator::suspension)
              .or(() -> TargetChecks.encryption(settings, table))
              .or(() -> checkColumns(table, approvals.find(table.name()), findings))
              .map(finding -> StartupChecks.downgradedOnceRunning(finding, state));
      fault.ifPresent(findings::add);
      usable += fault.isEmpty() ? 1 : 0;
    }
    findings.addAll(MetadataSizeCheck.check(settings));
    int included = eligible.tables().size() + eligible.leftOut().size();
    Item summary =
        included == 0
            ? Item.of(
                Finding.warning(
                    CheckErrorCode.TABLE_SETTING_UNMATCHED,
                    "No table is included.",
                    "Check source.include, source.exclude and the database that source names."))
            : Item.ok(
                "%d of %s can be mirrored."
                    .formatted(usable, Units.count(included, "included table")));
    return Stream.concat(Stream.of(summary), findings.stream().distinct().map(Item::of)).toList();
  }

  private static Optional<Finding> suspension(TableCheckpoint table) {
    boolean failing = table.failing() != null && table.phase() == TableCheckpoint.Phase.SUSPENDED;
    if (!table.needsResync() && !failing) {
      return Optional.empty();
    }
    // State from an earlier release has no code.
    String usual = failing ? StandardErrorCode.TABLE_UNREADABLE.name() : RESYNC_REQUIRED.name();
    String code = table.problem() == null ? usual : table.problem().code();
    Problem problem = new Problem(code, table.summary(), "");
    return Optional.of(Finding.of(Finding.Severity.WARNING, problem).on(table.source()));
  }

  /** Adds what is held back to the findings, and returns what keeps the whole table out. */
  private Optional<Finding> checkColumns(
      SourceTable table, @Nullable TableApproval approval, List<Finding> findings) {
    try {
      TableRules rules = new TableRules(settings, table.name());
      ColumnDecisions columns = new ColumnTracker(source, rules).first(approval, table);
      if (!columns.heldBack().isEmpty()) {
        findings.add(HeldBackAdvice.columns(rules.policy(), columns.heldBack()));
      }
      TargetChecks.TableLoader loader =
          (name, owner) -> catalog.map(found -> TargetChecks.load(found, name, owner, settings));
      return TargetChecks.run(settings, loader, new DecidedTable(table, columns), findings::add);
    } catch (HeldBackException e) {
      return Optional.of(e.finding());
    }
  }

  private Stage stage(String name, Supplier<List<Item>> checks) {
    try {
      return Stage.of(name, checks.get());
    } catch (RuntimeException e) {
      Problem cause = CatalogSecrets.problem(e, settings.target());
      String reach = "Check its address in the settings, and that this machine can reach it.";
      return switch (Failures.kind(e)) {
        case SETUP -> Stage.of(name, List.of(Item.of(Result.ERROR, cause, "")));
        case OUTAGE -> Stage.of(name, List.of(Item.of(Result.OUTAGE, cause, reach)));
        case BUG -> throw e;
      };
    }
  }
}
