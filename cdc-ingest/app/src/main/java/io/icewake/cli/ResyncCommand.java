package io.icewake.cli;

import static io.icewake.app.AppErrorCode.invalidArgument;

import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.state.AdminRequest;
import java.util.List;
import org.apache.iceberg.catalog.Catalog;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code icewake resync}. */
@Command(
    name = "resync",
    description = "Copies tables again. Readers see the old rows until each copy is complete.",
    footer = "%nExample:%n  icewake resync public.orders")
final class ResyncCommand extends SettingsCommand {

  @Parameters(paramLabel = "TABLE", description = "A source table, as schema.table.")
  private List<String> tables = List.of();

  @Option(names = "--all", description = "Every table. Also makes a lost slot anew.")
  private boolean all;

  @Override
  public Integer call() {
    if (all != tables.isEmpty()) {
      throw invalidArgument("Name the tables to copy again, or else give --all.", "");
    }
    Settings settings = config.read();
    Catalog catalog = Catalogs.open(settings.target());
    AdminRequestClient requests = new AdminRequestClient(settings, catalog);
    requests.performOrRun(AdminRequest.Kind.RESYNC, requests.resolve(tables));
    Terminal.println("Copied " + (all ? "all tables" : String.join(", ", tables)) + " again.");
    return ExitCode.DONE;
  }
}
