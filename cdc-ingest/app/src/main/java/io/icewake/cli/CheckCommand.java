package io.icewake.cli;

import static io.icewake.app.AppErrorCode.invalidArgument;

import io.icewake.check.CheckReport;
import io.icewake.check.SetupValidator;
import io.icewake.launch.PipelineFactory;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code icewake check}. */
@Command(
    name = "check",
    description = "Tests the settings, the source and the warehouse, and changes nothing.",
    footer = "%nExamples:%n  icewake check%n  icewake check --sql > setup.sql")
final class CheckCommand extends SettingsCommand {

  @Option(names = "--json", description = "Print the report as one line of JSON.")
  private boolean json;

  @Option(names = "--sql", description = "Print the script that an administrator must run.")
  private boolean sql;

  @Override
  public Integer call() {
    if (json && sql) {
      throw invalidArgument("Give --json or --sql, not both.", "The JSON has the statements too.");
    }
    CheckReport report = SetupValidator.run(config::read, PipelineFactory::source);
    if (json) {
      System.out.println(JsonLine.of(report));
    } else if (sql) {
      printScript(report);
    } else {
      CheckText.lines(report).forEach(System.out::println);
    }
    return switch (report.result()) {
      case OK, SKIPPED, WARNING -> ExitCode.DONE;
      case OUTAGE -> ExitCode.OUTAGE;
      case ERROR -> ExitCode.SETUP;
    };
  }

  private static void printScript(CheckReport report) {
    List<String> script = CheckText.script(report);
    // A statement must spell a name exactly, so it cannot be made safe as other text is.
    if (Terminal.isInteractive()
        && !script.stream().allMatch(line -> Terminal.escape(line).equals(line))) {
      throw invalidArgument(
          "A name in the script has control characters.",
          "Send it to a file: icewake check --sql > setup.sql");
    }
    script.forEach(System.out::println);
    if (report.result().compareTo(CheckReport.Result.OUTAGE) >= 0) {
      System.err.println("The check found errors. `icewake check` lists them.");
    }
  }
}
