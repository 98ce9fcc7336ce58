package io.icewake.writer.files;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.iceberg.io.BulkDeletionFailureException;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/**
 * The local file system without Hadoop's, which starts a process for each file and leaves checksum
 * files behind. A file is on the disk, under its name, once its stream is closed.
 *
 * <p>A location is {@code file:} and a path as it is, with nothing percent-encoded, because that is
 * how Hadoop and Trino read it. A prefix names a folder.
 */
public final class LocalFileIO implements DelegateFileIO {
  private static final long serialVersionUID = 1L;
  private static final Pattern SCHEME = Pattern.compile("^(?i)file:(//(localhost)?(?=/))?");
  private static final Pattern OTHER_SCHEME = Pattern.compile("^[A-Za-z][A-Za-z0-9+.-]+:/|^//");

  private final HashMap<String, String> properties = new HashMap<>();

  /** Whether a location is on this machine's disk, where a request costs next to nothing. */
  public static boolean isLocal(String location) {
    return location.startsWith("file:") || !location.contains("://");
  }

  /** The path that a location names. */
  public static Path path(String location) {
    if (location.startsWith("file:/") && !location.startsWith("file://")) {
      return Path.of(location.substring("file:".length()));
    }
    String path = SCHEME.matcher(location).replaceFirst("");
    if (OTHER_SCHEME.matcher(path).find()) {
      throw new IllegalArgumentException("Not a location on this machine's disk: " + location);
    }
    return Path.of(path).toAbsolutePath();
  }

  @Override
  public void initialize(Map<String, String> catalogProperties) {
    properties.putAll(catalogProperties);
  }

  @Override
  public Map<String, String> properties() {
    return Map.copyOf(properties);
  }

  @Override
  public InputFile newInputFile(String location) {
    return new LocalInputFile(location, path(location));
  }

  @Override
  public OutputFile newOutputFile(String location) {
    return new LocalOutputFile(location, path(location));
  }

  @Override
  public void deleteFile(String location) {
    try {
      Files.deleteIfExists(path(location));
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot delete " + location, e);
    }
  }

  @Override
  public void deleteFiles(Iterable<String> locations) {
    List<UncheckedIOException> failures = new ArrayList<>();
    for (String location : locations) {
      try {
        deleteFile(location);
      } catch (UncheckedIOException e) {
        failures.add(e);
      }
    }
    if (!failures.isEmpty()) {
      BulkDeletionFailureException failure = new BulkDeletionFailureException(failures.size());
      failure.addSuppressed(failures.get(0));
      throw failure;
    }
  }

  /** Locations are spelt like the prefix, so that they can be compared with a table's. */
  @Override
  public Iterable<FileInfo> listPrefix(String prefix) {
    Path root = path(prefix);
    String folder = prefix.endsWith("/") ? prefix : prefix + "/";
    List<FileInfo> found = new ArrayList<>();
    try {
      Path start = Files.exists(root) ? root.toRealPath() : root;
      Files.walkFileTree(
          start,
          new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
              if (attributes.isRegularFile()) {
                String location = file.equals(start) ? prefix : folder + start.relativize(file);
                long modified = attributes.lastModifiedTime().toMillis();
                found.add(new FileInfo(location, attributes.size(), modified));
              }
              return FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult visitFileFailed(Path file, IOException e) throws IOException {
              if (e instanceof NoSuchFileException) {
                return FileVisitResult.CONTINUE;
              }
              throw e;
            }
          });
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot list " + prefix, e);
    }
    return found;
  }

  @Override
  public void deletePrefix(String prefix) {
    for (FileInfo file : listPrefix(prefix)) {
      deleteFile(file.location());
    }
  }
}
