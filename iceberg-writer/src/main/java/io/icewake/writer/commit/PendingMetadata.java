package io.icewake.writer.commit;

import io.icewake.writer.retention.RetentionSchedule;
import io.icewake.writer.retention.SnapshotRange;
import io.icewake.writer.schema.TableLayout;
import java.time.Clock;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The next version of a table's metadata, built up in memory. Unlike Iceberg's {@code Transaction},
 * it is never retried on a snapshot that its writer has not validated, and deletes no file by
 * itself.
 */
public final class PendingMetadata {
  private static final Logger LOG = LoggerFactory.getLogger(PendingMetadata.class);

  private final TableOperations ops;
  private final ManifestListCache fileIo;
  private final WriterIdentity owner;
  private final Clock clock;
  private final Table table;
  private TableMetadata base;
  private TableMetadata metadata;

  PendingMetadata(FencedTableOps fenced, ManifestListCache fileIo, Clock clock) {
    this.ops = fenced.operations();
    this.fileIo = fileIo;
    this.base = fenced.metadata();
    this.metadata = base;
    this.owner = fenced.owner();
    this.clock = clock;
    this.table = new BaseTable(new InMemory(), fenced.name().toString(), report -> {});
  }

  public TableMetadata metadata() {
    return metadata;
  }

  /** A table whose updates change only this pending metadata. */
  public Table table() {
    return table;
  }

  /** Adds the snapshot of an update that was begun on {@link #table}. */
  public Snapshot add(SnapshotUpdate<?> update, String position) {
    update.set(CommitRecord.PIPELINE, owner.pipeline());
    update.set(CommitRecord.EPOCH, Long.toString(owner.epoch()));
    update.set(CommitRecord.POSITION, position);
    if (owner.shard() != null) {
      update.set(CommitRecord.SHARD, Integer.toString(owner.shard().index()));
    }
    update.set(RetentionSchedule.COMMITTED_AT, Long.toString(clock.millis()));
    update.scanManifestsWith(new DirectExecutorService());
    update.writeManifestsWith(new DirectExecutorService(), 1);
    update.commit();
    fileIo.flush();
    return metadata.currentSnapshot();
  }

  /** Adds a snapshot that has the same rows as its parent, and says so. */
  public Snapshot addMaintenance(SnapshotUpdate<?> update, String position) {
    update.set(SnapshotRange.MAINTENANCE, "true");
    return add(update, position);
  }

  /** Sets the schema, spec and properties, and raises the format version. */
  public void evolve(TableLayout layout, Map<String, String> properties, int formatVersion) {
    TableMetadata.Builder next = TableMetadata.buildFrom(metadata);
    next.upgradeFormatVersion(Math.max(formatVersion, metadata.formatVersion()));
    if (!layout.schema().sameSchema(metadata.schema())) {
      next.setCurrentSchema(
          layout.schema(), Math.max(layout.lastFieldId(), metadata.lastColumnId()));
      if (!sortOrderFits(layout.schema())) {
        next.setDefaultSortOrder(SortOrder.unsorted());
      }
    }
    if (!layout.spec().compatibleWith(metadata.spec())) {
      next.setDefaultPartitionSpec(layout.spec().toUnbound().bind(layout.schema()));
    }
    Set<String> removed = new HashSet<>(metadata.properties().keySet());
    removed.removeAll(properties.keySet());
    metadata = next.removeProperties(removed).build();
    setProperties(properties);
  }

  /** The table's compatible spec. It is added if need be, since expiry may drop unused specs. */
  public PartitionSpec register(PartitionSpec spec) {
    if (metadata.specs().stream().noneMatch(spec::compatibleWith)) {
      metadata = TableMetadata.buildFrom(metadata).addPartitionSpec(spec.toUnbound()).build();
    }
    return metadata.specs().stream().filter(spec::compatibleWith).findFirst().orElseThrow();
  }

  /**
   * Reapplies the changes to a later version in which only tags have moved, as the change feed's
   * consumers do. Writing the manifests again would be slow enough to conflict with the next move.
   *
   * @return false, with nothing changed, if anything else differs, or no tag does
   */
  boolean rebaseOverTags(TableMetadata current) {
    if (current.refs().equals(base.refs()) || !apartFromTags(current).equals(apartFromTags(base))) {
      return false;
    }
    TableMetadata.Builder next = TableMetadata.buildFrom(current);
    metadata.changes().forEach(change -> change.applyTo(next));
    base = current;
    metadata = next.build();
    return true;
  }

  private static List<Object> apartFromTags(TableMetadata table) {
    return Arrays.asList(
        table.formatVersion(),
        table.location(),
        table.ref(SnapshotRef.MAIN_BRANCH),
        table.lastSequenceNumber(),
        table.snapshots().size(),
        table.schemasById().keySet(),
        table.currentSchemaId(),
        table.specsById().keySet(),
        table.defaultSpecId(),
        table.sortOrdersById().keySet(),
        table.defaultSortOrderId(),
        table.properties());
  }

  TableMetadata base() {
    return base;
  }

  void setProperties(Map<String, String> properties) {
    Map<String, String> changed = new HashMap<>(properties);
    changed.entrySet().removeAll(metadata.properties().entrySet());
    metadata = TableMetadata.buildFrom(metadata).setProperties(changed).build();
  }

  /** Deletes the new manifests and manifest lists. The commit must be known to have failed. */
  void cleanUncommitted() {
    FileIO io = ops.io();
    try {
      for (Snapshot snapshot : metadata.snapshots()) {
        if (base.snapshot(snapshot.snapshotId()) == null) {
          for (ManifestFile manifest : snapshot.allManifests(io)) {
            if (manifest.snapshotId() == snapshot.snapshotId()) {
              io.deleteFile(manifest.path());
            }
          }
          io.deleteFile(snapshot.manifestListLocation());
        }
      }
    } catch (RuntimeException e) {
      LOG.debug("Leaving the manifests of a failed commit to orphan removal", e);
    }
  }

  /** An administrator may have given the table a sort order, whose column is now dropped. */
  private boolean sortOrderFits(Schema schema) {
    return metadata.sortOrder().fields().stream()
        .allMatch(field -> schema.findField(field.sourceId()) != null);
  }

  private final class InMemory implements TableOperations {
    @Override
    public TableMetadata current() {
      return metadata;
    }

    @Override
    public TableMetadata refresh() {
      return metadata;
    }

    @Override
    public void commit(TableMetadata from, TableMetadata to) {
      metadata = to;
    }

    @Override
    public FileIO io() {
      return fileIo;
    }

    @Override
    public String metadataFileLocation(String fileName) {
      return ops.temp(metadata).metadataFileLocation(fileName);
    }

    @Override
    public LocationProvider locationProvider() {
      return ops.temp(metadata).locationProvider();
    }

    @Override
    public long newSnapshotId() {
      return ops.newSnapshotId();
    }
  }
}
