package io.icewake.writer.table;

import static java.util.Objects.requireNonNull;

import io.icewake.index.TableIndex;
import io.icewake.writer.Conversion;
import io.icewake.writer.Load;
import io.icewake.writer.MaintenanceJob;
import io.icewake.writer.MaintenanceOptions;
import io.icewake.writer.RowChange;
import io.icewake.writer.RowSearch;
import io.icewake.writer.Shard;
import io.icewake.writer.Slice;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableWriter;
import io.icewake.writer.WriterStats;
import io.icewake.writer.buffer.ChangeBuffer;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.commit.FencedTableOps;
import io.icewake.writer.load.TableLoad;
import io.icewake.writer.schema.ColumnMap;
import io.icewake.writer.schema.PartitionSpecs;
import io.icewake.writer.schema.SchemaEvolution;
import io.icewake.writer.schema.TableLayout;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.apache.iceberg.DataFile;
import org.jspecify.annotations.Nullable;

/** Routes changes, copies and commits to the parts that do the work, and guards their order. */
final class IcebergTableWriter implements TableWriter {
  private final WriterState state;
  private final FencedTableOps ops;
  private final TableOptions options;
  private final TableMaintenance maintenance;
  private final int formatVersion;
  private final Clock clock;
  private final AtomicLong nextSequence;
  private @Nullable TableShape shape;
  private List<Object> committed = List.of();
  private @Nullable ChangeBuffer buffer;
  private boolean copying;

  /** Set on entering a method and cleared on leaving it, so an exception leaves it set. */
  private boolean spent;

  IcebergTableWriter(WriterState state, TableOptions options, int formatVersion, Clock clock) {
    this.state = state;
    this.clock = clock;
    this.ops = state.ops();
    this.options = options;
    this.maintenance = new TableMaintenance(state, clock);
    this.formatVersion = formatVersion;
    CommitRecord record = ops.record();
    Shard shard = ops.owner().shard();
    long first = shard == null ? 1 : shard.firstSequence();
    this.nextSequence = new AtomicLong(record == null ? first : record.nextSequence());
  }

  @Override
  public Optional<Stamp> stamp() {
    return Optional.ofNullable(ops.record())
        .filter(record -> !ops.isSharded() || !record.position().isEmpty())
        .map(
            record ->
                new Stamp(
                    UUID.fromString(ops.metadata().uuid()),
                    state.headId(),
                    record.position(),
                    record.notes()));
  }

  @Override
  public Load load(TableShape next, Instant time, Slice slice, Slice archived) {
    return load(next, time, old -> old);
  }

  @Override
  public java.util.OptionalLong replace(Slice s, Slice a, Iterable<@Nullable Object[]> r, Instant t) {
    throw new UnsupportedOperationException();
  }

  @Override
  public boolean scan(Slice s, java.util.function.Consumer<@Nullable Object[]> r) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void markGap(Instant t) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void fill(Map<Integer, Object> v) {
    throw new UnsupportedOperationException();
  }

  @Override
  public Load loadReplacement(TableShape next, Instant time, Slice slice, Slice archived) {
    return load(next, time, old -> old.matchedByName(next));
  }

  private Load load(TableShape next, Instant time, Function<TableLayout, TableLayout> match) {
    checkWhole();
    enter();
    state.beginRepair();
    TableLayout old = state.layout();
    TableLayout layout =
        SchemaEvolution.forCopy(old == null ? null : match.apply(old), next, options);
    ops.stageCreate(layout.schema(), formatVersion);
    if (keepsOldRows() && bufferedBytes() > 0) {
      state.sync(true);
      flush(false);
    }
    buffer = null;
    copying = true;
    Load copy =
        new TableLoad(
            layout,
            state.writers(layout),
            ops.metadata().location() + " at " + state.headId(),
            time,
            nextSequence::getAndIncrement,
            keepsOldRows() ? () -> ops.setOnNextCommit("icewake.last-gap", time.toString()) : null,
            files -> {
              enter();
              replaceRows(layout, files);
              shape = next;
              copying = false;
              leave();
            });
    leave();
    return copy;
  }

  @Override
  public boolean reshape(TableShape next) {
    checkWhole();
    checkNotCopying();
    if (next.equals(shape)) {
      return true;
    }
    enter();
    state.sync(bufferedBytes() > 0);
    TableLayout old = state.layout();
    Optional<TableLayout> layout =
        old == null
            ? Optional.of(SchemaEvolution.forCopy(null, next, options))
            : SchemaEvolution.inPlace(old, next, options);
    if (layout.isPresent()) {
      ops.stageCreate(layout.get().schema(), formatVersion);
      // Files name their columns by id, so rows on disk need no converting.
      flush(false);
      use(layout.get());
      if (next.key().isEmpty()) {
        state.index().unload();
      }
      shape = next;
    }
    leave();
    return layout.isPresent();
  }

  @Override
  public void convert(List<Conversion> conversions, boolean beforeCopy) {
    checkWhole();
    checkNotCopying();
    if (conversions.isEmpty() || state.layout() == null) {
      return;
    }
    enter();
    if (beforeCopy) {
      state.beginRepair();
    }
    state.sync(true);
    flush(false);
    if (FileReplacement.byConversion(state, conversions, options.partitionBy())) {
      buffer = null;
      shape = null;
    }
    leave();
  }

  @Override
  public void requireAbsent(@Nullable Object[] row, String description, String fix) {
    checkNotCopying();
    enter();
    buffer().requireAbsent(row, description, fix);
    leave();
  }

