package io.icewake.cli;

import io.icewake.catalog.JarFolder;
import io.icewake.config.SettingsException;
import io.icewake.failure.Failures;
import io.icewake.failure.SetupException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Instant;
import java.util.List;

/** What the process tells its caller. */
public final class ExitCode {
  public static final int DONE = 0;
  public static final int DIFFERENT = 1;
  public static final int SETUP = 2;
  public static final int OUTAGE = 3;
  public static final int BUG = 4;

  private ExitCode() {}

  /** Says what went wrong, with a stack trace only if it is icewake's own fault. */
  static int report(Throwable failure, PrintWriter err) {
    if (failure instanceof NoClassDefFoundError missing
        && missing.getCause() instanceof ClassNotFoundException) {
      return report(JarFolder.missing(missing), err);
    }
    Failures.Kind kind = failure instanceof Error ? Failures.Kind.BUG : Failures.kind(failure);
    boolean bug = kind == Failures.Kind.BUG;
    List<String> lines =
        bug ? trace(failure) : lines(failure).stream().map(Terminal::plain).toList();
    if (LogFormat.chosen() == LogFormat.JSON) {
      err.println(LogFormat.json(Instant.now(), "ERROR", String.join("\n", lines)));
    } else {
      lines.forEach(err::println);
    }
    err.flush();
    return switch (kind) {
      case SETUP -> SETUP;
      case OUTAGE -> OUTAGE;
      case BUG -> BUG;
    };
  }

  private static List<String> lines(Throwable failure) {
    if (failure instanceof SetupException setup) {
      return setup.lines();
    }
    return failure instanceof SettingsException settings
        ? settings.faults()
        : List.of(Failures.describe(failure));
  }

  private static List<String> trace(Throwable bug) {
    StringWriter text = new StringWriter();
    PrintWriter out = new PrintWriter(text);
    out.println("This is a bug in icewake. Nothing that was committed is lost.");
    bug.printStackTrace(out);
    return text.toString().lines().toList();
  }
}
