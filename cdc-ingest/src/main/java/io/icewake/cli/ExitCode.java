package io.icewake.cli;

import io.icewake.failure.Failures;
import java.io.PrintWriter;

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
    Failures.Kind kind = failure instanceof Error ? Failures.Kind.BUG : Failures.kind(failure);
    if (kind == Failures.Kind.BUG) {
      err.println("This is a bug in icewake. Nothing that was committed is lost.");
      failure.printStackTrace(err);
    } else {
      Failures.describe(failure).lines().map(Terminal::plain).forEach(err::println);
    }
    err.flush();
    return switch (kind) {
      case SETUP -> SETUP;
      case OUTAGE -> OUTAGE;
      case BUG -> BUG;
    };
  }
}
