package io.icewake.writer.livefiles;

import io.icewake.writer.files.Manifests;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.ContentFileUtil;
import org.apache.iceberg.util.PartitionMap;
import org.jspecify.annotations.Nullable;

/** The live files of one snapshot, as its manifests list them. */
public final class SnapshotFiles {
  private final List<DataFile> data = new ArrayList<>();
  private final List<DeleteFile> deletes = new ArrayList<>();
  private final Map<String, List<DeleteFile>> scoped = new HashMap<>();
  private final PartitionMap<List<DeleteFile>> shared;
  private final Map<String, List<ContentFile<?>>> manifests = new HashMap<>();

  /**
   * Reads the snapshot's manifests.
   *
   * @param boundedFields the fields whose bounds are kept, since all of a wide table's take much
   *     heap
   * @param known has read some of the manifests already, with the same specs and fields
   */
  public SnapshotFiles(
      FileIO io,
      @Nullable Snapshot snapshot,
      Map<Integer, PartitionSpec> specs,
      Set<Integer> boundedFields,
      @Nullable SnapshotFiles known) {
    this.shared = PartitionMap.create(specs);
    Manifests reader = new Manifests(io, specs);
    for (ManifestFile manifest :
        snapshot == null ? List.<ManifestFile>of() : snapshot.allManifests(io)) {
      if (!manifest.hasAddedFiles() && !manifest.hasExistingFiles()) {
        continue;
      }
      List<ContentFile<?>> files = new ArrayList<>();
      if (known != null && known.manifests.containsKey(manifest.path())) {
        files.addAll(known.manifests.get(manifest.path()));
      } else {
        reader.read(
            manifest,
            "*",
            file ->
                files.add(
                    file.content() == FileContent.DATA
                        ? ((DataFile) file).copyWithStats(boundedFields)
                        : file));
      }
      manifests.put(manifest.path(), files);
      for (ContentFile<?> file : files) {
        if (file.content() == FileContent.DATA) {
          data.add((DataFile) file);
        } else {
          addDelete((DeleteFile) file);
        }
      }
    }
    data.sort(Comparator.comparing(DataFile::dataSequenceNumber));
  }

  /** In the order of their data sequence numbers. */
  public List<DataFile> data() {
    return data;
  }

  /** The delete files of every kind, dangling ones included. */
  public List<DeleteFile> deletes() {
    return deletes;
  }

  public List<DeleteFile> positionDeletes(DataFile file) {
    List<DeleteFile> found = new ArrayList<>(scoped.getOrDefault(file.location(), List.of()));
    if (found.stream().anyMatch(ContentFileUtil::isDV)) {
      return found.stream().filter(ContentFileUtil::isDV).toList();
    }
    List<DeleteFile> ofPartition = shared.get(file.specId(), file.partition());
    if (ofPartition != null) {
      found.addAll(ofPartition);
    }
    found.removeIf(delete -> delete.dataSequenceNumber() < file.dataSequenceNumber());
    return List.copyOf(found);
  }

  private void addDelete(DeleteFile file) {
    deletes.add(file);
    if (file.content() == FileContent.POSITION_DELETES) {
      String target = ContentFileUtil.referencedDataFileLocation(file);
      if (target != null) {
        scoped.computeIfAbsent(target, location -> new ArrayList<>()).add(file);
      } else {
        shared.computeIfAbsent(file.specId(), file.partition(), ArrayList::new).add(file);
      }
    }
  }
}
