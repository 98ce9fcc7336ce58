package io.icewake.cli;

import static io.icewake.app.AppErrorCode.JVM_UNSUPPORTED;
import static io.icewake.app.AppErrorCode.SHUTDOWN_TIMEOUT;

import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import java.io.PrintWriter;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.List;

/** Lets a command finish its work on SIGTERM or Ctrl-C, and exit with its own code. */
final class SignalHandler {
  /*
   * A shutdown hook would not do. It runs beside the libraries' own hooks, which close Iceberg's
   * thread pools and Hadoop's file systems under the last commit. sun.misc.Signal is the JDK's
   * supported way round that, but javac has a warning for it that cannot be turned off.
   */
  private static final List<String> SIGNALS = List.of("TERM", "INT", "HUP");
  private static final Duration GRACE_PERIOD = Duration.ofSeconds(80);

  private SignalHandler() {}

  /** From now on a signal calls this, and the process lives until the command has returned. */
  static void onSignal(Runnable stop) {
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> handlerType = Class.forName("sun.misc.SignalHandler");
      Runnable action = () -> finish(stop);
      MethodHandle run =
          MethodHandles.publicLookup()
              .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
              .bindTo(action);
      Object handler =
          MethodHandleProxies.asInterfaceInstance(
              handlerType, MethodHandles.dropArguments(run, 0, signal));
      for (String name : SIGNALS) {
        signal
            .getMethod("handle", signal, handlerType)
            .invoke(null, signal.getConstructor(String.class).newInstance(name), handler);
      }
    } catch (ReflectiveOperationException e) {
      throw new SetupException(
          JVM_UNSUPPORTED,
          "This JVM does not let icewake handle signals.",
          "Run it without -Xrs, and with the module jdk.unsupported.",
          e);
    }
  }

  /** Runs on a daemon thread, which goes with the JVM if the command ends in time. */
  private static void finish(Runnable stop) {
    stop.run();
    try {
      Thread.sleep(GRACE_PERIOD.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return;
    }
    String late = "Could not finish within %d s of the signal. Nothing that was committed is lost.";
    ExitCode.report(
        new OutageException(SHUTDOWN_TIMEOUT, late.formatted(GRACE_PERIOD.toSeconds()), ""),
        new PrintWriter(System.err, true, Charset.defaultCharset()));
    Runtime.getRuntime().halt(ExitCode.OUTAGE);
  }
}
