package io.icewake.postgres.local;

import static io.icewake.failure.StandardErrorCode.INTERRUPTED;
import static io.icewake.postgres.connection.PostgresErrorCode.LOCAL_POSTGRES_FAILED;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.failure.OutageException;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Runs other programs to their end. */
final class Subprocess {
  private Subprocess() {}

  /** Returns what the program printed, or fails with it. */
  static String run(Path folder, List<String> command) {
    ProcessBuilder builder =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
    // Variables such as PGHOST and PGDATA point at the user's own servers.
    builder.environment().keySet().removeIf(name -> name.startsWith("PG"));
    // On macOS the server refuses to start without a valid locale.
    builder.environment().put("LC_ALL", "C");
    try {
      Process process = builder.start();
      process.getOutputStream().close();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      if (process.waitFor() != 0) {
        throw failure(String.join(" ", command) + " failed:\n" + output.strip());
      }
      return output;
    } catch (IOException e) {
      throw new SetupException(
          LOCAL_POSTGRES_FAILED, "Cannot run " + command.get(0) + ": " + e.getMessage(), "", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OutageException(
          INTERRUPTED, "Interrupted while waiting for " + command.get(0), "", e);
    }
  }

  /** An error that is printed line by line, as a program's output should be. */
  static SetupException failure(String text) {
    return SetupException.of(
        text.lines().map(line -> new Problem(LOCAL_POSTGRES_FAILED, line, "")).toList());
  }
}
