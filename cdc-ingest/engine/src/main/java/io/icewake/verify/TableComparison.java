package io.icewake.verify;

import static java.util.Objects.requireNonNull;

import io.icewake.check.CheckErrorCode;
import io.icewake.replication.InitialDefaults;
import io.icewake.rows.ColumnDecision;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.ColumnTracker;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.PartitionChange;
import io.icewake.source.RowSchema;
import io.icewake.source.ScanException;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceSnapshot.ScanTarget;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.spool.EventSpool;
import io.icewake.text.Units;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.scratch.ByteSorter;
import io.icewake.writer.scratch.ScratchException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares one table in a source snapshot with its mirror, which the log's changes bring up to that
 * snapshot. The digests of all three are sorted by key, and {@link RowReconciler} reads the result
 * once.
 */
final class TableComparison {
  private final MirrorBaseline baseline;
  private final TableRules rules;
  private final SourceTable stored;
  private final Source source;
  private final Verifier.Limits limits;
  private final ColumnTracker tracker;
  private final DecidedTable published;
  private long rows;
  private long rejected;

  TableComparison(MirrorBaseline baseline, Source source, Verifier.Limits limits) {
    this.baseline = baseline;
    this.rules = baseline.rules();
    this.source = source;
    this.limits = limits;
    tracker = new ColumnTracker(source, rules);
    published = baseline.metadata().decided(source, rules);
    stored = published.table();
  }

  /** Compares, once. */
  TableReport run(SourceSnapshot snapshot, ChangesInFlight changes) {
    EventSpool log = changes.of(baseline);
    TableShape storedShape = mapper(published).shape();
    MirrorRows mirror =
        new MirrorRows(
            baseline.table(), rules.mode(), storedShape, baseline.metadata().archived(rules));
    List<String> faults = new ArrayList<>(mirror.faultyColumns());
    boolean readable = faults.isEmpty();
    faults.addAll(mirror.extraColumns(baseline.retired()));
    if (!readable) {
      return TableReport.withoutRows(baseline.name(), VerifyOutcome.DIFFERENT, faults);
    }
    try (ByteSorter sorter = new ByteSorter(limits.memoryBytes() / 2)) {
      ComparedTable target;
      ChangeDigester inFlight;
      try (SourceSnapshot.Scan scan = snapshot.scan(baseline.name())) {
        DecidedTable found = renumbered(scan.table(), log, changes.settled());
        ScanTarget asStored = new ScanTarget(stored, pinned(found), true, false);
        target =
            new ComparedTable(scan.chooseTypes(asStored).orElse(found.table()), found.decisions());
        requireSameTypes(stored, target);
        target.initialDefaults = initialDefaults(log, changes.settled(), target);
        inFlight = new ChangeDigester(target.digester, sorter, limits.memoryBytes() / 2);
        replay(log, changes.settled(), target, inFlight);
        readSource(scan, target, sorter);
      }
      if (!snapshot.isExact()) {
        changes.readToPresent();
        leaveOutUnsettled(log, target, inFlight);
      }
      List<BitSet> deletesOfFile = List.of();
      if (!inFlight.isTruncated()) {
        ColumnProjection projection =
            new ColumnProjection(storedShape, target.mapper.shape(), target.initialDefaults);
        deletesOfFile = mirror.read(projection, target.digester, row -> sorter.add(row.bytes()));
      }
      RowReconciler reconciler =
          new RowReconciler(target.digester, deletesOfFile, inFlight.moves(), limits.listedKeys());
      sorter.drain(bytes -> reconciler.accept(RowDigest.parse(bytes)));
      TableReport.Totals totals = reconciler.finish();
      return new TableReport(
          baseline.name().toString(),
          totals.sum() == 0 && faults.isEmpty() ? VerifyOutcome.EQUAL : VerifyOutcome.DIFFERENT,
          changes.settled().text(),
          rows,
          inFlight.changes(),
          totals,
          reconciler.differences(),
          Stream.concat(faults.stream(), remarks(reconciler).stream()).toList());
    } catch (ScratchException e) {
      throw new NotComparableException(
          "Its keys cannot be sorted in %s: %s. Set TMPDIR to a folder with more room."
              .formatted(
                  System.getProperty("java.io.tmpdir"), requireNonNull(e.getCause()).getMessage()));
    }
  }

