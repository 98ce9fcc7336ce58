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
import io.icewake.source.Position;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.View;
import io.icewake.spool.Spool;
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
 * each of the three says is sorted by key, and {@link Judge} reads the result once.
 */
final class TableComparison {
  private static final RowMapper.Rejections IGNORED = (key, column, value, time) -> {};

  private final Baseline baseline;
  private final TableRules rules;
  private final SourceTable stored;
  private final Source source;
  private final Verifier.Limits limits;
  private final ColumnTracker tracker;
  private final DecidedTable published;
  private long rows;
  private long rejected;

  TableComparison(Baseline baseline, Source source, Verifier.Limits limits) {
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
  TableReport run(View view, Spool log) {
    try {
      return compare(view, log);
    } catch (HeldBackException e) {
      throw new NotComparable(e.finding().advice());
    }
  }

  private TableReport compare(View view, Spool log) {
    TableShape storedShape =
        new RowMapper(rules, stored.shape(), published.decisions(), IGNORED).shape();
    MirrorRows mirror = new MirrorRows(baseline.table(), rules.mode(), storedShape);
    List<String> faults = new ArrayList<>(mirror.faultyColumns());
    boolean readable = faults.isEmpty();
    faults.addAll(mirror.extraColumns(baseline.retired()));
    if (!readable) {
      return TableReport.withoutRows(baseline.name(), Outcome.DIFFERENT, faults);
    }
    try (FactSorter facts = new FactSorter(limits.memoryBytes() / 2)) {
      Target target;
      Overlay overlay;
      try (View.Scan scan = view.scan(baseline.name())) {
        DecidedTable found = numbered(scan.table(), log, view.position());
        View.Target asStored = new View.Target(stored, hidden(found), true, false);
        target = new Target(scan.fit(asStored).orElse(found.table()), found.decisions());
        requireSameTypes(stored, target);
        overlay = new Overlay(target.digests, facts, limits.memoryBytes() / 2);
        replay(log, view.position(), target, overlay);
        readSource(scan, target, facts);
      }
      List<BitSet> deletesOfFile =
          overlay.isTruncated()
              ? List.of()
              : mirror.read(
                  new Projection(storedShape, target.mapper.shape()), target.digests, facts::add);
      Judge judge = new Judge(target.digests, deletesOfFile, overlay.moves(), limits.listedKeys());
      facts.drain(judge::hear);
      TableReport.Totals totals = judge.finish();
      return new TableReport(
          baseline.name().toString(),
          totals.sum() == 0 && faults.isEmpty() ? Outcome.EQUAL : Outcome.DIFFERENT,
          view.position().text(),
          rows,
          overlay.changes(),
          totals,
          judge.differences(),
          Stream.concat(faults.stream(), remarks().stream()).toList());
    }
  }

  /** The scan's table, with the column ids that the log's schema changes lead to. */
  private DecidedTable numbered(SourceTable scanned, Spool log, Position end) {
    TableDecoder decoder = source.decoder(stored);
    log.notices(baseline.position(), end).forEach(event -> requireFollowed(decoder.apply(event)));
    SourceTable table = source.renumber(scanned, decoder.table()).orElse(scanned);
    if (!table.id().equals(stored.id())) {
      throw NotComparable.untilCopied("it was replaced by another table of the same name");
    }
    DecidedTable logged = new DecidedTable(decoder.table(), tracker.carried(published, decoder));
    return new DecidedTable(table, tracker.scanned(logged, null, table));
  }

  private void replay(Spool log, Position end, Target target, Overlay overlay) {
    TableDecoder decoder = source.decoder(stored);
    DecidedTable logged = published;
    target.requireSameTreatment(logged.decisions());
    decoder.hide(hidden(logged));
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
          logged = new DecidedTable(decoder.table(), tracker.followed(logged, decoder));
          decoder.hide(hidden(logged));
          decode = target.decoding(decoder, logged.decisions());
        }
        requireFollowed(decoder.vet(row));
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
    return table.hiddenIn(
        new RowMapper(rules, table.shape(), decided.decisions(), IGNORED).shape());
  }

  private void requireSameTypes(SourceTable then, Target target) {
    if (!source.conversions(then, target.table).isEmpty()) {
      throw new NotComparable(
          "A column is about to be stored in another way. Verify it again once `icewake run` has caught up.");
    }
  }

  private static void requireFollowed(Optional<String> divergence) {
    if (divergence.isPresent()) {
      throw NotComparable.untilCopied(divergence.get());
    }
  }

  private void readSource(View.Scan scan, Target target, FactSorter facts) {
    for (View.Chunk chunk : scan.chunks()) {
      chunk.read(
          read -> {
            @Nullable Object[] row = target.mapper.map(read, 0);
            facts.add(
                new Fact(target.digests.key(row), Fact.Kind.SOURCE, 0, target.digests.cells(row)));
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
  private final class Target {
    private final SourceTable table;
    private final ColumnDecisions decisions;
    private final RowMapper mapper;
    private final Digests digests;

    Target(SourceTable table, ColumnDecisions decisions) {
      this.table = table;
      this.decisions = decisions;
      // A table that is mirrored by whole rows gets a key only with its next copy.
      TableShape shape =
          stored.shape().key().isEmpty()
              ? new TableShape(table.shape().columns(), List.of())
              : table.shape();
      mapper = new RowMapper(rules, shape, decisions, (key, column, value, time) -> rejected++);
      digests = new Digests(mapper.shape());
    }

    /** Decodes the log's rows into the compared columns, until the decoder's table changes. */
    Function<DataChangeEvent, RowChange> decoding(TableDecoder decoder, ColumnDecisions earlier) {
      TableShape shape = decoder.table().shape();
      requireSameTreatment(earlier);
      RowMapper then = new RowMapper(rules, shape, earlier, IGNORED);
      Projection projection = new Projection(then.shape(), mapper.shape());
      return row -> projection.apply(then.map(decoder.decode(row), 0));
    }

    /** Otherwise a report could show values that a rename has taken out of a rule, or into one. */
    void requireSameTreatment(ColumnDecisions earlier) {
      List<ColumnDecision> changed = decisions.changedSince(earlier);
      if (!changed.isEmpty()) {
        throw NotComparable.untilCopied(
            "the column policy has decided otherwise on column " + changed.get(0).name());
      }
    }
  }
}
