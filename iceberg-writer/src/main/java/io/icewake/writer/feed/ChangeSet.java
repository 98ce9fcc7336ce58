package io.icewake.writer.feed;

import java.util.function.Consumer;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.jspecify.annotations.Nullable;

/** The changes that lead from one state of a table to another. Making it reads no file. */
public final class ChangeSet {
  private final @Nullable Snapshot from;
  private final Snapshot to;
  private final ChangeColumns columns;
  private final Consumer<Consumer<Change>> reader;

  ChangeSet(
      @Nullable Snapshot from,
      Snapshot to,
      ChangeColumns columns,
      Consumer<Consumer<Change>> reader) {
    this.from = from;
    this.to = to;
    this.columns = columns;
    this.reader = reader;
  }

  /** The state that the changes apply to; null for an empty table. */
  public @Nullable Snapshot from() {
    return from;
  }

  /** The state that they lead to. */
  public Snapshot to() {
    return to;
  }

  /** The columns of {@link Change#after}. Follow their changes by field id. */
  public Schema schema() {
    return columns.after;
  }

  /**
   * The columns of {@link Change#before}. They are those of {@link #schema}, except that a column
   * which has been replaced under its name is the old one, and dropped key columns follow.
   */
  public Schema beforeSchema() {
    return columns.before;
  }

  /**
   * Reads the changes, in the same order each time. A key has one at most, and a row that is the
   * same at both ends has none.
   *
   * @throws FeedException if a snapshot expires meanwhile
   */
  public void forEach(Consumer<Change> changes) {
    reader.accept(changes);
  }
}
