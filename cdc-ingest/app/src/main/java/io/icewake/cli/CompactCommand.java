package io.icewake.cli;

import io.icewake.apply.Sessions;
import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.pipeline.Upkeep;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.state.PipelineState;
import io.icewake.state.Request;
import io.icewake.state.StateTable;
import io.icewake.state.TableState;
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
import java.util.concurrent.Callable;
import org.apache.iceberg.catalog.Catalog;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code icewake compact}. */
@Command(
    name = "compact",
    description = "Does now what maintenance would do later.",
    footer = "%nExample:%n  icewake compact public.orders")
@SuppressWarnings("NullAway.Init") // Set by picocli.
final class CompactCommand implements Callable<Integer> {
  @Mixin private ConfigOption config;

  @Parameters(paramLabel = "TABLE", description = "A source table, as schema.table (default: all).")
  private List<String> tables = List.of();

  @Override
  public Integer call() {
    Settings settings = config.read();
    Catalog catalog = Catalogs.open(settings.target());
    Errand errand = new Errand(settings, catalog);
    List<TableName> names = errand.resolve(tables);
    errand.perform(
        Request.Kind.COMPACT,
        names,
        () -> Optional.of(compactAlone(settings, catalog, errand.state(), names)));
    System.out.println(
        "Compacted "
            + (tables.isEmpty() ? "all tables" : Terminal.plain(String.join(", ", tables)))
            + ".");
    return ExitCode.DONE;
  }

  /**
   * Needs neither the source nor the lease: each commit is conditional on the table's head, and a
   * daemon that starts meanwhile takes such a commit for a late one of the last owner.
   */
  private static List<String> compactAlone(
      Settings settings, Catalog catalog, PipelineState state, List<TableName> names) {
    TableWriters writers = Sessions.writers(settings, catalog, state.epoch(), Clock.systemUTC());
    List<String> failures = new ArrayList<>();
    Map<UUID, Stamp> stamps = new HashMap<>();
    for (TableState table : state.tables()) {
      if (table.published() != null && (names.isEmpty() || names.contains(table.source()))) {
        try (TableWriter writer =
            writers.open(table.identifier(), new TableRules(settings, table.source()).options())) {
          writer.refresh();
          Upkeep.runToEnd(writer, settings, true);
          writer.stamp().ifPresent(stamp -> stamps.put(stamp.tableUuid(), stamp));
        } catch (TableStateException e) {
          failures.add(table.source() + " cannot be compacted: " + e.getMessage());
        }
      }
    }
    if (!stamps.isEmpty()) {
      new StateTable(catalog, settings.name())
          .update(
              now ->
                  now.epoch() != state.epoch()
                      ? now
                      : now.withTables(
                          now.tables().stream().map(table -> following(table, stamps)).toList()));
    }
    return failures;
  }

  /** The checkpoint's snapshots are shown to readers, and the one that it names will now expire. */
  private static TableState following(TableState table, Map<UUID, Stamp> stamps) {
    TableState.Published published = table.published();
    Stamp stamp = published == null ? null : stamps.get(published.uuid());
    return published != null && stamp != null && stamp.position().equals(published.position())
        ? table.withSnapshot(stamp.snapshotId())
        : table;
  }
}
