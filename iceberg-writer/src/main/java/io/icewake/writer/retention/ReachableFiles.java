package io.icewake.writer.retention;

import io.icewake.writer.files.Manifests;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Visits the files that snapshots need, and reads a manifest that several share only once. */
final class ReachableFiles {
  private static final Logger LOG = LoggerFactory.getLogger(ReachableFiles.class);

  private final FileIO io;
  private final TableMetadata table;
  private final Runnable pause;
  private final Set<String> seenManifests = new HashSet<>();

  ReachableFiles(FileIO io, TableMetadata table, Runnable pause) {
    this.io = io;
    this.table = table;
    this.pause = pause;
  }

  /**
   * @param metadata takes the locations of the manifest list and the manifests
   * @param content takes the locations of live data and delete files, some more than once
   */
  void visit(Snapshot snapshot, Consumer<String> metadata, Consumer<String> content) {
    visit(snapshot, metadata, content, Runnable::run);
  }

  /** The same for a snapshot that has expired, and may have lost some of its files already. */
  void visitIfPresent(Snapshot snapshot, Consumer<String> metadata, Consumer<String> content) {
    Consumer<Runnable> ifLeft =
        read -> {
          try {
            read.run();
          } catch (NotFoundException e) {
            LOG.debug("Snapshot {} was partly cleaned up before", snapshot.snapshotId(), e);
          }
        };
    ifLeft.accept(() -> visit(snapshot, metadata, content, ifLeft));
  }

  private void visit(
      Snapshot snapshot,
      Consumer<String> metadata,
      Consumer<String> content,
      Consumer<Runnable> manifestReads) {
    pause.run();
    for (ManifestFile manifest : Manifests.uncached(snapshot).allManifests(io)) {
      if (seenManifests.add(manifest.path())) {
        pause.run();
        metadata.accept(manifest.path());
        manifestReads.accept(() -> visit(manifest, content));
      }
    }
    if (snapshot.manifestListLocation() != null) {
      metadata.accept(snapshot.manifestListLocation());
    }
  }

  /** Visits what every expiry has left for later, with the files that record the expiries. */
  void visitExpired(Consumer<String> locations) {
    for (String newest : ExpiredSnapshots.byDeadline(table).values()) {
      for (ExpiredSnapshots expiry : ExpiredSnapshots.readChain(io, newest, pause)) {
        locations.accept(expiry.location());
        expiry.statistics().forEach(locations);
        expiry.snapshots().forEach(snapshot -> visitIfPresent(snapshot, locations, locations));
      }
    }
  }

  private void visit(ManifestFile manifest, Consumer<String> content) {
    // Another engine may have removed an expired snapshot's spec. Paths can be read under any.
    Map<Integer, PartitionSpec> specs =
        table.specsById().containsKey(manifest.partitionSpecId())
            ? table.specsById()
            : Map.of(manifest.partitionSpecId(), PartitionSpec.unpartitioned());
    new Manifests(io, specs).read(manifest, "file_path", file -> content.accept(file.location()));
  }

  static Set<String> statistics(TableMetadata table) {
    Set<String> locations = new LinkedHashSet<>();
    table.statisticsFiles().forEach(file -> locations.add(file.path()));
    table.partitionStatisticsFiles().forEach(file -> locations.add(file.path()));
    return locations;
  }
}
