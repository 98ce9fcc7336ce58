package io.icewake.writer.table;

import static io.icewake.writer.WriterErrorCode.INCOMPATIBLE_TABLE_CHANGE;
import static java.util.Objects.requireNonNull;

import io.icewake.writer.RowSearch;
import io.icewake.writer.Shard;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.buffer.ColumnSearch;
import io.icewake.writer.buffer.OpenCommit;
import io.icewake.writer.buffer.WriterCounters;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.commit.ExternalCommitValidator;
import io.icewake.writer.commit.FencedTableOps;
import io.icewake.writer.files.FileStore;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.lookup.HistoryDeletionCheck;
import io.icewake.writer.lookup.HistoryStart;
import io.icewake.writer.lookup.LazyIndex;
import io.icewake.writer.schema.ColumnMap;
import io.icewake.writer.schema.ModeColumns;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import io.icewake.writer.schema.WriteProperties;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/**
 * One writer's picture of its table: the head that it has vouched for, the files, the index and the
 * open commit. It keeps them in step with the catalog.
 */
final class WriterState implements AutoCloseable {
  private static final String DOUBT_BELOW = "icewake.doubt-below";

  private final FencedTableOps log;
  private final WriteProperties settings;
  private final LazyIndex index;
  private final WriterCounters counters = new WriterCounters();
  private @Nullable TableFiles files;
  private @Nullable OpenCommit openCommit;
  private @Nullable TableLayout layout;
  private boolean listed;
  private long listedHead;
  private long listedRows;
  private List<Integer> listedForm = List.of();
  private long listings;
  private BooleanSupplier mixedFilesMayGo = () -> false;
  private final Set<Integer> searchedFields = new HashSet<>();
  private final HistoryStart historyStart = new HistoryStart();
  private boolean repairing;
  private long bytesWritten;
  private long bytesRewritten;

  WriterState(FencedTableOps log, WriteProperties settings, LazyIndex index) {
    this.log = log;
    this.settings = settings;
    this.index = index;
    CommitRecord record = log.record();
    if (record != null) {
      this.layout = TableLayout.of(log.metadata(), record.columns());
    }
  }

  FencedTableOps log() {
    return log;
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
      TableMetadata table = log.metadata();
      Map<String, String> properties = new HashMap<>(table.properties());
      properties.putAll(settings.chosen());
      FileStore store =
          new FileStore(log.io(), LocationProviders.locationsFor(table.location(), properties));
      Shard shard = log.owner().shard();
      files = new TableFiles(shard == null ? store : store.ofShard(shard.index()));
      files.markUnreliableBelow(PropertyUtil.propertyAsLong(table.properties(), DOUBT_BELOW, 0));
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
    return WriteProperties.merge(log.metadata().properties(), applied(), wantedProperties(of));
  }

  Map<String, String> wantedProperties(TableLayout of) {
    return settings.properties(of);
  }

  boolean isRepairing() {
    return repairing;
  }

  /** From now until the next commit, accepts the table whatever other engines have done to it. */
  void beginRepair() {
    repairing = true;
    log.refresh();
    CommitRecord record = log.record();
    if (record != null
        && ColumnMap.fingerprint(log.metadata().schema()) != record.columns().fingerprint()) {
      useLayout(TableLayout.of(log.metadata(), record.columns()));
    }
  }

  /**
   * Reads the catalog, checks what others have done, and follows the rows that they have moved.
   *
   * @param needsFiles whether to list the table's files even if nothing has happened
   */
  void sync(boolean needsFiles) {
    log.refresh();
    CommitRecord record = log.record();
    if (record == null) {
      return;
    }
    ExternalCommitValidator validator = new ExternalCommitValidator(log, record);
    boolean accounted = repairing || validator.validate();
    if (layout == null) {
      layout = TableLayout.of(log.metadata(), record.columns());
    }
    if (listed && log.isSharded() && hasSameFiles(validator)) {
      listedHead = headId();
    } else if (listed ? headId() != listedHead : needsFiles || headId() != record.snapshotId()) {
      if (!repairing) {
        validator.validateCopyOnWriteDeletes(
            listed ? listedHead : record.snapshotId(), new AddedRowsCheck(log));
      }
      follow(record);
    }
    if (!accounted) {
      TableFiles whole = log.isSharded() ? wholeTable() : files();
      validator.validateRowCount(whole.committedRows());
      validator.validateFiles(whole.committed().stream().map(StoredFile::file));
    }
  }

  /** Spares a shard the reading of all manifests after each commit of the others. */
  private boolean hasSameFiles(ExternalCommitValidator validator) {
    return listedForm.equals(form(log.metadata()))
        && validator.onlyShardsSince(listedHead)
        && !files().anyMixed();
  }

  private static List<Integer> form(TableMetadata table) {
    return List.of(table.currentSchemaId(), table.defaultSpecId(), table.formatVersion());
  }

  private TableFiles wholeTable() {
    TableFiles whole = new TableFiles(new FileStore(log.io(), log.operations().locationProvider()));
    whole.reload(log.metadata().currentSnapshot(), log.metadata().specsById());
    return whole;
  }

  /** Rises whenever the manifests are read. */
  long listings() {
    return listings;
  }

  /** The rows of the whole table, once this writer's files have so many. */
  long tableRows(long ownRows) {
    return log.isSharded() ? requireNonNull(log.record()).rows() - listedRows + ownRows : ownRows;
  }