  /** The scan's table, with the column ids that the log's schema changes lead to. */
  private DecidedTable renumbered(SourceTable scanned, EventSpool log, LogPosition end) {
    TableDecoder decoder = source.decoder(stored);
    log.schemaChanges(baseline.position(), end)
        .forEach(event -> requireFollowed(decoder.apply(event)));
    SourceTable table = source.renumber(scanned, decoder.table()).orElse(scanned);
    if (!table.id().equals(stored.id())) {
      throw NotComparableException.untilCopied("it was replaced by another table of the same name");
    }
    DecidedTable logged = new DecidedTable(decoder.table(), tracker.carryOver(published, decoder));
    return new DecidedTable(table, tracker.afterSnapshot(logged, null, table));
  }

  /** What old rows get in the columns that are added in flight. {@link #replay} checks the rest. */
  private Map<Integer, Object> initialDefaults(
      EventSpool log, LogPosition end, ComparedTable target) {
    TableDecoder decoder = source.decoder(stored);
    Map<Integer, Object> values = new HashMap<>();
    for (SchemaChangeEvent change : log.schemaChanges(baseline.position(), end)) {
      TableShape before = decoder.table().shape();
      decoder.apply(change);
      values.putAll(InitialDefaults.of(decoder, before));
    }
    TableShape before = decoder.table().shape();
    decoder.reconcile(target.table);
    values.putAll(InitialDefaults.of(decoder, before));
    return InitialDefaults.stored(values, rules, new DecidedTable(target.table, target.decisions))
        .orElseThrow(
            () -> NotComparableException.untilCopied("a new column's default cannot be stored"));
  }

  private void replay(
      EventSpool log, LogPosition end, ComparedTable target, ChangeDigester inFlight) {
    TableDecoder decoder = source.decoder(stored);
    DecidedTable logged = published;
    target.requireSameTreatment(logged.decisions());
    decoder.pinTypes(pinned(logged));
    requireFollowed(decoder.copyWanted());
    SourceTable checked = stored;
    long held = log.countThrough(baseline.position());
    long wanted = log.countThrough(end);
    RowSchema schema = null;
    Consumer<DataChangeEvent> decode = null;
    for (long taken = 1; taken <= wanted; taken++) {
      LogEvent event = log.take();
      if (taken > held && event instanceof DataChangeEvent row) {
        if (decode == null || !row.schema().equals(schema)) {
          schema = row.schema();
          requireFollowed(decoder.follow(schema));
          logged = new DecidedTable(decoder.table(), tracker.afterSchemaChange(logged, decoder));
          decoder.pinTypes(pinned(logged));
          decode = target.decoding(decoder, logged.decisions(), inFlight);
        }
        requireFollowed(decoder.inspect(row));
        if (!decoder.table().equals(checked)) {
          checked = decoder.table();
          requireSameTypes(checked, target);
        }
        if (!decoder.skips(row)) {
          decode.accept(row);
        }
      } else if (taken > held && event instanceof LogEvent.Truncate) {
        inFlight.apply(new RowChange.Truncate(), row -> row);
      } else if (taken > held && event instanceof SchemaChangeEvent change) {
        requireFollowed(decoder.apply(change));
        decode = null;
      }
    }
    requireFollowed(decoder.reconcile(target.table));
    requireFollowed(
        decoder.takePartitionChanges().stream().map(PartitionChange::reason).findFirst());
  }

  /** Takes the events after those of {@link #replay}, which the scan may or may not have seen. */
  private void leaveOutUnsettled(EventSpool log, ComparedTable target, ChangeDigester inFlight) {
    inFlight.unsettle();
    TableDecoder decoder = source.decoder(target.table);
    Consumer<DataChangeEvent> decode = target.decoding(decoder, target.decisions, inFlight);
    RowSchema schema = null;
    while (!log.isEmpty()) {
      LogEvent event = log.take();
      boolean altered = event instanceof LogEvent.Truncate;
      if (event instanceof SchemaChangeEvent change) {
        altered = decoder.apply(change).isPresent();
      } else if (event instanceof DataChangeEvent row && !row.schema().equals(schema)) {
        schema = row.schema();
        altered = decoder.follow(schema).isPresent();
      }
      if (altered || !decoder.table().shape().equals(target.table.shape())) {
        throw new ScanException(
            CheckErrorCode.VERIFY_INCONCLUSIVE,
            "It was truncated or altered while it was read.",
            "Verify it again.",
            true);
      }
      if (event instanceof DataChangeEvent row) {
        decode.accept(row);
      }
    }
  }

