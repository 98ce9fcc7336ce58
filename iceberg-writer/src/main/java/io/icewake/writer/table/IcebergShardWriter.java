package io.icewake.writer.table;

import static io.icewake.writer.WriterErrorCode.INCOMPATIBLE_TABLE_CHANGE;
import static java.util.Objects.requireNonNull;

import io.icewake.writer.ColumnRevision;
import io.icewake.writer.RowChange;
import io.icewake.writer.Shard;
import io.icewake.writer.ShardWriter;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import io.icewake.writer.TableWriter;
import io.icewake.writer.buffer.LiveRowLookup;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.commit.FencedTableOps;
import io.icewake.writer.commit.PendingMetadata;
import io.icewake.writer.commit.ShardCommitRecord;
import io.icewake.writer.files.MovedRows;
import io.icewake.writer.manifests.FileDelta;
import io.icewake.writer.schema.SchemaEvolution;
import io.icewake.writer.schema.ShapeUnion;
import io.icewake.writer.schema.TableLayout;
import java.time.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.Snapshot;
import org.jspecify.annotations.Nullable;

/** Adds to the one writer what shards must agree on: columns, truncates and rows that move. */
final class IcebergShardWriter implements ShardWriter {
  private static final String COLUMN_NOTE = "icewake.source-schemas";

  private final WriterState state;
  private final FencedTableOps ops;
  private final Shard shard;
  private final TableOptions options;
  private final int formatVersion;
  private final Clock clock;
  private final IcebergTableWriter rows;
  private final LayoutCheck layoutCheck;
  private @Nullable TableShape shape;

  /** The note that the table had when this writer took its shape. */
  private String shapeNote = "";

  IcebergShardWriter(WriterState state, TableOptions options, int formatVersion, Clock clock) {
    this.state = state;
    this.ops = state.ops();
    this.shard = requireNonNull(ops.owner().shard());
    this.options = options;
    this.formatVersion = formatVersion;
    this.clock = clock;
    this.rows = new IcebergTableWriter(state, options, formatVersion, clock, "");
    this.layoutCheck = new LayoutCheck(state, options.partitionBy(), formatVersion);
  }

  @Override
  public TableWriter rows() {
    return rows;
  }

  @Override
  public TableShape cover(TableShape wanted) {
    Optional<TableShape> covered = Optional.empty();
    while (covered.isEmpty()) {
      covered = tryToKeep(wanted);
    }
    return covered.get();
  }

  @Override
  public Optional<TableShape> revise(ColumnRevision revision, String basis) {
    boolean onlyCovers =
        revision.note().equals(basis) && revision.drops().isEmpty() && revision.renames().isEmpty();
    if (onlyCovers
        && shape != null
        && shapeNote.equals(basis)
        && ShapeUnion.of(shape, revision.wanted()).equals(shape)) {
      return Optional.of(shape);
    }
    AtomicBoolean done = new AtomicBoolean();
    rows.flushed(
        () -> {
          CommitAttempts attempts = new CommitAttempts(ops);
          while (columnNote().equals(basis)) {
            if (tryToRevise(revision)) {
              done.set(true);
              return;
            }
            attempts.requireAnother();
            state.sync(true);
          }
        });
    if (!done.get()) {
      return Optional.empty();
    }
    shape = ShapeUnion.shapeOf(requireNonNull(state.layout()));
    shapeNote = revision.note();
    return Optional.of(shape);
  }

  @Override
  public String columnNote() {
    return ops.record() == null ? "" : ops.metadata().properties().getOrDefault(COLUMN_NOTE, "");
  }

  @Override
  public Optional<TableShape> coverStored() {
    for (Optional<TableShape> stored = tableShape(); stored.isPresent(); stored = tableShape()) {
      Optional<TableShape> covered = tryToKeep(stored.get());
      if (covered.isPresent()) {
        return covered;
      }
    }
    return Optional.empty();
  }

  @Override
  public Optional<TableShape> tableShape() {
    return Optional.ofNullable(ops.record())
        .map(last -> ShapeUnion.shapeOf(TableLayout.of(ops.metadata(), last.columns())));
  }

  private Optional<TableShape> tryToKeep(TableShape wanted) {
    return revise(new ColumnRevision(Set.of(), Map.of(), wanted, columnNote()), columnNote());
  }