  void allowMixedFileRemoval(BooleanSupplier condition) {
    mixedFilesMayGo = condition;
  }

  /** Checks that the removal of all this writer's files would take no row that must stay. */
  void checkReplacement() {
    if (files().anyMixed() && !mixedFilesMayGo.getAsBoolean()) {
      throw new TableStateException(
          INCOMPATIBLE_TABLE_CHANGE,
          "The table %s cannot follow a truncate, since another engine's compaction has mixed the rows of its shards."
              .formatted(log.name()),
          "");
    }
  }

  private void follow(CommitRecord record) {
    boolean first = !listed;
    long headBefore = first ? record.snapshotId() : listedHead;
    long rowsBefore = rows();
    boolean moved = listFiles(log.metadata());
    if (!log.isSharded()
        && listedRows < rowsBefore
        && record.columns().mode() == TableMode.HISTORY) {
      judgeLoss(headBefore, record);
    }
    if (first) {
      return;
    }
    if (moved
        && log.isSharded()
        && !requireNonNull(layout).columns().equals(requireNonNull(log.record()).columns())) {
      throw new StaleWriterException(
          "Another engine rewrote files of "
              + log.name()
              + " with columns that are new to this writer");
    }
    if (moved) {
      openCommit().relocatePendingDeletes();
    }
    boolean carriesRows =
        files().isReplacing() && requireNonNull(layout).mode() != TableMode.MIRROR;
    if (carriesRows && listedRows < rowsBefore) {
      throw new StaleWriterException(
          "Another engine deleted rows from " + log.name() + " while they were being carried over");
    }
  }

  private void judgeLoss(long headBefore, CommitRecord record) {
    TableLayout current = requireNonNull(layout);
    TableMetadata table = log.metadata();
    if (current.mode() != TableMode.HISTORY
        || current.columns().key().isEmpty()
        || table.currentSnapshot() == null) {
      return;
    }
    long below =
        new HistoryDeletionCheck(files(), table, current)
            .unreliableBelow(table.snapshot(headBefore), record.nextSequence());
    if (below > files().unreliableBelow()) {
      files().markUnreliableBelow(below);
      log.setOnNextCommit(DOUBT_BELOW, Long.toString(below));
    }
  }

  /** Reads the head's manifests under this metadata's specs, and tells whether rows have moved. */
  boolean listFiles(TableMetadata table) {
    files().keepBoundsOf(boundedFields());
    boolean moved = files().reload(table.currentSnapshot(), table.specsById());
    listed = true;
    listings++;
    listedForm = form(table);
    listedHead = headId();
    listedRows = files().committedRows();
    return moved;
  }

  /** Takes note of this writer's own commit, which the files already reflect. */
  void committed(CommitRecord record, Snapshot snapshot) {
    bytesWritten += snapshot.snapshotId() == listedHead ? 0 : addedBytes(snapshot);
    repairing = false;
    listed = true;
    listedHead = record.snapshotId();
    listedRows = ownRows(record);
    if (openCommit != null) {
      openCommit.committed();
    }
  }

  /** Takes note of a snapshot of maintenance, which leaves the open commit open. */
  void maintained(CommitRecord record, Snapshot snapshot) {
    bytesRewritten += addedBytes(snapshot);
    listedHead = record.snapshotId();
    listedRows = ownRows(record);
  }

  private long ownRows(CommitRecord record) {
    return log.isSharded() ? files().committedRows() : record.rows();
  }

  boolean isListed() {
    return listed;
  }

  long bytesWritten() {
    return bytesWritten;
  }

  long bytesRewritten() {
    return bytesRewritten;
  }

  private static long addedBytes(Snapshot snapshot) {
    return PropertyUtil.propertyAsLong(snapshot.summary(), SnapshotSummary.ADDED_FILE_SIZE_PROP, 0);
  }

  /** The committed rows that no position delete covers. */
  long rows() {
    CommitRecord record = log.record();
    return listed || record == null ? listedRows : record.rows();
  }

  /** Zero for a table with no snapshot. */
  long headId() {
    Snapshot head = log.metadata().currentSnapshot();
    return head == null ? 0 : head.snapshotId();
  }

  /** Searches the files, which must be listed and hold every change. */
  Optional<RowSearch> search(List<Integer> columns, boolean repeated, long nextSequence) {
    TableLayout current = requireNonNull(layout);
    if (current.mode() == TableMode.HISTORY
        && (current.columns().key().isEmpty()
            || IntStream.range(0, current.width())
                .anyMatch(at -> current.predecessors(at).length > 0))) {
      return Optional.empty();
    }
    if (searchedFields.addAll(columns.stream().map(at -> current.field(at).fieldId()).toList())) {
      files().keepBoundsOf(boundedFields());
      if (listed) {
        listFiles(log.metadata());
      }
    }
    openCommit().seal();
    OptionalLong start =
        current.mode() == TableMode.HISTORY
            ? historyStart.of(files(), current, nextSequence)
            : OptionalLong.of(0);
    return start.isEmpty()
        ? Optional.empty()
        : Optional.of(new ColumnSearch(openCommit(), columns, repeated, start.getAsLong()));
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

  private Map<String, String> applied() {
    CommitRecord record = log.record();
    return record == null ? Map.of() : record.applied();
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
