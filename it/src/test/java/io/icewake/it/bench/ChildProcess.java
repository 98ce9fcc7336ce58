package io.icewake.it.bench;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A contender's process, with the time and its CPU time at each line that it prints. */
final class ChildProcess implements AutoCloseable {
  /** It bounds a hang, and measures nothing. */
  private static final Duration PATIENCE = Duration.ofMinutes(5);

  private static final int POLL_MILLIS = 20;

  record Mark(long nanos, long cpuNanos, String line) {}

  private final Process process;
  private final long started;
  private final BlockingQueue<Mark> lines = new LinkedBlockingQueue<>();
  private final StringBuffer output = new StringBuffer();
  private final Thread listener = new Thread(this::listen, "output");

  ChildProcess(ProcessBuilder builder) throws IOException {
    IdleWait.await();
    started = System.nanoTime();
    process = builder.redirectErrorStream(true).start();
    listener.setDaemon(true);
    listener.start();
  }

  /** Waits for the next line that holds this text. */
  Mark awaitLine(String text) throws Exception {
    Mark[] found = new Mark[1];
    await(
        "the output '" + text + "'",
        () -> {
          do {
            found[0] = lines.poll();
          } while (found[0] != null && !found[0].line.contains(text));
          return found[0] != null;
        });
    return found[0];
  }

  Mark await(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (true) {
      boolean hopeless = !listener.isAlive() || System.nanoTime() > deadline;
      if (condition.call()) {
        return mark("");
      } else if (hopeless) {
        throw new AssertionError(
            "Waited in vain for "
                + what
                + "\n"
                + output.substring(Math.max(0, output.length() - 6000)));
      }
      Thread.sleep(POLL_MILLIS);
    }
  }

  /** What this process has done between two marks. */
  Run between(Mark from, Mark to, long items) throws IOException {
    return new Run(
        items,
        (to.nanos - from.nanos) / 1e9,
        (to.cpuNanos - from.cpuNanos) / 1e9,
        peakMegabytes(),
        secondsTo(from));
  }

  double secondsTo(Mark mark) {
    return (mark.nanos - started) / 1e9;
  }

  /** Sends SIGTERM, and waits for the end. */
  void stop() throws InterruptedException {
    process.toHandle().destroy();
    process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS);
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }

  /** Only Linux keeps this figure. */
  private double peakMegabytes() throws IOException {
    Path status = Path.of("/proc/" + process.pid() + "/status");
    Matcher peak =
        Pattern.compile("VmHWM:\\s*(\\d+) kB")
            .matcher(Files.exists(status) ? Files.readString(status) : "");
    return peak.find() ? Long.parseLong(peak.group(1)) * 1024 / 1e6 : Double.NaN;
  }

  private Mark mark(String line) {
    return new Mark(System.nanoTime(), IdleWait.cpuNanos(process.toHandle()), line);
  }

  private void listen() {
    try (BufferedReader reader = process.inputReader()) {
      for (String line = reader.readLine(); line != null; line = reader.readLine()) {
        lines.add(mark(line));
        output.append(line).append('\n');
      }
    } catch (IOException e) {
      output.append(e);
    }
  }
}
