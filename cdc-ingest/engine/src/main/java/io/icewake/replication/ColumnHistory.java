package io.icewake.replication;

import io.icewake.rows.ColumnTracker;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.TableApproval;
import io.icewake.rows.TableRules;
import io.icewake.source.ColumnMatch;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * What the next copy knows of a table's columns. Where a source gives columns no lasting ids, only
 * the schema changes in the log tie a snapshot's columns to the approved ones. So those are
 * collected while no applier follows them, through any number of attempts.
 */
final class ColumnHistory {
  private final Source source;
  private final TableRules rules;
  private final List<SchemaChangeEvent> open = new ArrayList<>();
  private Queue<Change> changes = new ConcurrentLinkedQueue<>();
  private @Nullable TableApproval approval;

  /**
   * The table where the history begins: as an applier left it, or else as a schema poll found it.
   */
  private @Nullable SourceTable origin;

  private @Nullable DecidedTable followed;
  private boolean needsLog;

  private record Change(LogPosition position, SchemaChangeEvent event) {}

  ColumnHistory(Source source, TableRules rules) {
    this.source = source;
    this.rules = rules;
  }

  /**
   * A table that no applier has followed begins its history at the first schema poll that has it.
   */
  void approve(@Nullable TableApproval latest, @Nullable SourceTable polled) {
    approval = latest;
    if (origin == null && latest != null && polled != null) {
      beginAt(polled);
    }
  }

  /** Begins anew at the present place in the log, where an applier has left the table. */
  void begin(DecidedTable table) {
    followed = table;
    beginAt(table.table());
  }

  /** Collects no more, since an applier has committed all changes so far. */
  void clear() {
    followed = null;
    needsLog = false;
    changes.clear();
  }

  void add(LogEvent.TableEvent event) {
    if (needsLog && event instanceof SchemaChangeEvent change) {
      open.add(change);
    }
  }

  void endTransaction(LogPosition position) {
    open.forEach(change -> changes.add(new Change(position, change)));
    open.clear();
  }

  /** The columns as the applier left them, if a restart could not tell those from the source. */
  Optional<DecidedTable> decided() {
    return Optional.ofNullable(needsLog ? followed : null).map(this::completed);
  }

  Start start() {
    return new Start();
  }

  private void beginAt(SourceTable table) {
    ColumnMatch match = source.columnMatch(table);
    origin = table;
    needsLog =
        rules.policy().isActive() && (match == ColumnMatch.FOLLOWED || match == ColumnMatch.LOST);
    open.clear();
    changes = new ConcurrentLinkedQueue<>();
  }

  /** With a decision for each new column too. */
  private DecidedTable completed(DecidedTable logged) {
    SourceTable table = logged.table();
    return new DecidedTable(table, rules.policy().decide(logged.decisions(), table.shape()));
  }

  /** The history for one attempt, which reads it in the background. */
  final class Start {
    private final @Nullable TableApproval approved = approval;
    private final @Nullable DecidedTable left = followed;
    private final @Nullable SourceTable from = needsLog ? origin : null;
    private final Queue<Change> since = changes;
    private final ColumnTracker tracker = new ColumnTracker(source, rules);

    /** Whether the log must have passed the snapshot before the columns can be told. */
    boolean needsLog() {
      return from != null;
    }

    @Nullable DecidedTable followed() {
      return left;
    }

    /**
     * Numbers a scan's columns as the mirror has them, and decides on them.
     *
     * @param earlier the applier that has taken the events before the snapshot
     * @param last of the mirror's last commit
     */
    DecidedTable decide(
        SourceTable scanned,
        LogPosition snapshot,
        @Nullable ChangeApplier earlier,
        @Nullable CommitMetadata last) {
      if (earlier != null) {
        return decide(scanned, earlier.followed());
      }
      if (last == null) {
        return new DecidedTable(scanned, tracker.first(approvedAt(snapshot), scanned));
      }
      return decide(scanned, left != null ? at(snapshot, left) : last.decided(source, rules));
    }

    /** The same, for a table that is known up to the snapshot, or as far as the log tells. */
    DecidedTable decide(SourceTable scanned, DecidedTable known) {
      SourceTable table = source.renumber(scanned, known.table()).orElse(scanned);
      return new DecidedTable(table, tracker.afterSnapshot(known, approved, table));
    }

    private @Nullable TableApproval approvedAt(LogPosition snapshot) {
      if (from == null) {
        return approved;
      }
      DecidedTable start =
          left != null ? left : new DecidedTable(from, tracker.first(approved, from));
      return new TableApproval(
          rules.name(), from.id(), true, completed(at(snapshot, start)).decisions());
    }

    /** The table as the log shows it at a snapshot. */
    private DecidedTable at(LogPosition snapshot, DecidedTable start) {
      if (from == null) {
        return start;
      }
      TableDecoder decoder = source.decoder(start.table());
      since.stream()
          .filter(change -> !snapshot.isBefore(change.position))
          .forEach(change -> decoder.apply(change.event));
      return new DecidedTable(decoder.table(), tracker.carryOver(start, decoder));
    }
  }
}
