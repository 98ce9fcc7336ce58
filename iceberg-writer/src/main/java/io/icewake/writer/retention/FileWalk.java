package io.icewake.writer.retention;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotParser;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.FileIO;

/** Visits the files that snapshots need, and reads a manifest that several share only once. */
final class FileWalk {
  private final FileIO io;
  private final TableMetadata table;
  private final Runnable pause;
  private final Set<String> seenManifests = new HashSet<>();

  FileWalk(FileIO io, TableMetadata table, Runnable pause) {
    this.io = io;
    this.table = table;
    this.pause = pause;
  }

  /**
   * @param metadata takes the locations of the manifest list and the manifests
   * @param content takes the locations of live data and delete files, some more than once
   */
  void visit(Snapshot snapshot, Consumer<String> metadata, Consumer<String> content) {
    pause.run();
    // A snapshot holds on to its manifest list once read, and the writer holds on to every
    // snapshot.
    Snapshot copy = SnapshotParser.fromJson(SnapshotParser.toJson(snapshot));
    for (ManifestFile manifest : copy.allManifests(io)) {
      if (seenManifests.add(manifest.path())) {
        pause.run();
        metadata.accept(manifest.path());
        visit(manifest, content);
      }
    }
    if (snapshot.manifestListLocation() != null) {
      metadata.accept(snapshot.manifestListLocation());
    }
  }

  private void visit(ManifestFile manifest, Consumer<String> content) {
    try (ManifestReader<? extends ContentFile<?>> reader =
        manifest.content() == ManifestContent.DATA
            ? ManifestFiles.read(manifest, io, table.specsById())
            : ManifestFiles.readDeleteManifest(manifest, io, table.specsById())) {
      for (ContentFile<?> file : reader.select(List.of("file_path"))) {
        content.accept(file.location());
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot read manifest " + manifest.path(), e);
    }
  }

  static void visitStatistics(TableMetadata table, Consumer<String> locations) {
    table.statisticsFiles().forEach(file -> locations.accept(file.path()));
    table.partitionStatisticsFiles().forEach(file -> locations.accept(file.path()));
  }
}
