package io.icewake.replication;

import static java.util.Objects.requireNonNull;

import io.icewake.rows.DecidedTable;
import io.icewake.rows.PartitionColumnGuard;
import io.icewake.rows.RejectedValues;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.source.LogPosition;
import io.icewake.source.RejectedValue;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.spool.EventSpool;
import io.icewake.spool.SliceCodec;
import io.icewake.state.PartialCopy;
import io.icewake.text.Json;
import io.icewake.text.Units;
import io.icewake.writer.Column;
import io.icewake.writer.Conversion;
import io.icewake.writer.Load;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableWriter;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The part of a copy that one source snapshot serves, on a worker. It takes over what earlier legs
 * have read, reads on until its time is over or DDL waits for it, and ends the copy if it was the
 * last. A source's transaction is thus never open for long.
 */
final class CopyLeg {
  private static final Logger LOG = LoggerFactory.getLogger(CopyLeg.class);

  private final PipelineSession session;
  private final TableRules rules;
  private final CopyPlan plan;
  private final KeptRows.Leg leg;
  private final SourceSnapshot.Scan scan;
  private final TableWriter writer;
  private final @Nullable ChangeApplier earlier;
  private final @Nullable CommitMetadata last;
  private final Instant time;

  private PartialCopy.@Nullable Kept kept;
  private @Nullable CopyPatch patch;
  private @Nullable CommitMetadata keptTable;
  private Slice slice = Slice.all();
  private Slice toRead = Slice.all();
  private boolean converted;

  private @Nullable Supplier<ChangeApplier> ending;

  CopyLeg(
      PipelineSession session,
      CopyPlan plan,
      KeptRows.Leg leg,
      SourceSnapshot.Scan scan,
      TableWriter writer) {
    this.session = session;
    this.plan = plan;
    this.leg = leg;
    this.scan = scan;
    this.writer = writer;
    rules = plan.rules();
    earlier = plan.earlier();
    last = writer.stamp().map(CommitMetadata::of).orElse(null);
    time = session.clock().instant();
  }

  /** The rows that earlier legs have read, and the table's events since. */
  record Resumed(PartialCopy.Kept kept, EventSpool changes) {}

  /** What bounds a leg, and who hears of its rows. */
  record Limits(long bufferBytes, BooleanSupplier isOver, LongConsumer onResume, Runnable onRow) {}

  /** Returns whether all rows are read, so that {@link #finish} may follow. */
  boolean read(SourceSnapshot snapshot, @Nullable Resumed resumed, Limits limits) {
    if (!scan.table().id().equals(plan.sourceId())) {
      leg.giveUp(false);
      throw TableCopy.restart("it was replaced as its copy began");
    }
    try {
      if (earlier != null && plan.slicesOnly()) {
        UnloggedSlices partitions = earlier.partitionsAt(scan.table());
        slice = partitions.outdated();
        toRead = partitions.toRead();
      }
      if (earlier != null) {
        earlier.narrowArchive();
      }
      if (resumed != null) {
        follow(resumed);
      }
      return load(snapshot, decide(snapshot.position()), limits);
    } catch (CopyPatch.OutdatedException e) {
      leg.giveUp(e.isRecurring());
      throw TableCopy.restart("the rows that were read are outdated, since " + e.getMessage());
    }
  }

  /** Whether {@link #finish} may take long. It needs neither the scan nor the snapshot. */
  boolean finishesAlone() {
    return last != null || kept != null;
  }

  /** Gives the applier that has the copied rows. */
  ChangeApplier finish() {
    return requireNonNull(ending).get();
  }

  private void follow(Resumed resumed) {
    CommitMetadata then = CommitMetadata.parse(resumed.kept.table());
    if (then.source().id().equals(plan.sourceId())
        && !then.areOutdatedBy(rules)
        && SliceCodec.decode(resumed.kept.slice()).equals(slice)) {
      kept = resumed.kept;
      keptTable = then;
      patch =
          new CopyPatch(
              session.source(),
              rules,
              then.decided(session.source(), rules),
              resumed.changes,
              scan.table());
    }
  }

