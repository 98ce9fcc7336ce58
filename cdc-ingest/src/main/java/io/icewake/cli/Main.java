package io.icewake.cli;

import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/** The {@code icewake} command. */
@Command(
    name = "icewake",
    description = "Keeps Apache Iceberg tables equal to the tables of a running database.",
    mixinStandardHelpOptions = true,
    scope = ScopeType.INHERIT,
    versionProvider = Main.Version.class,
    synopsisSubcommandLabel = "COMMAND",
    subcommands = {DemoCommand.class, RunCommand.class, ResyncCommand.class, CompactCommand.class})
public final class Main {
  private final Termination termination = new Termination();

  private Main() {}

  public static void main(String[] arguments) {
    Main main = new Main();
    CommandLine commands =
        new CommandLine(main)
            .setCaseInsensitiveEnumValuesAllowed(true)
            .setExpandAtFiles(false)
            .setExecutionExceptionHandler(
                (failure, command, parsed) -> ExitCode.report(failure, command.getErr()));
    int code;
    try {
      code = commands.execute(arguments);
    } catch (Error e) {
      code = ExitCode.report(e, commands.getErr());
    }
    commands.getOut().flush();
    main.termination.exit(code);
  }

  Termination termination() {
    return termination;
  }

  /** Reads the version from the jar. */
  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Main.class.getPackage().getImplementationVersion();
      return new String[] {"icewake " + Objects.requireNonNullElse(version, "(not packaged)")};
    }
  }
}
