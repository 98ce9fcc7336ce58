package io.icewake.cli;

import io.icewake.apply.WriterSettings;
import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.maintenance.MaintenanceScheduler;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableRenames;
import io.icewake.writer.DamagedFileException;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableStateException;
import io.icewake.writer.TableWriter;
import io.icewake.writer.table.TableWriters;
import java.time.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.iceberg.catalog.Catalog;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code icewake compact}. */
@Command(
    name = "compact",
    description = "Does now what maintenance would do later.",
    footer = "%nExample:%n  icewake compact public.orders")
final class CompactCommand extends SettingsCommand {

  @Parameters(paramLabel = "TABLE", description = "A source table, as schema.table (default: all).")
  private List<String> tables = List.of();

  @Override
  public Integer call() {
    Settings settings = config.read();
    Catalog catalog = Catalogs.open(settings.target());
    AdminRequestClient requests = new AdminRequestClient(settings, catalog);
    List<TableName> names = requests.resolve(tables);
    requests.perform(
        AdminRequest.Kind.COMPACT,
        names,
        () -> Optional.of(compactAlone(settings, catalog, requests.state(), names)));
    Terminal.println(
        "Compacted " + (tables.isEmpty() ? "all tables" : String.join(", ", tables)) + ".");
    return ExitCode.DONE;
  }

  /**
   * Needs neither the source nor the lease: each commit is conditional on the table's head, and a
   * daemon that starts meanwhile takes such a commit for a late one of the last owner.
   */
  private static List<String> compactAlone(
      Settings settings, Catalog catalog, PipelineState state, List<TableName> names) {
    TableWriters writers =
        WriterSettings.writers(settings, catalog, state.epoch(), Clock.systemUTC());
    Settings current = TableRenames.settings(settings, state);
    List<String> failures = new ArrayList<>();
    Map<UUID, Stamp> stamps = new HashMap<>();
    for (TableCheckpoint table : state.tables()) {
      if (table.published() != null && (names.isEmpty() || names.contains(table.source()))) {
        try (TableWriter writer =
            writers.open(table.identifier(), new TableRules(current, table.source()).options())) {
          writer.refresh();
          MaintenanceScheduler.runToEnd(writer, settings, true);
          writer.stamp().ifPresent(stamp -> stamps.put(stamp.tableUuid(), stamp));
        } catch (TableStateException | DamagedFileException e) {
          failures.add(table.source() + " cannot be compacted: " + e.getMessage());
        }
      }
    }
    Catalogs.flush(catalog);
    if (!stamps.isEmpty()) {
      new StateTable(catalog, settings.name())
          .update(now -> now.epoch() == state.epoch() ? following(now, stamps) : now);
    }
    return failures;
  }

  /** Points the checkpoint, which readers see, at the compacted snapshot: the old one expires. */
  private static PipelineState following(PipelineState state, Map<UUID, Stamp> stamps) {
    List<TableCheckpoint> tables = new ArrayList<>();
    for (TableCheckpoint table : state.tables()) {
      TableCheckpoint.Published published = table.published();
      Stamp stamp = published == null ? null : stamps.get(published.uuid());
      if (published != null && stamp != null && stamp.position().equals(published.position())) {
        published = published.withSnapshot(stamp.snapshotId());
      }
      tables.add(table.with(published, table.warnings()));
    }
    return state.withTables(tables);
  }
}