  /** Numbers the scan's columns, decides on them, and lets the source choose their types. */
  private DecidedTable decide(LogPosition snapshot) {
    ColumnHistory.Start history = plan.columnHistory();
    DecidedTable decided =
        patch != null && earlier == null
            ? history.decide(scan.table(), patch.followed())
            : history.decide(scan.table(), snapshot, earlier, last);
    if (last != null) {
      PartitionColumnGuard.requireNone(session.catalog(), rules, decided.decisions());
    }
    SourceTable written = written();
    SourceTable followed =
        patch != null
            ? patch.followed().table()
            : earlier != null && isSlice() ? earlier.followed().table() : null;
    boolean keepsRows = written != null && rules.keepsPast();
    Set<Integer> hidden =
        decided.table().columnsMissingIn(mapper(decided, CopyLeg::ignore).shape());
    if (followed != null && !columnIds(followed).equals(columnIds(decided.table()))) {
      // The log has yet to show the columns that the snapshot has, and with them their defaults.
      throw TableCopy.restart("its columns were changing as its copy began");
    }
    Optional<SourceTable> fitted =
        scan.chooseTypes(
            followed != null
                ? new SourceSnapshot.ScanTarget(
                    followed,
                    hidden,
                    true,
                    false,
                    patch != null ? Slice.none() : scanned(toRead, decided))
                : new SourceSnapshot.ScanTarget(known(), hidden, keepsRows, plan.resync()));
    DecidedTable table = new DecidedTable(fitted.orElse(decided.table()), decided.decisions());
    if (patch != null) {
      requireSame(
          requireNonNull(keptTable).decided(session.source(), rules), patch.followed(), table);
    }
    if (written != null && (keepsRows || isSlice()) && fitted.isPresent()) {
      List<Conversion> conversions = session.source().conversions(written, fitted.get());
      converted = !conversions.isEmpty();
      writer.convert(conversions, true);
    }
    return table;
  }

  private static List<Integer> columnIds(SourceTable table) {
    return table.shape().columns().stream().map(Column::id).toList();
  }

  private void requireSame(DecidedTable then, DecidedTable followed, DecidedTable now) {
    if (!followed.table().shape().equals(now.table().shape())
        || !now.decisions().changedSince(then.decisions()).isEmpty()
        || !session.source().conversions(then.table(), now.table()).isEmpty()) {
      throw new CopyPatch.OutdatedException("its columns are stored in another way", false);
    }
  }

  private boolean load(SourceSnapshot snapshot, DecidedTable table, Limits limits) {
    RejectedValues rejected =
        earlier != null
            ? earlier.rejected()
            : session.rejectedValues(rules, keptTable == null ? 0 : keptTable.rejectedValues());
    Supplier<RowMapper> mappers = () -> mapper(table, rejected);
    TableShape shape = mappers.get().shape();
    UnloggedSlices partitions = partitions(table.table(), shape);
    Load load =
        isReplaced()
            ? writer.loadReplacement(shape, time, slice, partitions.archived())
            : writer.load(shape, time, slice, partitions.archived());
    if (last != null && (earlier == null || earlier.hasGap())) {
      load.markGap();
    }
    Map<Integer, Object> defaults = new HashMap<>();
    List<SourceSnapshot.Chunk> chunks =
        kept == null
            ? chunksOf(scanned(toRead, table))
            : resume(load, table, rejected, defaults, limits);
    ChunkReader.Target target =
        new ChunkReader.Target(load, mappers, time, limits.onRow, limits.bufferBytes);
    ChunkReader reader = new ChunkReader(session, target, chunks);
    Supplier<CommitMetadata> metadata =
        () ->
            CommitMetadata.of(
                plan.name(),
                rules,
                table,
                rejected.count(),
                List.of(),
                null,
                partitions.archived());
    if (leg.isResumable()
        && snapshot.isExact()
        && !shape.key().isEmpty()
        && !converted
        && reader.hasBookmarks()) {
      long before = kept == null ? 0 : kept.rows();
      ChunkReader.Keeper keeper =
          (bookmarks, rows) -> {
            String files =
                load.keep()
                    .orElseThrow(
                        () ->
                            new CopyPatch.OutdatedException("their files cannot be listed", true));
            rejected.publish(rejected.stage());
            leg.keep(
                new PartialCopy.Kept(
                    snapshot.position().text(),
                    Json.write(metadata.get()),
                    files,
                    before + rows,
                    bookmarks,
                    SliceCodec.encode(slice),
                    SliceCodec.encode(partitions.outdated()),
                    SliceCodec.encodeValue(defaults)));
          };
      if (kept != null) {
        // DDL may end the scan before any more is read, and the next patch would then be longer.
        reader.keep(keeper);
      }
      boolean done =
          reader.readUntil(
              () -> limits.isOver.getAsBoolean() || scan.isAwaited(), plan.began(), keeper);
      // At the end too, so that a long copy outlives the failure of its commit.
      if (!done || leg.earlier() != null) {
        reader.keep(keeper);
      }
      if (!done) {
        load.suspend();
        return false;
      }
    } else {
      leg.giveUp(!converted);
      reader.readAll();
    }
    ending = () -> finish(load, metadata, rejected, partitions.outdated());
    return true;
  }

