package io.icewake.it.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;

/** What to run, how large and how often. */
record Plan(Set<String> parts, double scale, int runs, int slowRuns, boolean peers, Path scratch) {
  int sized(int full, int least) {
    return Math.max(least, Math.toIntExact(Math.round(full * scale)));
  }

  Path newFolder(String prefix) throws IOException {
    return Files.createTempDirectory(scratch, prefix);
  }
}
