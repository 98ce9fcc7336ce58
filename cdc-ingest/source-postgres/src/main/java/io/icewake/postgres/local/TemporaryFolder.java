package io.icewake.postgres.local;

import static io.icewake.writer.WriterErrorCode.TMPDIR_UNUSABLE;

import io.icewake.failure.SetupException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** A private temporary folder that is removed when it is closed or this JVM ends in any way. */
public final class TemporaryFolder implements AutoCloseable {
  /*
   * A shell waits for the end of a pipe that only this JVM holds, so it cleans up after kill -9
   * too, which a shutdown hook cannot. It ignores the signals that a terminal sends to the group.
   */
  private static final String SWEEPER =
      "trap '' INT TERM HUP; folder=$1; shift; read -r _; \"$@\"; rm -rf \"$folder\"";

  private final Path path;
  private final Process sweeper;

  /** The function gives a command to run just before the folder goes. It may be empty. */
  public TemporaryFolder(String prefix, Function<Path, List<String>> lastCommand) {
    try {
      path = Files.createTempDirectory(prefix).toRealPath();
      List<String> command = new ArrayList<>(List.of("sh", "-c", SWEEPER, "sh", path.toString()));
      command.addAll(lastCommand.apply(path));
      sweeper =
          new ProcessBuilder(command)
              .directory(path.getRoot().toFile())
              .redirectOutput(ProcessBuilder.Redirect.DISCARD)
              .redirectError(ProcessBuilder.Redirect.DISCARD)
              .start();
    } catch (IOException e) {
      throw new SetupException(
          TMPDIR_UNUSABLE::name,
          "Cannot make a temporary folder (%s).".formatted(e.getMessage()),
          "Set TMPDIR to a folder that you can write to.",
          e);
    }
  }

  public Path path() {
    return path;
  }

  @Override
  public void close() {
    try {
      sweeper.getOutputStream().close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    sweeper.onExit().join();
  }
}