  private Set<Integer> pinned(DecidedTable decided) {
    return decided.table().columnsMissingIn(mapper(decided).shape());
  }

  private RowMapper mapper(DecidedTable decided) {
    return new RowMapper(
        rules, decided.table().shape(), decided.decisions(), (key, column, value, time) -> {});
  }

  private void requireSameTypes(SourceTable then, ComparedTable target) {
    if (!source.conversions(then, target.table).isEmpty()) {
      throw new NotComparableException(
          "A column is about to be stored in another way. Verify it again once `icewake run` has caught up.");
    }
  }

  private static void requireFollowed(Optional<String> divergence) {
    if (divergence.isPresent()) {
      throw NotComparableException.untilCopied(divergence.get());
    }
  }

  private void readSource(SourceSnapshot.Scan scan, ComparedTable target, ByteSorter sorter) {
    for (SourceSnapshot.Chunk chunk : scan.chunks()) {
      chunk.read(
          read -> {
            @Nullable Object[] row = target.mapper.map(read, 0);
            sorter.add(target.digester.digest(RowDigest.Origin.SOURCE, 0, row).bytes());
            rows++;
          });
    }
  }

  private List<String> remarks(RowReconciler reconciler) {
    List<String> remarks = new ArrayList<>();
    long unsettledKeys = reconciler.unsettledKeys();
    if (reconciler.archivedRows() > 0) {
      remarks.add(
          "The mirror also keeps %s of dropped partitions."
              .formatted(Units.count(reconciler.archivedRows(), "row")));
    }
    if (unsettledKeys > 0) {
      remarks.add(
          "Left out %s that changed while the source was read."
              .formatted(Units.count(unsettledKeys, "key")));
    }
    if (rules.mode() == TableMode.SOFT_DELETE) {
      remarks.add("Compared the rows that are not marked as deleted.");
    } else if (rules.mode() == TableMode.HISTORY) {
      remarks.add("Compared the rows that the history ends in.");
    }
    String missed = baseline.metadata().missed();
    if (missed != null) {
      remarks.add("The history lacks a change that the log does not carry: " + missed + ".");
    }
    if (rejected > 0) {
      remarks.add(
          "Compared %s that Iceberg cannot hold as null; see icewake.rejected_values."
              .formatted(Units.count(rejected, "value")));
    }
    return remarks;
  }

  /** The table in the source snapshot, whose columns are the ones compared. */
  private final class ComparedTable {
    private final SourceTable table;
    private final ColumnDecisions decisions;
    private final RowMapper mapper;
    private final RowDigester digester;
    private Map<Integer, Object> initialDefaults = Map.of();

    ComparedTable(SourceTable table, ColumnDecisions decisions) {
      this.table = table;
      this.decisions = decisions;
      // A table that is mirrored by whole rows gets a key only with its next copy.
      TableShape shape =
          stored.shape().key().isEmpty()
              ? new TableShape(table.shape().columns(), List.of())
              : table.shape();
      mapper = new RowMapper(rules, shape, decisions, (key, column, value, time) -> rejected++);
      digester = new RowDigester(mapper.shape());
    }

    /** Decodes the log's rows into the compared columns, until the decoder's table changes. */
    Consumer<DataChangeEvent> decoding(
        TableDecoder decoder, ColumnDecisions earlier, ChangeDigester into) {
      requireSameTreatment(earlier);
      RowMapper then = mapper(new DecidedTable(decoder.table(), earlier));
      ColumnProjection projection =
          new ColumnProjection(then.shape(), mapper.shape(), initialDefaults);
      return row -> into.apply(then.map(decoder.decode(row), 0), projection::apply);
    }

    /** Otherwise a report could show values that a rename has taken out of a rule, or into one. */
    void requireSameTreatment(ColumnDecisions earlier) {
      List<ColumnDecision> changed = decisions.changedSince(earlier);
      if (!changed.isEmpty()) {
        throw NotComparableException.untilCopied(
            "the column policy has decided otherwise on column " + changed.get(0).name());
      }
    }
  }
}
