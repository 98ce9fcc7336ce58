package io.icewake.it.lake;

import io.icewake.writer.files.LocalFileIO;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/**
 * A local store for the Hadoop catalog, which has no server to cut off. The product loads it from
 * its jar folder, and files in that folder tell it when to fail.
 */
public final class FaultyDisk implements FileIO, Faults {
  private final LocalFileIO disk = new LocalFileIO();
  private final String signals;

  public FaultyDisk() {
    this(Path.of(System.getProperty("icewake.jars")));
  }

  FaultyDisk(Path signals) {
    this.signals = signals.toString();
  }

  @Override
  public InputFile newInputFile(String location) {
    requireUp();
    return disk.newInputFile(location);
  }

  @Override
  public OutputFile newOutputFile(String location) {
    if (location.contains(COMMIT) && location.endsWith(".metadata.json") && lower("hold")) {
      raise("holding");
      while (isHolding()) {
        LockSupport.parkNanos(50_000_000);
      }
      // Another table may have shown the outage, so that it is already over.
      throw new UncheckedIOException(new IOException("The disk went down"));
    }
    requireUp();
    return disk.newOutputFile(location);
  }

  @Override
  public void deleteFile(String location) {
    requireUp();
    disk.deleteFile(location);
  }

  @Override
  public Map<String, String> properties() {
    return Map.of();
  }

  @Override
  public void holdNextCommit() {
    lower("holding");
    raise("hold");
  }

  @Override
  public boolean isHolding() {
    return Files.exists(Path.of(signals, "holding"));
  }

  @Override
  public void goDown() {
    raise("down");
    lower("holding");
  }

  @Override
  public void comeBack() {
    lower("down");
  }

  private void requireUp() {
    if (Files.exists(Path.of(signals, "down"))) {
      throw new UncheckedIOException(new IOException("The disk is down"));
    }
  }

  private void raise(String signal) {
    try {
      Files.writeString(Path.of(signals, signal), "");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private boolean lower(String signal) {
    return Path.of(signals, signal).toFile().delete();
  }
}