  /** Field ids are settled in the catalog before any file has them. */
  private boolean tryToRevise(ColumnRevision revision) {
    CommitRecord last = ops.record();
    TableLayout stored = last == null ? null : TableLayout.of(ops.metadata(), last.columns());
    TableShape union =
        stored == null
            ? ShapeUnion.numbered(revision.wanted())
            : ShapeUnion.revised(ShapeUnion.shapeOf(stored), revision);
    TableLayout layout =
        stored == null
            ? SchemaEvolution.forCopy(null, union, options)
            : SchemaEvolution.inPlace(stored, union, options)
                .orElseThrow(() -> cannotFollow(stored));
    if (last == null
        || !layoutCheck.isCommitted(layout, last)
        || !revision.note().equals(columnNote())) {
      if (!publish(layout, last, revision.note())) {
        return false;
      }
      state.sync(true);
    }
    rows.adopt(layout, union);
    return true;
  }

  private TableStateException cannotFollow(TableLayout stored) {
    String fault =
        stored.mode() == options.mode()
            ? " is partitioned by a column that the source no longer sends."
            : " has another mode.";
    return new TableStateException(
        INCOMPATIBLE_TABLE_CHANGE, "The table " + ops.name() + fault, "");
  }

  private boolean publish(TableLayout layout, @Nullable CommitRecord last, String note) {
    ops.stageCreate(layout.schema(), formatVersion);
    PendingMetadata staged = ops.begin(clock);
    Map<String, String> properties = new HashMap<>(state.properties(layout));
    if (!note.isEmpty()) {
      properties.put(COLUMN_NOTE, note);
    }
    staged.evolve(layout, properties, formatVersion);
    String position = last == null ? "" : last.position();
    Snapshot snapshot = staged.addMaintenance(DataOperations.APPEND, new FileDelta(), position);
    return ops.commit(
        staged,
        new CommitRecord(
            UUID.randomUUID().toString(),
            ops.owner().epoch(),
            position,
            last == null ? Map.of() : last.notes(),
            snapshot.snapshotId(),
            snapshot.sequenceNumber(),
            last == null ? 0 : last.rows(),
            true,
            last == null ? shard.firstSequence() : last.nextSequence(),
            layout.columns(),
            state.wantedProperties(layout)));
  }

  @Override
  public Map<Integer, Stamp> stamps() {
    Map<Integer, Stamp> stamps = new TreeMap<>();
    for (int index = 0; ops.record() != null && index < shard.count(); index++) {
      ShardCommitRecord found =
          ShardCommitRecord.find(ops.name().toString(), index, ops.metadata().properties())
              .orElse(null);
      if (found != null && !found.position().isEmpty()) {
        UUID table = UUID.fromString(ops.metadata().uuid());
        stamps.put(index, new Stamp(table, state.headId(), found.position(), found.notes()));
      }
    }
    return stamps;
  }

  @Override
  public void truncate(BooleanSupplier alone, long sourceTimeMicros) {
    state.allowMixedFileRemoval(() -> options.mode() == TableMode.MIRROR && alone.getAsBoolean());
    if (options.mode() == TableMode.SOFT_DELETE) {
      rows.flushed(state::checkReplacement);
    }
    rows.apply(new RowChange.Truncate(), sourceTimeMicros);
  }

  @Override
  public Optional<@Nullable Object[]> find(@Nullable Object[] key) {
    List<@Nullable Object[]> found = new ArrayList<>();
    List<@Nullable Object[]> keys = new ArrayList<>();
    keys.add(key);
    rows.flushed(
        () ->
            LiveRowLookup.read(state.openCommit(), keys, (row, number) -> found.add(row.clone())));
    return found.stream().findFirst();
  }

  @Override
  public void handOver(Map<String, @Nullable Object[]> keys, Predicate<@Nullable Object[]> needed) {
    List<String> names = List.copyOf(keys.keySet());
    rows.flushed(
        () ->
            LiveRowLookup.read(
                state.openCommit(),
                List.copyOf(keys.values()),
                (row, number) -> {
                  if (needed.test(row)) {
                    movedRows().write(names.get(number), state.openCommit().writers(), row);
                  }
                }));
  }

  @Override
  public boolean takeOver(String name, @Nullable Object[] row) {
    return movedRows().fill(name, requireNonNull(state.layout()).schema(), row);
  }

  private MovedRows movedRows() {
    return new MovedRows(ops.io(), ops.metadata());
  }
}
