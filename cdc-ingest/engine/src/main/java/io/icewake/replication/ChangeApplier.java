package io.icewake.replication;

import io.icewake.apply.TableApplier;
import io.icewake.cascade.CascadeTarget;
import io.icewake.cascade.ChildTable;
import io.icewake.failure.Problem;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.RejectedValues;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.PartitionChange;
import io.icewake.source.RowSchema;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.spool.EventSpool;
import io.icewake.writer.Conversion;
import io.icewake.writer.RowChange;
import io.icewake.writer.Slice;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableWriter;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decodes one table's log events, follows its schema, and hands the changes to its {@link
 * TableApplier}.
 */
final class ChangeApplier implements AutoCloseable {

  private static final RowChange TRUNCATE = new RowChange.Truncate();

  private final TableApplier target;
  private final TableDecoder decoder;
  private final PipelineSession session;
  private final PartitionTracker partitions;
  private final String copy;
  private final AppliedColumns columns;
  private final @Nullable ChildTable child;
  private final TableRules rules;

  private SourceTable mapped;
  private @Nullable RowSchema rowSchema;
  private @Nullable String missed;
  private @Nullable SliceWindow window;
  private boolean metadataChanged;
  private boolean beforeCopy;

  /** Set once not even a best match of columns can take further events. */
  private boolean stuck;

  ChangeApplier(
      PipelineSession session,
      TableRules rules,
      TableWriter writer,
      CommitMetadata metadata,
      RejectedValues rejected) {

    this.session = session;
    this.rules = rules;
    partitions = new PartitionTracker(rules, metadata.archived(rules));
    target = new TableApplier(rules, writer, rejected);
    copy = metadata.copy();

    missed = metadata.missed();
    DecidedTable stored = metadata.decided(session.source(), rules);
    decoder = session.source().decoder(stored.table());
    mapped = decoder.table();
    columns = new AppliedColumns(session.source(), rules, stored);
    columns.apply(mapped, columns.decide(decoder));
    metadataChanged =
        !metadata.rules().equals(rules.copyDigest())
            || !columns.decisions().equals(stored.decisions());
    pinTypes(mapped, columns.decisions());
    reshapeWriter();

    Supplier<EventSpool> spools = () -> new EventSpool(session.source()::position);
    long buffer = session.settings().commit().bufferBytes();
    child =
        decoder
            .foreignKeys()
            .map(keys -> new ChildTable(keys, new Inlet(), spools, buffer))
            .orElse(null);
  }

  /** Carries on from a writer's last commit. */
  static ChangeApplier resume(
      PipelineSession session, TableRules rules, TableWriter writer, CommitMetadata metadata) {
    RejectedValues rejected = session.rejectedValues(rules, metadata.rejectedValues());
    return new ChangeApplier(session, rules, writer, metadata, rejected);
  }

  /**
   * Takes one event.
   *
   * @throws CopyNeededException if the table can follow the log no further
   */
  void apply(LogEvent.TableEvent event) {
    if (child == null || !child.hold(event)) {
      applyNow(event);
    }
  }

  /**
   * Takes an event that comes before the snapshot of a new copy, for the sake of the past that the
   * table keeps. The copy gives the live rows, so it is the way past a silent change or a bad
   * value.
   */
  void applyBeforeCopy(LogEvent.TableEvent event) {
    if (stuck && event instanceof SchemaChangeEvent change && rules.policy().isActive()) {
      // The copy still needs to know which of its columns are the approved ones.
      decoder.apply(change);
    }
    beforeCopy(() -> apply(event));
  }

  /** Gives the writer the last events before the snapshot of a new copy. */
  void finishBeforeCopy() {
    if (child != null) {
      beforeCopy(child::resolveAlone);
      child.close();
    }
  }

  /** What is outdated as of an open scan, once the table has had all events before its snapshot. */
  PartitionTracker partitionsAt(SourceTable scanned) {
    beforeCopy(() -> reconcile(scanned));
    if (hasGap() || copyWanted() != null) {
      partitions.outdateAll();
    }
    return partitions;
  }

  private void beforeCopy(Runnable work) {
    if (!beforeCopy) {
      beforeCopy = true;
      // A schema poll may have moved the decoder on before it asked for the copy.
      rowSchema = null;
      closeWindow();
      if (partitions.reason() == null) {
        target.recordBadValues();
      }
    }
    try {
      if (!stuck) {
        work.run();
      }
    } catch (CopyNeededException e) {
      if (rules.mode() == TableMode.HISTORY) {
        throw e;
      }
    }
  }

