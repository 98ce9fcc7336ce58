package io.icewake.replication;

import io.icewake.apply.TableApplier;
import io.icewake.cascade.CascadeTarget;
import io.icewake.cascade.ChildTable;
import io.icewake.failure.Problem;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.RejectedValues;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.RowSchema;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.spool.EventSpool;
import io.icewake.writer.RowChange;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableWriter;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Decodes one table's log events, and hands the changes to its {@link TableApplier}. */
final class ChangeApplier implements AutoCloseable {

  private final TableApplier target;
  private final SchemaFollower schema;
  private final TableDecoder decoder;
  private final String copy;
  private final @Nullable ChildTable child;
  private final TableRules rules;

  private @Nullable RowSchema rowSchema;
  private @Nullable SliceWindow window;

  ChangeApplier(
      PipelineSession session,
      TableRules rules,
      TableWriter writer,
      CommitMetadata metadata,
      RejectedValues rejected) {
    this.rules = rules;
    target = new TableApplier(rules, writer, rejected);
    copy = metadata.copy();
    schema = new SchemaFollower(session, rules, target, metadata, this::beforeChange);
    decoder = schema.decoder();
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
   * Takes an event that comes before the snapshot of a new copy, for the sake of the rows that the
   * table keeps. The copy gives the live rows, so it is the way past a silent change or a bad
   * value.
   */
  void applyBeforeCopy(LogEvent.TableEvent event) {
    if (schema.isStuck()
        && event instanceof SchemaChangeEvent change
        && rules.policy().isActive()) {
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
  UnloggedSlices partitionsAt(SourceTable scanned) {
    beforeCopy(() -> reconcile(scanned));
    if (hasGap() || copyWanted() != null) {
      partitions().outdateAll();
    }
    return partitions();
  }

  /** See {@link UnloggedSlices#narrow}. */
  void narrowArchive() {
    beforeCopy(() -> partitions().narrow(writer(), target.mapper().shape()));
  }

  private void beforeCopy(Runnable work) {
    if (!schema.expectsCopy()) {
      schema.expectCopy();
      // A schema poll may have moved the decoder on before it asked for the copy.
      rowSchema = null;
      closeWindow();
      if (partitions().reason() == null) {
        target.recordBadValues();
      }
    }
    try {
      if (!schema.isStuck()) {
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
    SourceTable before = schema.mapped();
    schema.follow(decoder.reconcile(polled));
    if (!schema.mapped().equals(before)) {
      rowSchema = null;
    }
  }

  boolean hasChanges() {
    return schema.hasChanged() || writer().hasChanges();
  }

  Stamp commit(LogPosition position) {
    return commit(position, copy);
  }

  Stamp commit(LogPosition position, String copyName) {
    schema.columns().requireSameRowTypes(decoder);
    // After a restart, only a copy of the whole table can make up for an outdated slice.
    String gap = schema.missed() != null ? schema.missed() : partitions().reason();
    Stamp stamp =
        target.commit(
            position.text(),
            (count, files) ->
                CommitMetadata.of(
                        copyName,
                        rules,
                        schema.columns().applied(),
                        count,
                        files,
                        gap,
                        partitions().archived())
                    .stored());
    schema.committed();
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
        || (partitions().reason() != null && rules.mode() != TableMode.HISTORY);
  }

  UnloggedSlices partitions() {
    return schema.partitions();
  }

  /** A window on the table as it is now. Any earlier one lapses. */
  SliceWindow openWindow() {
    closeWindow();
    window = new SliceWindow(rules, schema.columns().applied(), partitions().archived(), target);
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
    return schema.columns().reachedBy(decoder);
  }

  DecidedTable decided() {
    return schema.columns().applied();
  }

  /** The table as the writer has it. */
  SourceTable written() {
    return schema.mapped();
  }

  /** Why the table should be copied again, if it should. It takes changes meanwhile. */
  @Nullable String copyWanted() {
    return schema.missed() != null
        ? schema.missed()
        : decoder.copyWanted().orElse(schema.columns().copyWanted());
  }

  String sourceId() {
    return schema.mapped().id();
  }

  /** Whether the table lacks a change that came before its new copy. */
  boolean hasGap() {
    return schema.isStuck()
        || schema.missed() != null
        || (child != null && child.resyncReason().isPresent());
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
      schema.follow(decoder.apply(change));
      rowSchema = null;
    } else if (event instanceof LogEvent.ParentEvent parent) {
      decoder.foreignKeys().orElseThrow().applyToAncestor((SchemaChangeEvent) parent.event());
      schema.follow(Optional.empty());
    } else {
      schema.truncate(event.timeMicros());
    }
  }

  /** Follows the table up to a row, and tells whether that row is to be written. */
  @SuppressWarnings("ReferenceEquality") // The source promises one instance for each row schema.
  private boolean admit(DataChangeEvent row) {
    if (row.schema() != rowSchema) {
      schema.follow(decoder.follow(row.schema()));
      rowSchema = row.schema();
    }
    schema.follow(decoder.inspect(row));
    return !decoder.skips(row);
  }

  private void write(RowChange decoded, long timeMicros) {
    Optional<Problem> collision =
        schema.expectsCopy() ? Optional.empty() : decoder.collision(decoded);
    RowChange change = target.map(decoded, timeMicros);
    if (partitions().absorbs(change, target.mapper().shape())) {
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

  private void beforeChange() {
    closeWindow();
    child().ifPresent(ChildTable::beforeReshape);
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

  /** Takes the events that were held back for a cascade, and the cascade's changes. */
  private final class Inlet implements CascadeTarget {
    @Override
    public SourceTable table() {
      return schema.mapped();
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
