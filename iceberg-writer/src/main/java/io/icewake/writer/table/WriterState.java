package io.icewake.writer.table;

import static io.icewake.writer.WriterErrorCode.INCOMPATIBLE_TABLE_CHANGE;
import static java.util.Objects.requireNonNull;

import io.icewake.writer.Shard;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.buffer.OpenCommit;
import io.icewake.writer.buffer.WriterCounters;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.commit.ExternalCommitValidator;
import io.icewake.writer.commit.FencedTableOps;
import io.icewake.writer.files.FileStore;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.lookup.LazyIndex;
import io.icewake.writer.schema.ColumnMap;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import io.icewake.writer.schema.WriteProperties;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/**
 * What one writer knows of its table: the current snapshot that it has validated, the files, the
 * index and the open commit. It keeps them in step with the catalog.
 */
final class WriterState implements AutoCloseable {
  private final FencedTableOps ops;
  private final WriteProperties settings;
  private final LazyIndex index;
  private final WriterCounters counters = new WriterCounters();
  private @Nullable TableFiles files;
  private @Nullable OpenCommit openCommit;
  private @Nullable TableLayout layout;
  private boolean listed;
  private long listedHead;
  private long listedRows;
  private List<Integer> listedIds = List.of();
  private long listings;
  private BooleanSupplier mayRemoveMixedFiles = () -> false;
  private final Set<Integer> searchedFields = new HashSet<>();
  private boolean repairing;

  /** Whether a repair may have passed over other engines' deletes since the last commit. */
  private boolean unvalidated;

  private @Nullable Schema stagedSchema;

  WriterState(FencedTableOps ops, WriteProperties settings, LazyIndex index) {
    this.ops = ops;
    this.settings = settings;
    this.index = index;
    CommitRecord record = ops.record();
    this.layout = record == null ? null : TableLayout.of(ops.metadata(), record.columns());
  }

  FencedTableOps ops() {
    return ops;
  }

  LazyIndex index() {
    return index;
  }

  WriterCounters counters() {
    return counters;
  }

  /** The layout that the next commit publishes, or null if there is no table and no shape yet. */
  @Nullable TableLayout layout() {
    return layout;
  }

  TableFiles files() {
    if (files == null) {
      TableMetadata table = ops.metadata();
      Map<String, String> properties = new HashMap<>(table.properties());
      properties.putAll(settings.chosen());
      FileStore store =
          new FileStore(
              ops.cachingIo(), LocationProviders.locationsFor(table.location(), properties));
      Shard shard = ops.owner().shard();
      files = new TableFiles(shard == null ? store : store.ofShard(shard.index()), ops.manifests());
      files.markUnreliableBelow(HistoryDeletions.unreliableBelow(table));
    }
    return files;
  }

  OpenCommit openCommit() {
    if (openCommit == null) {
      TableLayout current = requireNonNull(layout);
      openCommit = new OpenCommit(current, files(), writers(current), index, counters);
    }
    return openCommit;
  }

  boolean hasPendingRows() {
    return openCommit != null ? openCommit.hasChanges() : files != null && files.hasChanges();
  }

  /** Takes a new layout for the rows that follow. */
  void useLayout(TableLayout next) {
    if (openCommit != null) {
      openCommit.finish();
      openCommit = null;
    }
    layout = next;
    files().keepBoundsOf(boundedFields());
  }

  FileWriters writers(TableLayout of) {
    return new FileWriters(files().store(), of.schema(), properties(of));
  }

  /** The table's properties once the next commit has applied the settings. */
  Map<String, String> properties(TableLayout of) {
    CommitRecord record = ops.record();
    Map<String, String> applied = record == null ? Map.of() : record.applied();
    return WriteProperties.merge(ops.metadata().properties(), applied, wantedProperties(of));
  }

  Map<String, String> wantedProperties(TableLayout of) {
    return settings.properties(of);
  }

