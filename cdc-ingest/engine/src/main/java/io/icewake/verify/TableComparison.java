package io.icewake.verify;

import io.icewake.rows.ColumnDecision;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.ColumnTracker;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.HeldBackException;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.spool.EventSpool;
import io.icewake.text.Units;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares one table in a view with its mirror, which the log's changes bring up to the view. What
 * each of the three says is sorted by key, and {@link RowReconciler} reads the result once.
 */
final class TableComparison {
  private static final RowMapper.Rejections IGNORED = (key, column, value, time) -> {};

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
    this.stored = baseline.notes().source().table(source);
    this.source = source;
    this.limits = limits;
    tracker = new ColumnTracker(source, rules);
    published = baseline.notes().decided(source, rules);
  }

  /**
   * Compares, once.
   *
   * @param log the table's events from no later than the baseline to no earlier than the view
   */
  TableReport run(SourceSnapshot snapshot, EventSpool log) {
    try {
      return compare(snapshot, log);
    } catch (HeldBackException e) {
      throw new NotComparableException(e.finding().advice());
    }
  }

  private TableReport compare(SourceSnapshot snapshot, EventSpool log) {
    TableShape storedShape =
        new RowMapper(rules, stored.shape(), published.decisions(), IGNORED).shape();
    MirrorRows mirror = new MirrorRows(baseline.table(), rules.mode(), storedShape);
    List<String> faults = new ArrayList<>(mirror.faultyColumns());
    boolean readable = faults.isEmpty();
    faults.addAll(mirror.extraColumns(baseline.retired()));
    if (!readable) {
      return TableReport.withoutRows(baseline.name(), VerifyOutcome.DIFFERENT, faults);
    }
    try (DigestSorter facts = new DigestSorter(limits.memoryBytes() / 2)) {
      ComparedTable target;
      ChangeDigester overlay;
      try (SourceSnapshot.Scan scan = snapshot.scan(baseline.name())) {
        DecidedTable found = numbered(scan.table(), log, snapshot.position());
        SourceSnapshot.ScanTarget asStored =
            new SourceSnapshot.ScanTarget(stored, hidden(found), true, false);
        target =
            new ComparedTable(scan.chooseTypes(asStored).orElse(found.table()), found.decisions());
        requireSameTypes(stored, target);
        overlay = new ChangeDigester(target.digester, facts, limits.memoryBytes() / 2);
        replay(log, snapshot.position(), target, overlay);
        readSource(scan, target, facts);
      }
      List<BitSet> deletesOfFile =
          overlay.isTruncated()
              ? List.of()
              : mirror.read(
                  new ColumnProjection(storedShape, target.mapper.shape()),
                  target.digester,
                  facts::add);
      RowReconciler reconciler =
          new RowReconciler(target.digester, deletesOfFile, overlay.moves(), limits.listedKeys());
      facts.drain(reconciler::accept);
      TableReport.Totals totals = reconciler.finish();
      return new TableReport(
          baseline.name().toString(),
          totals.sum() == 0 && faults.isEmpty() ? VerifyOutcome.EQUAL : VerifyOutcome.DIFFERENT,
          snapshot.position().text(),
          rows,
          overlay.changes(),
          totals,
          reconciler.differences(),
          Stream.concat(faults.stream(), remarks().stream()).toList());
    }
  }

  /** The scan's table, with the column ids that the log's schema changes lead to. */
  private DecidedTable numbered(SourceTable scanned, EventSpool log, LogPosition end) {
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

  private void replay(
      EventSpool log, LogPosition end, ComparedTable target, ChangeDigester overlay) {
    TableDecoder decoder = source.decoder(stored);
    DecidedTable logged = published;
    target.requireSameTreatment(logged.decisions());
    decoder.pinTypes(hidden(logged));
    requireFollowed(decoder.copyWanted());
    SourceTable checked = stored;
    long held = log.countThrough(baseline.position());
    long wanted = log.countThrough(end);
    Object layout = null;
    Function<DataChangeEvent, RowChange> decode = null;
    for (long taken = 1; taken <= wanted; taken++) {
      LogEvent event = log.take();
      if (taken > held && event instanceof DataChangeEvent row) {
        if (decode == null || !LogEvent.Row.schemaOf(row).equals(layout)) {
          layout = LogEvent.Row.schemaOf(row);
          requireFollowed(decoder.followSchemaOf(row));
          logged = new DecidedTable(decoder.table(), tracker.afterSchemaChange(logged, decoder));
          decoder.pinTypes(hidden(logged));
          decode = target.decoding(decoder, logged.decisions());
        }
        requireFollowed(decoder.inspect(row));
        if (!decoder.table().equals(checked)) {
          checked = decoder.table();
          requireSameTypes(checked, target);
        }
        if (!decoder.skips(row)) {
          overlay.apply(decode.apply(row));
        }
      } else if (taken > held && event instanceof LogEvent.Truncate) {
        overlay.apply(new RowChange.Truncate());
      } else if (taken > held && event instanceof SchemaChangeEvent notice) {
        requireFollowed(decoder.apply(notice));
        decode = null;
      }
    }
    requireFollowed(decoder.reconcile(target.table));
  }

  private Set<Integer> hidden(DecidedTable decided) {
    SourceTable table = decided.table();
    return table.columnsMissingIn(
        new RowMapper(rules, table.shape(), decided.decisions(), IGNORED).shape());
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

  private void readSource(SourceSnapshot.Scan scan, ComparedTable target, DigestSorter facts) {
    for (SourceSnapshot.Chunk chunk : scan.chunks()) {
      chunk.read(
          read -> {
            @Nullable Object[] row = target.mapper.map(read, 0);
            facts.add(
                new RowDigest(
                    target.digester.key(row),
                    RowDigest.Origin.SOURCE,
                    0,
                    target.digester.cells(row)));
            rows++;
          });
    }
  }

  private List<String> remarks() {
    List<String> remarks = new ArrayList<>();
    if (rules.mode() == TableMode.SOFT_DELETE) {
      remarks.add("Compared the rows that are not marked as deleted.");
    } else if (rules.mode() == TableMode.HISTORY) {
      remarks.add("Compared the rows that the history ends in.");
    }
    String missed = baseline.notes().missed();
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

  /** The table in the view, whose columns are the ones compared. */
  private final class ComparedTable {
    private final SourceTable table;
    private final ColumnDecisions decisions;
    private final RowMapper mapper;
    private final RowDigester digester;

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
    Function<DataChangeEvent, RowChange> decoding(TableDecoder decoder, ColumnDecisions earlier) {
      TableShape shape = decoder.table().shape();
      requireSameTreatment(earlier);
      RowMapper then = new RowMapper(rules, shape, earlier, IGNORED);
      ColumnProjection projection = new ColumnProjection(then.shape(), mapper.shape());
      return row -> projection.apply(then.map(decoder.decode(row), 0));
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
