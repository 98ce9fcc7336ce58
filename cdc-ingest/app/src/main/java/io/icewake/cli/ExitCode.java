package io.icewake.cli;

import io.icewake.catalog.MissingClasses;
import io.icewake.failure.Failures;
import io.icewake.failure.Problem;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Instant;
import java.util.List;
import java.util.function.UnaryOperator;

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
    return report(failure, err, UnaryOperator.identity());
  }

  /** The same, with a mask for the secrets of the settings. */
  static int report(Throwable failure, PrintWriter err, UnaryOperator<String> mask) {
    if (failure instanceof NoClassDefFoundError missing
        && missing.getCause() instanceof ClassNotFoundException) {
      return report(MissingClasses.missing(missing), err);
    }
    Failures.Kind kind = failure instanceof Error ? Failures.Kind.BUG : Failures.kind(failure);
    boolean bug = kind == Failures.Kind.BUG;
    List<Problem> problems = Failures.problems(failure, mask);
    List<String> lines =
        bug
            ? trace(failure, mask)
            : problems.stream().map(Problem::message).map(Terminal::escape).toList();
    if (LogFormat.chosen() == LogFormat.JSON) {
      err.println(
          LogFormat.json(Instant.now(), "ERROR", problems.get(0).code(), String.join("\n", lines)));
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

  private static List<String> trace(Throwable bug, UnaryOperator<String> mask) {
    StringWriter text = new StringWriter();
    PrintWriter out = new PrintWriter(text);
    out.println("This is a bug in icewake. Nothing that was committed is lost.");
    bug.printStackTrace(out);
    return mask.apply(text.toString()).lines().toList();
  }
}