  /** Whether the table has rows that outlast a copy in this mode. */
  boolean keepsOldRows(TableMode mode) {
    return layout != null && layout.mode() == mode && mode != TableMode.MIRROR;
  }

  boolean isRepairing() {
    return repairing;
  }

  /** Starts or ends the accepting of whatever other engines have done to the table. */
  void setRepairing(boolean next) {
    unvalidated |= repairing;
    repairing = next;
  }

  /** Stages the creation of a missing table, and again if a suspended copy had another schema. */
  void stageCreate(Schema schema, int formatVersion) {
    if (layout == null && stagedSchema != null && !stagedSchema.sameSchema(schema)) {
      ops.unstage();
      files = null;
    }
    stagedSchema = schema;
    ops.stageCreate(schema, formatVersion);
  }

  /** From now until the next commit, accepts the table whatever other engines have done to it. */
  void beginRepair() {
    repairing = true;
    ops.refresh();
    CommitRecord record = ops.record();
    if (record != null
        && ColumnMap.fingerprint(ops.metadata().schema()) != record.columns().fingerprint()) {
      useLayout(TableLayout.of(ops.metadata(), record.columns()));
    }
  }

  /**
   * Reads the catalog, checks what others have done, and follows the rows that they have moved.
   *
   * @param needsFiles whether to list the table's files even if nothing has happened
   */
  void sync(boolean needsFiles) {
    ops.refresh();
    CommitRecord record = ops.record();
    if (record == null) {
      return;
    }
    ExternalCommitValidator validator = new ExternalCommitValidator(ops, record);
    boolean accounted = repairing || validator.validate();
    if (layout == null) {
      layout = TableLayout.of(ops.metadata(), record.columns());
    }
    boolean moved = headId() != (listed ? listedHead : record.snapshotId());
    if (listed && ops.isSharded() && hasSameFiles(validator)) {
      listedHead = headId();
    } else {
      if (!repairing && (moved || unvalidated)) {
        validator.validateCopyOnWriteDeletes(
            listed && !unvalidated ? listedHead : record.snapshotId(), new AddedRowsCheck(ops));
        unvalidated = false;
      }
      if (moved || (needsFiles && !listed)) {
        reloadFiles(record);
      }
    }
    if (!accounted) {
      TableFiles whole = ops.isSharded() ? wholeTable() : files();
      validator.validateRowCount(whole.committedRows());
      validator.validateFiles(whole.committed().stream().map(StoredFile::asListed));
    }
  }

  /** Spares a shard the reading of all manifests after each commit of the others. */
  private boolean hasSameFiles(ExternalCommitValidator validator) {
    return listedIds.equals(schemaSpecAndVersion(ops.metadata()))
        && validator.onlyShardsSince(listedHead)
        && !files().anyMixed();
  }

  private static List<Integer> schemaSpecAndVersion(TableMetadata table) {
    return List.of(table.currentSchemaId(), table.defaultSpecId(), table.formatVersion());
  }

  private TableFiles wholeTable() {
    TableFiles whole = new TableFiles(new FileStore(ops.io(), ops.operations().locationProvider()));
    whole.reload(ops.metadata().currentSnapshot(), ops.metadata().specsById());
    return whole;
  }

  /** Rises whenever the manifests are read. */
  long listings() {
    return listings;
  }

  /** The rows of the whole table, once this writer's files have so many. */
  long tableRows(long ownRows) {
    return ops.isSharded() ? requireNonNull(ops.record()).rows() - listedRows + ownRows : ownRows;
  }

  void allowMixedFileRemoval(BooleanSupplier condition) {
    mayRemoveMixedFiles = condition;
  }

  /** Checks that the removal of all this writer's files would take no row that must stay. */
  void checkReplacement() {
    if (files().anyMixed() && !mayRemoveMixedFiles.getAsBoolean()) {
      throw new TableStateException(
          INCOMPATIBLE_TABLE_CHANGE,
          "The table %s cannot follow a truncate, since another engine's compaction has mixed the rows of its shards."
              .formatted(ops.name()),
          "");
    }
  }

