package io.icewake.postgres.local;

import io.icewake.failure.SetupException;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A folder that holds PostgreSQL's server programs, and their major version. */
public record PostgresPrograms(Path bin, int major) {
  private static final int OLDEST = 14;
  private static final int NEWEST = 18;
  private static final Pattern VERSION = Pattern.compile("\\(PostgreSQL\\) (\\d+)");

  /** Where Debian, Red Hat, Homebrew and Postgres.app keep one folder for each version. */
  private static final List<String> HOMES =
      List.of(
          "/usr/lib/postgresql",
          "/usr",
          "/opt/homebrew/opt",
          "/usr/local/opt",
          "/Applications/Postgres.app/Contents/Versions");

  /** The supported versions that are installed on this machine, newest first. */
  public static List<PostgresPrograms> installed() {
    List<Path> folders = new ArrayList<>();
    for (String home : HOMES) {
      if (Files.isDirectory(Path.of(home)) && Files.isReadable(Path.of(home))) {
        try (Stream<Path> versions = Files.list(Path.of(home))) {
          versions.sorted().forEach(version -> folders.add(version.resolve("bin")));
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
      }
    }
    // Last, since the PATH may hold wrappers for only some of the programs.
    String path = Objects.requireNonNullElse(System.getenv("PATH"), "");
    Pattern.compile(File.pathSeparator).splitAsStream(path).map(Path::of).forEach(folders::add);
    return folders.stream()
        .filter(Path::isAbsolute)
        .distinct()
        .flatMap(folder -> in(folder).stream())
        .sorted(Comparator.comparingInt(PostgresPrograms::major).reversed())
        .toList();
  }

  /** The programs in this folder, if they are all there, start, and are of a supported version. */
  public static Optional<PostgresPrograms> in(Path bin) {
    if (!Stream.of("initdb", "pg_ctl", "postgres")
        .map(bin::resolve)
        .allMatch(Files::isExecutable)) {
      return Optional.empty();
    }
    Matcher version;
    try {
      version = VERSION.matcher(Subprocess.run(bin, List.of(bin + "/postgres", "--version")));
    } catch (SetupException broken) {
      return Optional.empty();
    }
    int major = version.find() ? Integer.parseInt(version.group(1)) : 0;
    return major >= OLDEST && major <= NEWEST
        ? Optional.of(new PostgresPrograms(bin, major))
        : Optional.empty();
  }
}
