package io.icewake.cli;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import io.icewake.config.SourceReader;
import io.icewake.demo.Demo;
import java.io.IOException;
import java.sql.SQLException;
import java.util.concurrent.Callable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code icewake demo}. */
@Command(
    name = "demo",
    description = "Mirrors a small shop from a throwaway PostgreSQL, and checks the result.",
    footer = "%nExamples:%n  icewake demo --keep%n  icewake demo --reader debezium")
@SuppressWarnings("NullAway.Init") // Set by picocli.
final class DemoCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(names = "--keep", description = "Keep running until Ctrl-C, so that you can query it.")
  private boolean keep;

  @Option(
      names = "--reader",
      paramLabel = "READER",
      description = "What reads the log: native (default), or debezium for its embedded engine.")
  private SourceReader reader = SourceReader.NATIVE;

  @Override
  public Integer call() throws IOException, SQLException {
    // The demo's own figures stand in for the line that each commit logs.
    if (LoggerFactory.getLogger("io.icewake") instanceof Logger log) {
      log.setLevel(Level.toLevel(System.getenv("ICEWAKE_LOG"), Level.WARN));
    }
    Demo demo = new Demo(spec.commandLine().getOut(), reader, keep);
    SignalHandler.onSignal(demo::stop);
    return demo.run() ? ExitCode.DONE : ExitCode.DIFFERENT;
  }
}
