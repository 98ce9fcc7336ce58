package io.icewake.cli;

import static io.icewake.app.AppErrorCode.invalidArgument;

import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.launch.PipelineFactory;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.TableRenames;
import io.icewake.verify.TableReport;
import io.icewake.verify.Verifier;
import io.icewake.verify.VerifyOutcome;
import io.icewake.verify.VerifyReport;
import java.time.Duration;
import java.util.List;
import org.apache.iceberg.catalog.Catalog;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code icewake verify}. */
@Command(
    name = "verify",
    description = "Compares source and mirror by value, and prints the keys that differ.",
    footer = {
      "%nExits with 0 if they are equal, 1 if they differ, and 3 if it could not tell.",
      "%nExample:%n  icewake verify public.orders"
    })
final class VerifyCommand extends SettingsCommand {
  private static final int MOST_KEYS = 10_000;

  @Parameters(paramLabel = "TABLE", description = "A source table, as schema.table (default: all).")
  private List<String> tables = List.of();

  @Option(names = "--json", description = "Print the report as one line of JSON.")
  private boolean json;

  @Option(
      names = "--repair",
      description = "Write the rows that differ, and compare those tables again.")
  private boolean repair;

  @Option(
      names = "--keys",
      paramLabel = "N",
      description = "The most keys to print for a table (default: ${DEFAULT-VALUE}).")
  private int keys = Verifier.Limits.LISTED_KEYS;

  @Option(
      names = "--wait",
      paramLabel = "SECONDS",
      description =
          "How long to wait for the source's open transactions (default: ${DEFAULT-VALUE}).")
  private int waitSeconds = Verifier.Limits.WAIT_SECONDS;

  @Override
  public Integer call() {
    if (keys < 0 || keys > MOST_KEYS) {
      throw invalidArgument("--keys must be from 0 to " + MOST_KEYS + ".", "");
    }
    if (waitSeconds < 1) {
      throw invalidArgument("--wait must be at least 1.", "");
    }
    VerifyReport report = verifyAndRepair(config.read());
    if (json) {
      System.out.println(JsonLine.of(report));
    } else {
      report.lines().forEach(Terminal::println);
    }
    return switch (report.outcome()) {
      case EQUAL -> ExitCode.DONE;
      case DIFFERENT -> ExitCode.DIFFERENT;
      case NOT_COMPARED, SKIPPED -> ExitCode.OUTAGE;
    };
  }

  private VerifyReport verifyAndRepair(Settings written) {
    Catalog catalog = Catalogs.openExisting(written.target()).orElseThrow(Verifier::neverRan);
    try {
      AdminRequestClient requests = new AdminRequestClient(written, catalog);
      Settings settings = TableRenames.settings(written, requests.state());
      VerifyReport found = verify(settings, catalog, tables);
      List<String> different =
          found.tables().stream()
              .filter(table -> table.outcome() == VerifyOutcome.DIFFERENT)
              .map(TableReport::table)
              .toList();
      if (!repair || different.isEmpty()) {
        return found;
      }
      requests.performOrRun(AdminRequest.Kind.REPAIR, requests.resolve(different));
      return found.afterRepair(verify(settings, catalog, different));
    } finally {
      Catalogs.close(catalog);
    }
  }

  private VerifyReport verify(Settings settings, Catalog catalog, List<String> names) {
    try (Source source = PipelineFactory.source(settings)) {
      Verifier verifier =
          new Verifier(
              settings,
              catalog,
              source,
              Verifier.Limits.of(settings, keys, Duration.ofSeconds(waitSeconds)));
      List<TableName> known = verifier.tables();
      return verifier.verify(
          names.stream().map(name -> TableArguments.resolve(name, known)).toList());
    }
  }
}
