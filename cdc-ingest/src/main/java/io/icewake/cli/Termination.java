package io.icewake.cli;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Lets a command finish its work on SIGTERM or Ctrl-C, and exit with its own code. */
final class Termination {
  private static final Duration PATIENCE = Duration.ofSeconds(80);

  private final CompletableFuture<Integer> code = new CompletableFuture<>();

  /** From now on a signal calls this, and the process lives until the command has returned. */
  void onSignal(Runnable stop) {
    Runtime.getRuntime().addShutdownHook(new Thread(() -> finish(stop), "icewake-termination"));
  }

  void exit(int exitCode) {
    code.complete(exitCode);
    System.exit(exitCode);
  }

  private void finish(Runnable stop) {
    stop.run();
    int exitCode =
        code.completeOnTimeout(ExitCode.OUTAGE, PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
    // Otherwise the JVM reports the signal, though the command ended as it was asked to.
    Runtime.getRuntime().halt(exitCode);
  }
}