  /**
   * Takes a description from the source's catalog.
   *
   * @throws CopyNeededException if the table can follow the log no further
   */
  void reconcile(SourceTable polled) {
    SourceTable before = mapped;
    follow(decoder.reconcile(polled));
    if (!mapped.equals(before)) {
      rowSchema = null;
    }
  }

  boolean hasChanges() {
    return metadataChanged || writer().hasChanges();
  }

  Stamp commit(LogPosition position) {
    return commit(position, copy);
  }

  Stamp commit(LogPosition position, String copyName) {
    columns.requireSameRowTypes(decoder);
    // After a restart, only a copy of the whole table can make up for an outdated slice.
    String gap = missed != null ? missed : partitions.reason();
    Stamp stamp =
        target.commit(
            position.text(),
            (count, files) ->
                CommitMetadata.of(
                        copyName,
                        rules,
                        columns.applied(),
                        count,
                        files,
                        gap,
                        partitions.archived())
                    .stored());
    metadataChanged = false;

    return stamp;
  }

  TableWriter writer() {
    return target.writer();
  }

  /** Its part in cascades, if the source leaves those out of its log. */
  Optional<ChildTable> child() {
    return Optional.ofNullable(child);
  }

  boolean isWaiting() {
    return (child != null && child.isWaiting())
        || decoder.isAheadOfLog()
        || (partitions.reason() != null && rules.mode() != TableMode.HISTORY);
  }

  PartitionTracker partitions() {
    return partitions;
  }

  /** A window on the table as it is now. Any earlier one lapses. */
  SliceWindow openWindow() {
    closeWindow();
    window = new SliceWindow(rules, columns.applied(), partitions.archived(), target);
    return window;
  }

  RejectedValues rejected() {
    return target.rejected();
  }

  String copy() {
    return copy;
  }

  /** The table as far as the log was followed, which may be past the last commit. */
  DecidedTable followed() {
    return columns.reachedBy(decoder);
  }

  DecidedTable decided() {
    return columns.applied();
  }

  /** The table as the writer has it. */
  SourceTable written() {
    return mapped;
  }

  /** Why the table should be copied again, if it should. It takes changes meanwhile. */
  @Nullable String copyWanted() {
    return missed != null ? missed : decoder.copyWanted().orElse(columns.copyWanted());
  }

  String sourceId() {
    return mapped.id();
  }

  /** Whether the table lacks a change that came before its new copy. */
  boolean hasGap() {
    return stuck || missed != null || (child != null && child.resyncReason().isPresent());
  }

  @Override
  public void close() {
    closeWindow();
    target.close();
    child().ifPresent(ChildTable::close);
  }

  private void applyNow(LogEvent.TableEvent event) {
    if (event instanceof DataChangeEvent row) {
      if (admit(row)) {
        write(decoder.decode(row), row.timeMicros());
      }
    } else if (event instanceof SchemaChangeEvent change) {
      closeWindow();
      follow(decoder.apply(change));
      rowSchema = null;
    } else if (event instanceof LogEvent.ParentEvent parent) {
      decoder.foreignKeys().orElseThrow().applyToAncestor((SchemaChangeEvent) parent.event());
      follow(Optional.empty());
    } else {
      closeWindow();
      boolean spares =
          !partitions.archived().equals(Slice.none()) && rules.mode() != TableMode.HISTORY;
      if (!spares) {
        writer().apply(TRUNCATE, event.timeMicros());
      } else if (!remove(Slice.all())) {
        diverge("it was truncated");
      }
    }
  }

  /** Follows the table up to a row, and tells whether that row is to be written. */
  @SuppressWarnings("ReferenceEquality") // The source promises one instance for each row schema.
  private boolean admit(DataChangeEvent row) {
    if (row.schema() != rowSchema) {
      follow(decoder.follow(row.schema()));
      rowSchema = row.schema();
    }
    follow(decoder.inspect(row));
    return !decoder.skips(row);
  }

  private void write(RowChange decoded, long timeMicros) {
    Optional<Problem> collision = beforeCopy ? Optional.empty() : decoder.collision(decoded);
    RowChange change = target.map(decoded, timeMicros);
    if (partitions.absorbs(change, target.mapper().shape())) {
      return;
    }
    if (collision.isPresent()) {
      target.requireAbsent(change, collision.get());
    }
    if (child == null || !child.isRepeated(change, timeMicros)) {
      noteChange(change);
      target.write(change, timeMicros);
    }
  }

