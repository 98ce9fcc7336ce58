package io.icewake.it.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Whole folders. */
final class Folders {
  private Folders() {}

  /** The size of every file under a folder. */
  static Map<Path, Long> sizes(Path folder) throws IOException {
    Map<Path, Long> sizes = new HashMap<>();
    for (Path path : walk(folder)) {
      if (Files.isRegularFile(path)) {
        sizes.put(path, Files.size(path));
      }
    }
    return sizes;
  }

  /** Makes the target a copy of the source. */
  static void copy(Path source, Path target) throws IOException {
    delete(target);
    for (Path path : walk(source)) {
      Files.copy(path, target.resolve(source.relativize(path)));
    }
  }

  static void delete(Path folder) throws IOException {
    List<Path> paths = walk(folder);
    for (int at = paths.size() - 1; at >= 0; at--) {
      Files.delete(paths.get(at));
    }
  }

  private static List<Path> walk(Path folder) throws IOException {
    if (!Files.exists(folder)) {
      return List.of();
    }
    try (Stream<Path> paths = Files.walk(folder)) {
      return paths.toList();
    }
  }
}
