package io.icewake.replication;

import io.icewake.apply.TableApplier;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.TableRules;
import io.icewake.source.PartitionChange;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.writer.Conversion;
import io.icewake.writer.RowChange;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableWriter;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Keeps a table's columns, and the rows that are stored under them, in step with its decoder. */
final class SchemaFollower {
  private final PipelineSession session;
  private final TableRules rules;
  private final TableApplier target;
  private final TableDecoder decoder;
  private final AppliedColumns columns;
  private final UnloggedSlices partitions;
  private final Runnable beforeChange;

  private SourceTable mapped;
  private @Nullable String missed;
  private boolean changed;
  private boolean beforeCopy;

  /** Set once not even a best match of columns can take further events. */
  private boolean stuck;

  /** Takes, last, what must run before the table changes in any other way than row by row. */
  SchemaFollower(
      PipelineSession session,
      TableRules rules,
      TableApplier target,
      CommitMetadata metadata,
      Runnable beforeChange) {
    this.session = session;
    this.rules = rules;
    this.target = target;
    this.beforeChange = beforeChange;
    partitions = new UnloggedSlices(rules, metadata.archived(rules));
    missed = metadata.missed();
    DecidedTable stored = metadata.decided(session.source(), rules);
    decoder = session.source().decoder(stored.table());
    mapped = decoder.table();
    columns = new AppliedColumns(session.source(), rules, stored);
    columns.apply(mapped, columns.decide(decoder));
    changed =
        !metadata.rules().equals(rules.copyDigest())
            || !columns.decisions().equals(stored.decisions());
    pinTypes(mapped, columns.decisions());
    reshapeWriter();
  }

  TableDecoder decoder() {
    return decoder;
  }

  AppliedColumns columns() {
    return columns;
  }

  UnloggedSlices partitions() {
    return partitions;
  }

  /** The table as the writer has it. */
  SourceTable mapped() {
    return mapped;
  }

  /** For a history, the last change that the log did not carry. */
  @Nullable String missed() {
    return missed;
  }

  boolean isStuck() {
    return stuck;
  }

  /** Whether there is anything new for a commit to store, beside rows. */
  boolean hasChanged() {
    return changed;
  }

  void committed() {
    changed = false;
  }

  /** From now on a copy is sure to follow, so a silent change need not stop the table. */
  void expectCopy() {
    beforeCopy = true;
  }

  boolean expectsCopy() {
    return beforeCopy;
  }

  /**
   * Takes what the decoder has just said, and all that it has come to know.
   *
   * @throws CopyNeededException if the table can follow the log no further
   */
  @SuppressWarnings("ReferenceEquality") // It spares each row a comparison of all columns.
  void follow(Optional<String> divergence) {
    // First, since a partition that is kept must be known as such to the copy that may follow.
    for (PartitionChange change : decoder.takePartitionChanges()) {
      beforeChange.run();
      changed = true;
      if (!isVoid(change)) {
        partitions.take(change, target.mapper().shape(), this::remove);
      }
    }
    divergence.ifPresent(this::diverge);
    SourceTable table = decoder.table();
    if (table != mapped && !table.equals(mapped)) {
      reshape(table);
    }
  }

  /** Removes all rows but those of the partitions that are kept. A history has them anyway. */
  void truncate(long timeMicros) {
    beforeChange.run();
    if (partitions.archived().equals(Slice.none()) || rules.mode() == TableMode.HISTORY) {
      target.writer().apply(new RowChange.Truncate(), timeMicros);
    } else if (!remove(Slice.all())) {
      diverge("it was truncated");
    }
  }

  private void reshape(SourceTable table) {
    beforeChange.run();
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
      rewrite(writer -> writer.convert(conversions, false));
    }
    mapped = after.table();
    columns.apply(mapped, next);
    changed = true;
    reshapeWriter();
    partitions.reshaped(before.shape(), target.mapper().shape());
    defaults
        .filter(values -> !values.isEmpty())
        .ifPresent(values -> rewrite(writer -> writer.fill(values)));
  }

  /** Whether a change only takes rows from a slice that had none. */
  private boolean isVoid(PartitionChange change) {
    if (change.remaining() != PartitionChange.Remaining.FEWER
        || change.rows().equals(Slice.all())
        || !partitions.canFind(change.rows(), target.mapper().shape())
        || partitions.reason() != null) {
      return false;
    }
    AtomicBoolean empty = new AtomicBoolean(true);
    rewrite(
        writer -> {
          if (!writer.scan(change.rows(), row -> empty.set(false))) {
            empty.set(false);
          }
        });
    return empty.get();
  }

  /** Deletes the rows of a slice that are not archived, if the writer can find them. */
  private boolean remove(Slice rows) {
    AtomicBoolean removed = new AtomicBoolean();
    Instant now = session.clock().instant();
    rewrite(
        writer ->
            removed.set(writer.replace(rows, partitions.archived(), List.of(), now).isPresent()));
    return removed.get();
  }

  private void rewrite(Consumer<TableWriter> work) {
    session.rewrites().during(rules.name(), () -> work.accept(target.writer()));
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
    beforeChange.run();
    partitions.outdateAll();
    if (rules.mode() == TableMode.HISTORY) {
      if (!reason.equals(missed)) {
        missed = reason;
        changed = true;
      }
      return;
    }
    // A mismatch could show a hidden value, and with no key a changed row cannot be found.
    stuck |= columns.decisions().hidesAny() || mapped.shape().key().isEmpty();
    if (stuck || !beforeCopy) {
      throw new CopyNeededException(reason);
    }
  }
}
