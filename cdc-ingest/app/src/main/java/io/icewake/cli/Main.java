package io.icewake.cli;

import io.icewake.failure.SetupException;
import java.io.PrintWriter;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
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
    footer =
        "%nExample:%n  icewake init postgresql://cdc@db:5432/shop%n  icewake check%n  icewake run",
    synopsisSubcommandLabel = "COMMAND",
    subcommands = {
      DemoCommand.class,
      InitCommand.class,
      CheckCommand.class,
      RunCommand.class,
      StatusCommand.class,
      ReaderConfigCommand.class,
      ServeCommand.class,
      VerifyCommand.class,
      ChangesCommand.class,
      ConsumersCommand.class,
      ResyncCommand.class,
      CompactCommand.class,
      TeardownCommand.class
    })
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    // Libraries format numbers and change case by the default locale, in file names and SQL too.
    Locale.setDefault(Locale.ROOT);
    CommandLine commands = commands();
    int code;
    try {
      LogFormat.requireKnown();
      code = commands.execute(arguments);
    } catch (SetupException | Error e) {
      code = ExitCode.report(e, commands.getErr());
    }
    commands.getOut().flush();
    System.exit(code);
  }

  static CommandLine commands() {
    return new CommandLine(new Main())
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setExpandAtFiles(false)
        .setParameterExceptionHandler(Main::refuse)
        .setExecutionExceptionHandler((failure, command, parsed) -> report(failure, command));
  }

  private static int report(Throwable failure, CommandLine command) {
    return command.getMixins().get("config") instanceof ConfigOption config
        ? ExitCode.report(failure, command.getErr(), config::mask)
        : ExitCode.report(failure, command.getErr());
  }

  /** Picocli's own message quotes the arguments, and a misplaced URL may hold a password. */
  private static int refuse(CommandLine.ParameterException error, String[] arguments) {
    CommandLine command = error.getCommandLine();
    PrintWriter err = command.getErr();
    String message = String.valueOf(error.getMessage());
    // An unquoted URL may have been split anywhere, so no argument is safe to show.
    boolean secret =
        Stream.of(arguments).anyMatch(word -> word.matches("(?is).*(://|@|password).*"));
    if (arguments.length > 0) {
      err.println(secret ? "The arguments do not fit this usage." : Terminal.escape(message));
    }
    if (secret || !CommandLine.UnmatchedArgumentException.printSuggestions(error, err)) {
      command.usage(err);
    }
    err.flush();
    return ExitCode.SETUP;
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