  private List<SourceSnapshot.Chunk> resume(
      Load load,
      DecidedTable table,
      RejectedValues rejected,
      Map<Integer, Object> defaults,
      Limits limits) {
    PartialCopy.Kept before = requireNonNull(kept);
    CopyPatch changes = requireNonNull(patch);
    RowMapper mapper = mapper(table, earlier == null ? rejected : CopyLeg::ignore);
    Map<Integer, Object> added =
        InitialDefaults.stored(changes.initialDefaults(), rules, table)
            .orElseThrow(
                () ->
                    new CopyPatch.OutdatedException(
                        "a new column's default cannot be stored", false));
    Map<Integer, Object> older = SliceCodec.decodeValue(before.initialDefaults());
    for (Column column : mapper.shape().columns()) {
      Optional.ofNullable(column.promote(added.getOrDefault(column.id(), older.get(column.id()))))
          .ifPresent(value -> defaults.put(column.id(), value));
    }
    List<SourceSnapshot.Chunk> chunks =
        scan.resume(before.bookmarks())
            .filter(unused -> load.reuse(before.files(), defaults))
            .orElseThrow(
                () ->
                    new CopyPatch.OutdatedException(
                        "the table was rewritten, or their files are gone", false));
    limits.onResume.accept(before.rows());
    changes.write(
        scan,
        table.table().shape(),
        mapper,
        load,
        limits.bufferBytes,
        DateTimeUtil.microsFromInstant(time));
    return chunks;
  }

  /** Ends the load. A sequel replaces the slices whose partitions have changed between its legs. */
  private ChangeApplier finish(
      Load load, Supplier<CommitMetadata> metadata, RejectedValues rejected, Slice outdated) {
    load.finish();
    if (last != null && load.differences() >= 0) {
      LOG.info(
          "{}: {} differed from the source", rules.name(), Units.count(load.differences(), "row"));
    }
    ChangeApplier applier = new ChangeApplier(session, rules, writer, metadata.get(), rejected);
    if (!outdated.equals(Slice.none())) {
      applier.partitions().outdate(outdated, "its partitions changed during its copy");
    }
    return applier;
  }

  /** What is archived, and what partitions have outdated of the rows that earlier legs read. */
  private UnloggedSlices partitions(SourceTable table, TableShape shape) {
    SourceTable known = written();
    Slice archived = Slice.none();
    if (known != null && rules.keepsDroppedPartitions()) {
      archived =
          earlier != null
              ? earlier.partitions().archived()
              : last == null ? archived : last.archived(rules);
      // The partitions of a table that was replaced are all gone, but none of them was dropped.
      archived =
          isReplaced()
              ? archived
              : Slices.union(archived, session.source().droppedPartitions(known, table));
      archived = Slices.carried(archived, known.shape(), shape, isReplaced());
    }
    if (kept == null || keptTable == null || patch == null) {
      return new UnloggedSlices(rules, archived);
    }
    TableShape then = keptTable.table(session.source(), rules).shape();
    UnloggedSlices partitions =
        new UnloggedSlices(
            rules,
            Slices.union(archived, Slices.carried(keptTable.archived(rules), then, shape, false)));
    patch.outdate(
        partitions, Slices.carried(SliceCodec.decode(kept.outdated()), then, shape, false), shape);
    return partitions;
  }

  private List<SourceSnapshot.Chunk> chunksOf(Slice rows) {
    if (rows.equals(Slice.none())) {
      return List.of();
    }
    return rows.equals(Slice.all()) ? scan.chunks() : scan.chunks(rows).orElseGet(scan::chunks);
  }

  /** A source that gives columns no lasting ids numbers a scan's anew, and its slices with them. */
  private Slice scanned(Slice rows, DecidedTable table) {
    return Slices.carried(rows, table.table().shape(), scan.table().shape(), true);
  }

  /** The table as the stored rows have it. */
  private @Nullable SourceTable written() {
    return earlier != null
        ? earlier.written()
        : last == null ? null : last.table(session.source(), rules);
  }

  /** The table as far as the log was followed. */
  private @Nullable SourceTable known() {
    DecidedTable logged = earlier != null ? earlier.followed() : plan.columnHistory().followed();
    return logged != null ? logged.table() : written();
  }

  private boolean isSlice() {
    return !slice.equals(Slice.all());
  }

  private boolean isReplaced() {
    return last != null && !last.table(session.source(), rules).id().equals(plan.sourceId());
  }

  private RowMapper mapper(DecidedTable table, RowMapper.Rejections rejections) {
    return new RowMapper(rules, table.table().shape(), table.decisions(), rejections);
  }

  private static void ignore(String key, String column, RejectedValue value, long timeMicros) {}
}