  @Override
  public void apply(RowChange change, long sourceTimeMicros) {
    checkNotCopying();
    if (shape == null) {
      throw new IllegalStateException("A shape or a copy must come before the first change");
    }
    enter();
    state.counters().changes++;
    if (change instanceof RowChange.Truncate && options.mode() != TableMode.HISTORY) {
      if (options.mode() == TableMode.SOFT_DELETE) {
        state.sync(true);
        flush(false);
      }
      replaceRows(state.openCommit().layout(), List.of());
    } else {
      buffer().apply(change, sourceTimeMicros);
    }
    leave();
  }

  @Override
  public Optional<RowSearch> search(List<Integer> columns, boolean repeated) {
    checkNotCopying();
    flushed(() -> {});
    return state.search(columns, repeated, nextSequence.get());
  }

  @Override
  public long bufferedBytes() {
    return buffer == null ? 0 : buffer.bytes();
  }

  @Override
  public void spill() {
    if (bufferedBytes() > 0) {
      enter();
      // Files that another engine has rewritten may be gone, and a flush may have to read some.
      state.sync(true);
      flush(true);
      state.openCommit().spill();
      leave();
    }
  }

  @Override
  public boolean hasChanges() {
    CommitRecord record = ops.record();
    TableLayout layout = state.layout();
    if (record == null || layout == null) {
      return layout != null;
    }
    return bufferedBytes() > 0
        || state.isRepairing()
        || state.hasPendingRows()
        || (!ops.isSharded() && !isCommitted(layout, record));
  }

  /** Whether the table has these columns, and the partitioning and properties that are wanted. */
  boolean isCommitted(TableLayout layout, CommitRecord record) {
    // Asked after each task of an idle table, where comparing the same objects costs nothing.
    List<Object> both = List.of(layout, record);
    if (both.equals(committed)
        || (layout.columns().equals(record.columns())
            && hasWantedTerms(layout)
            && state.wantedProperties(layout).equals(record.applied())
            && formatVersion <= ops.metadata().formatVersion())) {
      committed = both;
      return true;
    }
    return false;
  }

  @Override
  public void prepareCommit() {
    long stored = WriterFigures.storedBytes(state);
    if (buffer != null && buffer.bytes() > 0 && buffer.isCostlyToFlush(state.rows(), stored)) {
      flushed(() -> state.openCommit().seal());
    }
  }

  @Override
  public Stamp commit(String position, Map<String, String> notes) {
    checkNotCopying();
    if (state.layout() == null) {
      throw new IllegalStateException("A shape or a copy must come before the first commit");
    }
    enter();
    state.sync(true);
    if (shape == null && !ops.isSharded()) {
      use(PartitionSpecs.apply(requireNonNull(state.layout()), options.partitionBy()));
    }
    flush(false);
    if (ops.isSharded()) {
      // Other shards have most likely committed during the flush.
      state.openCommit().seal();
      state.sync(true);
    }
    new TableCommitter(state, formatVersion, clock).publish(position, notes, nextSequence.get());
    maintenance.committed();
    leave();
    return stamp().orElseThrow();
  }

  @Override
  public void refresh() {
    enter();
    state.sync(false);
    state.index().ifOpen().ifPresent(TableIndex::rebalance);
    leave();
  }

  @Override
  public Optional<MaintenanceJob> planMaintenance(MaintenanceOptions limits, boolean thorough) {
    enter();
    Optional<MaintenanceJob> job = maintenance.plan(limits, thorough);
    leave();
    return job;
  }

  @Override
  public Optional<MaintenanceJob> planSmallMaintenance(MaintenanceOptions limits, long limit) {
    enter();
    Optional<MaintenanceJob> job = maintenance.planSmall(limits, limit);
    leave();
    return job;
  }

  @Override
  public void finishMaintenance(MaintenanceJob job) {
    enter();
    maintenance.finish(job);
    leave();
  }

  @Override
  public WriterStats stats() {
    return WriterFigures.of(state);
  }

  @Override
  public void close() {
    spent = true;
    buffer = null;
    state.close();
  }

  /** Does work that needs every change so far to be in the open commit's files. */
  void flushed(Runnable work) {
    enter();
    state.sync(true);
    flush(false);
    work.run();
    leave();
  }

  /** Takes a layout that is committed already. Only work that is {@link #flushed} may call it. */
  void adopt(TableLayout layout, TableShape next) {
    use(layout);
    shape = next;
  }

  private void replaceRows(TableLayout layout, List<DataFile> copy) {
    buffer = null;
    FileReplacement.byCopy(state, layout, copy, keepsOldRows());
  }

  private boolean keepsOldRows() {
    TableLayout old = state.layout();
    return old != null && old.mode() == options.mode() && old.mode() != TableMode.MIRROR;
  }

  private boolean hasWantedTerms(TableLayout layout) {
    return layout.columns().terms().stream()
        .map(ColumnMap.Term::text)
        .toList()
        .equals(options.partitionBy());
  }

  private ChangeBuffer buffer() {
    if (buffer == null) {
      buffer = ChangeBuffer.of(state.openCommit(), nextSequence::getAndIncrement);
    }
    return buffer;
  }

  private void use(TableLayout layout) {
    buffer = null;
    state.useLayout(layout);
  }

  private void flush(boolean keepHot) {
    if (buffer != null && buffer.bytes() > 0) {
      buffer.flush(keepHot);
    }
  }

  private void checkWhole() {
    if (ops.isSharded()) {
      throw new IllegalStateException("A shard can neither copy its table nor reshape it alone");
    }
  }

  private void checkNotCopying() {
    if (copying) {
      throw new IllegalStateException("The copy of " + ops.name() + " is not finished");
    }
  }

  private void enter() {
    if (spent) {
      throw new IllegalStateException("The writer of " + ops.name() + " has failed or is closed");
    }
    spent = true;
  }

  private void leave() {
    spent = false;
  }
}