  private void reloadFiles(CommitRecord record) {
    boolean first = !listed;
    long headBefore = first ? record.snapshotId() : listedHead;
    long rowsBefore = rows();
    boolean moved = listFiles(ops.metadata());
    if (!ops.isSharded()
        && listedRows < rowsBefore
        && record.columns().mode() == TableMode.HISTORY) {
      HistoryDeletions.check(this, headBefore, record);
    }
    if (first) {
      return;
    }
    if (moved
        && ops.isSharded()
        && !requireNonNull(layout).columns().equals(requireNonNull(ops.record()).columns())) {
      throw new StaleWriterException(
          "Another engine rewrote files of "
              + ops.name()
              + " with columns that are new to this writer");
    }
    if (moved) {
      openCommit().relocatePendingDeletes();
    }
    boolean carriesRows =
        files().isReplacing() && requireNonNull(layout).mode() != TableMode.MIRROR;
    if (carriesRows && listedRows < rowsBefore) {
      throw new StaleWriterException(
          "Another engine deleted rows from " + ops.name() + " while they were being carried over");
    }
  }

  /** Reads the head's manifests under this metadata's specs, and tells whether rows have moved. */
  boolean listFiles(TableMetadata table) {
    files().keepBoundsOf(boundedFields());
    boolean moved = files().reload(table.currentSnapshot(), table.specsById());
    listed = true;
    listings++;
    listedIds = schemaSpecAndVersion(table);
    listedHead = headId();
    listedRows = files().committedRows();
    return moved;
  }

  /** Takes note of this writer's own commit, which the files already reflect. */
  void committed(CommitRecord record, Snapshot snapshot) {
    counters.bytesWritten += snapshot.snapshotId() == listedHead ? 0 : addedBytes(snapshot);
    repairing = false;
    listed = true;
    listedHead = record.snapshotId();
    listedRows = ownRows(record);
    files().store().deleteRetired(() -> files().all().stream().map(file -> file.file().location()));
    if (openCommit != null) {
      openCommit.committed();
    }
  }

  /** Takes note of a snapshot of maintenance, which leaves the open commit open. */
  void maintained(CommitRecord record, Snapshot snapshot) {
    counters.bytesRewritten += addedBytes(snapshot);
    listedHead = record.snapshotId();
    listedRows = ownRows(record);
  }

  private long ownRows(CommitRecord record) {
    return ops.isSharded() ? files().committedRows() : record.rows();
  }

  boolean isListed() {
    return listed;
  }

  private static long addedBytes(Snapshot snapshot) {
    return PropertyUtil.propertyAsLong(snapshot.summary(), SnapshotSummary.ADDED_FILE_SIZE_PROP, 0);
  }

  /** The committed rows that no position delete covers. */
  long rows() {
    CommitRecord record = ops.record();
    return listed || record == null ? listedRows : record.rows();
  }

  /** Zero for a table with no snapshot. */
  long headId() {
    Snapshot head = ops.metadata().currentSnapshot();
    return head == null ? 0 : head.snapshotId();
  }

  /** Keeps the bounds of these fields too, for ruling out files. */
  void keepBoundsOf(Collection<Integer> fieldIds) {
    if (searchedFields.addAll(fieldIds)) {
      files().keepBoundsOf(boundedFields());
      if (listed) {
        listFiles(ops.metadata());
      }
    }
  }

  private Set<Integer> boundedFields() {
    TableLayout current = requireNonNull(layout);
    Set<Integer> fields = new HashSet<>(current.columns().key());
    fields.addAll(searchedFields);
    fields.add(new RowKeys(current).probeField().fieldId());
    NestedField sequence = current.schema().findField(ModeColumns.SEQUENCE);
    if (sequence != null) {
      fields.add(sequence.fieldId());
    }
    return fields;
  }

  @Override
  public void close() {
    index.close();
    if (openCommit != null) {
      openCommit.close();
    }
    if (files != null) {
      files.store().discardAll();
    }
  }
}