  @SuppressWarnings("ReferenceEquality") // It spares each row a comparison of all columns.
  private void follow(Optional<String> divergence) {
    divergence.ifPresent(this::diverge);
    SourceTable table = decoder.table();
    if (table != mapped && !table.equals(mapped)) {
      reshape(table);
    }
    for (PartitionChange change : decoder.takePartitionChanges()) {
      closeWindow();
      metadataChanged = true;
      partitions.take(change, target.mapper().shape(), this::remove);
    }
  }

  private void reshape(SourceTable table) {
    closeWindow();
    child().ifPresent(ChildTable::beforeReshape);
    ColumnDecisions next = columns.decide(decoder);
    columns
        .withdrawnBy(next)
        .ifPresent(
            column ->
                diverge("column " + column.name() + " is to be excluded, hashed or held back"));
    pinTypes(table, next);
    SourceTable before = mapped;
    DecidedTable after = new DecidedTable(decoder.table(), next);
    Optional<Map<Integer, Object>> defaults =
        InitialDefaults.stored(InitialDefaults.of(decoder, before.shape()), rules, after);
    if (defaults.isEmpty()) {
      diverge("a column was added with a default that Iceberg cannot hold");
    }
    List<Conversion> conversions = session.source().conversions(before, after.table());
    if (!conversions.isEmpty()) {
      session.rewrites().during(rules.name(), () -> writer().convert(conversions, false));
    }
    mapped = after.table();
    columns.apply(mapped, next);
    metadataChanged = true;
    reshapeWriter();
    partitions.reshaped(before.shape(), target.mapper().shape());
    defaults
        .filter(values -> !values.isEmpty())
        .ifPresent(values -> session.rewrites().during(rules.name(), () -> writer().fill(values)));
  }

  /** Deletes the rows of a slice that are not archived, if the writer can find them. */
  private boolean remove(Slice rows) {
    boolean[] removed = {false};
    Instant now = session.clock().instant();
    session
        .rewrites()
        .during(
            rules.name(),
            () ->
                removed[0] =
                    writer().replace(rows, partitions.archived(), List.of(), now).isPresent());
    return removed[0];
  }

  private void noteChange(RowChange change) {
    if (window != null && window.isOpen()) {
      window.changed(change);
    } else {
      window = null;
    }
  }

  private void closeWindow() {
    if (window != null) {
      window.close();
    }
    window = null;
  }

  /** A column that is not stored as it is must keep its type, so that a value keeps its hash. */
  private void pinTypes(SourceTable table, ColumnDecisions decisions) {
    decoder.pinTypes(table.columnsMissingIn(target.mapperFor(table.shape(), decisions).shape()));
  }

  private void reshapeWriter() {
    if (!target.reshape(mapped.shape(), columns.decisions())) {
      stuck = true;
      throw new CopyNeededException(
          "its columns or key changed in a way that Iceberg cannot follow");
    }
  }

  private void diverge(String reason) {
    closeWindow();
    partitions.outdateAll();
    if (rules.mode() == TableMode.HISTORY) {
      if (!reason.equals(missed)) {
        missed = reason;
        metadataChanged = true;
      }
      return;
    }
    // A mismatch could show a hidden value, and with no key a changed row cannot be found.
    stuck |= columns.decisions().hidesAny() || mapped.shape().key().isEmpty();
    if (stuck || !beforeCopy) {
      throw new CopyNeededException(reason);
    }
  }

  /** Takes the events that were held back for a cascade, and the cascade's changes. */
  private final class Inlet implements CascadeTarget {
    @Override
    public SourceTable table() {
      return mapped;
    }

    @Override
    public RowMapper mapper() {
      return target.mapper();
    }

    @Override
    public TableWriter writer() {
      return target.writer();
    }

    @Override
    public void applyNow(LogEvent.TableEvent event) {
      ChangeApplier.this.applyNow(event);
    }

    @Override
    public Optional<RowChange> decode(DataChangeEvent row) {
      return admit(row)
          ? Optional.of(mapper().map(decoder.decode(row), row.timeMicros()))
          : Optional.empty();
    }

    @Override
    public boolean hasGap() {
      return ChangeApplier.this.hasGap();
    }

    @Override
    public boolean keepsOldRows() {
      return rules.keepsPast();
    }

    @Override
    public void write(RowChange change, long timeMicros) {
      noteChange(change);
      writer().apply(change, timeMicros);
    }
  }
}
