package io.icewake.it.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** A process, with its output in files. */
public final class Command implements AutoCloseable {
  /** Long enough for a busy machine. It bounds a hang, and measures nothing. */
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private final List<String> words;
  private final Path out;
  private final Path err;
  private final Process process;

  Command(ProcessBuilder builder, Path logs) {
    try {
      words = List.copyOf(builder.command());
      out = Files.createTempFile(logs, "command", ".out");
      err = Files.createTempFile(logs, "command", ".err");
      process = builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
      process.getOutputStream().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Waits for the end, and returns the exit code. */
  public int exitCode() {
    return exitCode(PATIENCE);
  }

  /** For a command that has far more to do than most. */
  public int exitCode(Duration patience) {
    try {
      if (!process.waitFor(patience.toSeconds(), TimeUnit.SECONDS)) {
        throw new AssertionError("Did not end: " + this);
      }
      return process.exitValue();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(e);
    }
  }

  /** Waits for the end, and fails unless it has this exit code. */
  public Command assertExit(int expected) {
    if (exitCode() != expected) {
      throw new AssertionError("Exited " + exitCode() + ", not " + expected + ": " + this);
    }
    return this;
  }

  /** Sends SIGTERM. */
  public Command terminate() {
    process.destroy();
    return this;
  }

  /** Sends SIGKILL, and waits for the end. */
  public void kill() {
    process.destroyForcibly().onExit().join();
  }

  /** Sends a signal such as STOP, CONT or INT. */
  public Command signal(String name) {
    new Command(new ProcessBuilder("bash", "-c", "kill -" + name + " " + pid()), out.getParent())
        .assertExit(0);
    return this;
  }

  /** Waits until the condition holds. Fails at once if the process has ended without it. */
  public void await(String what, BooleanSupplier condition) {
    awaitNothingLeft(() -> condition.getAsBoolean() ? "" : what);
  }

  public void awaitOutput(String text) {
    await("the output '" + text + "'", () -> output().contains(text));
  }

  public void awaitNothingLeft(Supplier<String> remaining) {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (true) {
      boolean hopeless = !isAlive() || System.nanoTime() > deadline;
      String left = remaining.get();
      if (left.isEmpty()) {
        return;
      } else if (hopeless) {
        throw new AssertionError("Waited in vain for " + left + "\n" + this);
      }
      process.onExit().completeOnTimeout(process, 200, TimeUnit.MILLISECONDS).join();
    }
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  /** The JVM's own id, since the launcher execs it. */
  public long pid() {
    return process.pid();
  }

  public String out() {
    return read(out);
  }

  public String err() {
    return read(err);
  }

  /** Standard output, then standard error. */
  public String output() {
    return out() + err();
  }

  @Override
  public void close() {
    kill();
  }

  @Override
  public String toString() {
    String output = output();
    return "%s (%s)\n%s"
        .formatted(
            String.join(" ", words),
            isAlive() ? "running" : "exit " + process.exitValue(),
            output.substring(Math.max(0, output.length() - 6000)));
  }

  private static String read(Path file) {
    try {
      return new String(Files.readAllBytes(file), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
