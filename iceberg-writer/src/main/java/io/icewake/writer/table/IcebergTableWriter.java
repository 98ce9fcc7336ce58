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
import io.icewake.writer.load.StagedRows;
import io.icewake.writer.load.TableLoad;
import io.icewake.writer.lookup.IncomingRows;
import io.icewake.writer.schema.PartitionSpecs;
import io.icewake.writer.schema.SchemaEvolution;
import io.icewake.writer.schema.TableLayout;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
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
  private final StoredRows stored;
  private final LayoutCheck layoutCheck;
  private final String process;
  private @Nullable TableShape shape;
  private @Nullable ChangeBuffer buffer;
  private final WriterGuard guard;

  /** Whether a copy or a gap waits for its commit, although it may have changed no row. */
  private boolean marked;

  IcebergTableWriter(
      WriterState state, TableOptions options, int formatVersion, Clock clock, String process) {
    this.process = process;
    this.state = state;
    this.clock = clock;
    this.ops = state.ops();
    this.guard = new WriterGuard(ops);
    this.options = options;
    this.maintenance = new TableMaintenance(state, clock);
    this.formatVersion = formatVersion;
    CommitRecord record = ops.record();
    Shard shard = ops.owner().shard();
    long first = shard == null ? 1 : shard.firstSequence();
    this.nextSequence = new AtomicLong(record == null ? first : record.nextSequence());
    this.stored = new StoredRows(state, nextSequence);
    this.layoutCheck = new LayoutCheck(state, options.partitionBy(), formatVersion);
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
    return load(new CopyRequest(next, time, slice, archived, false));
  }

  @Override
  public Load loadReplacement(TableShape next, Instant time, Slice slice, Slice archived) {
    return load(new CopyRequest(next, time, slice, archived, true));
  }

  private Load load(CopyRequest request) {
    guard.checkWhole();
    guard.enter();
    boolean wasRepairing = state.isRepairing();
    state.setRepairing(true);
    if (bufferedBytes() > 0
        && (state.keepsOldRows(options.mode()) || !request.isWhole() || request.hasArchive())) {
      flushAll();
    }
    state.beginRepair();
    CopyPublisher copy = new CopyPublisher(state, stored, nextSequence, options, request);
    state.stageCreate(copy.layout().schema(), formatVersion);
    guard.setCopying(true);
    TableLoad.Target target =
        new TableLoad.Target() {
          @Override
          public long finish(StagedRows rows, boolean afterGap) {
            long differences = guard.call(() -> copy.publish(rows, afterGap, () -> flush(false)));
            buffer = null;
            shape = request.shape();
            guard.setCopying(false);
            marked = true;
            return differences;
          }

          @Override
          public void suspend() {
            state.setRepairing(wasRepairing);
            guard.setCopying(false);
          }
        };
    Load load =
        new TableLoad(copy.layout(), state.writers(copy.layout()), copy.start(process), target);
    guard.leave();
    return load;
  }

  @Override
  public OptionalLong replace(
      Slice slice, Slice archived, Iterable<@Nullable Object[]> rows, Instant time) {
    flushShaped();
    return guard.call(() -> stored.replace(slice, archived, IncomingRows.of(rows), time));
  }

  @Override
  public boolean scan(Slice slice, Consumer<@Nullable Object[]> rows) {
    flushShaped();
    return guard.call(() -> stored.scan(slice, rows));
  }

  @Override
  public void markGap(Instant time) {
    guard.checkNotCopying();
    if (state.keepsOldRows(options.mode())) {
      flushed(() -> stored.markGap(time));
      marked = true;
    }
  }

  @Override
  public void fill(Map<Integer, Object> values) {
    if (!values.isEmpty()) {
      flushShaped();
      buffer = null;
      flushed(() -> FileReplacement.byFilling(state, rows -> rows.withDefaults(values)));
    }
  }

  @Override
  public boolean reshape(TableShape next) {
    guard.checkWhole();
    guard.checkNotCopying();
    if (next.equals(shape)) {
      return true;
    }
    guard.enter();
    state.sync(bufferedBytes() > 0);
    TableLayout old = state.layout();
    Optional<TableLayout> layout =
        old == null
            ? Optional.of(SchemaEvolution.forCopy(null, next, options))
            : SchemaEvolution.inPlace(old, next, options);
    if (layout.isPresent()) {
      state.stageCreate(layout.get().schema(), formatVersion);
      // Files name their columns by id, so rows on disk need no converting.
      flush(false);
      use(layout.get());
      if (next.key().isEmpty()) {
        state.index().unload();
      }
      shape = next;
    }
    guard.leave();
    return layout.isPresent();
  }

  @Override
  public void convert(List<Conversion> conversions, boolean beforeCopy) {
    guard.checkWhole();
    guard.checkNotCopying();
    if (conversions.isEmpty() || state.layout() == null) {
      return;
    }
    guard.enter();
    if (beforeCopy) {
      state.beginRepair();
    }
    flushAll();
    if (FileReplacement.byConversion(state, conversions, options.partitionBy())) {
      buffer = null;
      shape = null;
    }
    guard.leave();
  }

  @Override
  public void requireAbsent(@Nullable Object[] row, String description, String fix) {
    guard.checkNotCopying();
    guard.enter();
    buffer().requireAbsent(row, description, fix);
    guard.leave();
  }

  @Override
  public void apply(RowChange change, long sourceTimeMicros) {
    guard.checkNotCopying();
    checkShaped();
    guard.enter();
    state.counters().changes++;
    if (change instanceof RowChange.Truncate && options.mode() != TableMode.HISTORY) {
      if (options.mode() == TableMode.SOFT_DELETE) {
        flushAll();
      }
      buffer = null;
      FileReplacement.byTruncate(state, state.keepsOldRows(options.mode()));
    } else {
      buffer().apply(change, sourceTimeMicros);
    }
    guard.leave();
  }

  @Override
  public Optional<RowSearch> search(List<Integer> columns, boolean repeated) {
    guard.checkNotCopying();
    flushed(() -> {});
    return stored.search(columns, repeated);
  }

  @Override
  public long bufferedBytes() {
    return buffer == null ? 0 : buffer.bytes();
  }

  @Override
  public void spill() {
    if (bufferedBytes() > 0) {
      guard.enter();
      // Files that another engine has rewritten may be gone, and a flush may have to read some.
      state.sync(true);
      flush(true);
      state.openCommit().spill();
      guard.leave();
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
        || marked
        || state.isRepairing()
        || state.hasPendingRows()
        || (!ops.isSharded() && !layoutCheck.isCommitted(layout, record));
  }

  @Override
  public void prepareCommit() {
    long bytes = WriterFigures.storedBytes(state);
    if (buffer != null && buffer.bytes() > 0 && buffer.isCostlyToFlush(state.rows(), bytes)) {
      flushed(() -> state.openCommit().seal());
    }
  }

  @Override
  public Stamp commit(String position, Map<String, String> notes) {
    guard.checkNotCopying();
    if (state.layout() == null) {
      throw new IllegalStateException("A shape or a copy must come before the first commit");
    }
    guard.enter();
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
    marked = false;
    guard.leave();
    return stamp().orElseThrow();
  }

  @Override
  public void refresh() {
    guard.enter();
    state.sync(false);
    state.index().ifOpen().ifPresent(TableIndex::rebalance);
    guard.leave();
  }

  @Override
  public Optional<MaintenanceJob> planMaintenance(MaintenanceOptions limits, boolean thorough) {
    return guard.call(() -> maintenance.plan(limits, thorough));
  }

  @Override
  public Optional<MaintenanceJob> planSmallMaintenance(MaintenanceOptions limits, long limit) {
    return guard.call(() -> maintenance.planSmall(limits, limit));
  }

  @Override
  public void finishMaintenance(MaintenanceJob job) {
    guard.enter();
    maintenance.finish(job);
    guard.leave();
  }

  @Override
  public WriterStats stats() {
    return WriterFigures.of(state);
  }

  @Override
  public void close() {
    guard.close();
    buffer = null;
    state.close();
  }

  /** Does work that needs every change so far to be in the open commit's files. */
  void flushed(Runnable work) {
    guard.enter();
    flushAll();
    work.run();
    guard.leave();
  }

  /** Takes a layout that is committed already. Only work that is {@link #flushed} may call it. */
  void adopt(TableLayout layout, TableShape next) {
    use(layout);
    shape = next;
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

  private void flushShaped() {
    guard.checkWhole();
    guard.checkNotCopying();
    checkShaped();
    flushed(() -> {});
  }

  private void flushAll() {
    state.sync(true);
    flush(false);
  }

  private void flush(boolean keepHot) {
    if (buffer != null && buffer.bytes() > 0) {
      buffer.flush(keepHot);
    }
  }

  private void checkShaped() {
    if (shape == null) {
      throw new IllegalStateException("A shape or a copy must come before the first change");
    }
  }
}
