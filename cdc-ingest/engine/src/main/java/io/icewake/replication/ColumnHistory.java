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
 * the schema changes in the log tie a view's columns to the approved ones. So those are collected
 * while no feed follows them, through any number of attempts. The pipeline's thread owns it.
 */
final class ColumnHistory {
  private final Source source;
  private final TableRules rules;
  private final List<SchemaChangeEvent> open = new ArrayList<>();
  private Queue<Change> changes = new ConcurrentLinkedQueue<>();
  private @Nullable TableApproval approval;

  /** The table where the trail begins: as a feed left it, or else as a survey found it. */
  private @Nullable SourceTable origin;

  private @Nullable DecidedTable followed;
  private boolean needsLog;

  private record Change(LogPosition position, SchemaChangeEvent event) {}

  ColumnHistory(Source source, TableRules rules) {
    this.source = source;
    this.rules = rules;
  }

  /** A table that no feed has followed begins its trail at the first survey that has it. */
  void approve(@Nullable TableApproval latest, @Nullable SourceTable surveyed) {
    approval = latest;
    if (origin == null && latest != null && surveyed != null) {
      beginAt(surveyed);
    }
  }

  /** Begins anew at the present place in the log, where a feed has left the table. */
  void begin(DecidedTable table) {
    followed = table;
    beginAt(table.table());
  }

  /** Collects no more, since a feed has committed all changes so far. */
  void clear() {
    followed = null;
    needsLog = false;
    changes.clear();
  }

  /** Returns whether the caller must report the end of the event's transaction. */
  boolean add(LogEvent.TableEvent event) {
    return needsLog && event instanceof SchemaChangeEvent notice && open.add(notice);
  }

  void endTransaction(LogPosition position) {
    open.forEach(notice -> changes.add(new Change(position, notice)));
    open.clear();
  }

  /** The columns as the feed left them, if a restart could not tell those from the source. */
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

  /** The trail for one attempt, which reads it in the background. */
  final class Start {
    private final @Nullable TableApproval approved = approval;
    private final @Nullable DecidedTable left = followed;
    private final @Nullable SourceTable from = needsLog ? origin : null;
    private final Queue<Change> since = changes;
    private final ColumnTracker tracker = new ColumnTracker(source, rules);

    /** Whether the log must have passed the view before the columns can be told. */
    boolean needsLog() {
      return from != null;
    }

    @Nullable DecidedTable followed() {
      return left;
    }

    /**
     * Numbers a scan's columns as the mirror has them, and decides on them.
     *
     * @param earlier the feed that has taken the events before the view
     * @param last of the mirror's last commit
     */
    DecidedTable decide(
        SourceTable scanned,
        LogPosition view,
        @Nullable ChangeApplier earlier,
        @Nullable CommitMetadata last) {
      if (last == null) {
        return new DecidedTable(scanned, tracker.first(approvedAt(view), scanned));
      }
      DecidedTable known =
          earlier != null
              ? earlier.followed()
              : left != null ? at(view, left) : last.decided(source, rules);
      SourceTable table = source.renumber(scanned, known.table()).orElse(scanned);
      return new DecidedTable(table, tracker.afterSnapshot(known, approved, table));
    }

    private @Nullable TableApproval approvedAt(LogPosition view) {
      if (from == null) {
        return approved;
      }
      DecidedTable start =
          left != null ? left : new DecidedTable(from, tracker.first(approved, from));
      return new TableApproval(
          rules.name(), from.id(), true, completed(at(view, start)).decisions());
    }

    /** The table as the log shows it at a view. */
    private DecidedTable at(LogPosition view, DecidedTable start) {
      if (from == null) {
        return start;
      }
      TableDecoder decoder = source.decoder(start.table());
      since.stream()
          .filter(change -> !view.isBefore(change.position))
          .forEach(change -> decoder.apply(change.event));
      return new DecidedTable(decoder.table(), tracker.carryOver(start, decoder));
    }
  }
}
