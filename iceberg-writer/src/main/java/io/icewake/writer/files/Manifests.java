package io.icewake.writer.files;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotParser;
import org.apache.iceberg.io.FileIO;

/** Reads data manifests and delete manifests alike. */
public record Manifests(FileIO io, Map<Integer, PartitionSpec> specs) {
  /** A snapshot caches its manifest list, and its table keeps every snapshot. A copy is freed. */
  public static Snapshot uncached(Snapshot snapshot) {
    return SnapshotParser.fromJson(SnapshotParser.toJson(snapshot));
  }

  /** Reads the live entries, with one of their columns or with {@code "*"}. */
  public void read(ManifestFile manifest, String column, Consumer<ContentFile<?>> files) {
    try (var reader =
        manifest.content() == ManifestContent.DATA
            ? ManifestFiles.read(manifest, io, specs)
            : ManifestFiles.readDeleteManifest(manifest, io, specs)) {
      reader.select(List.of(column)).forEach(files);
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot read " + manifest.path(), e);
    }
  }
}
