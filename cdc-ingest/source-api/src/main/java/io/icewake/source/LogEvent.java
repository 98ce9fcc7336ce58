package io.icewake.source;

import org.jspecify.annotations.Nullable;

/**
 * What the log says, not yet interpreted: whole transactions in commit order, each ending in a
 * {@link Commit}. Only a {@link TableDecoder} can give a table's events their meaning, so they can
 * be put aside while the table is copied.
 */
public sealed interface LogEvent {
  /** An event that belongs to one table. */
  sealed interface TableEvent extends LogEvent
      permits DataChangeEvent, SchemaChangeEvent, Truncate, ParentEvent {
    /** The table's {@link SourceTable#id}. */
    String tableId();

    /** When the transaction committed. */
    long timeMicros();
  }

  /** The kinds of row event. */
  enum Operation {
    INSERT,
    UPDATE,
    DELETE
  }

  /**
   * A changed row. Each value is one that a {@link io.icewake.writer.RowChange} may hold, or is
   * {@link RejectedValue}.
   *
   * @param layout the source's own account of the columns; the same instance until it sends another
   * @param mayCascade whether foreign keys have acted on it with no events for what they changed
   */
  record Row(
      String tableId,
      long timeMicros,
      Operation operation,
      String layout,
      @Nullable Object @Nullable [] before,
      @Nullable Object @Nullable [] after,
      boolean mayCascade)
      implements DataChangeEvent {
    /** Until each source has its own rows: what stands for a row's schema. */
    public static Object schemaOf(DataChangeEvent event) {
      return event instanceof Row row ? row.layout : event.schema();
    }

    @Override
    public RowSchema schema() {
      throw new UnsupportedOperationException();
    }

    @Override
    public long sizeBytes() {
      return 500;
    }

    @Override
    public void write(java.io.DataOutputStream out) {
      throw new UnsupportedOperationException();
    }

    /** A row of a log that has an event for every change. */
    public Row(
        String tableId,
        long timeMicros,
        Operation operation,
        String layout,
        @Nullable Object @Nullable [] before,
        @Nullable Object @Nullable [] after) {
      this(tableId, timeMicros, operation, layout, before, after, false);
    }
  }

  /**
   * A row or a notice of a table's ancestor, for its {@link ForeignKeyDecoder}. No log gives these:
   * the pipeline makes one for each table below that ancestor.
   *
   * @param serial rises through the log, and is the same for all those tables
   */
  record ParentEvent(String tableId, long serial, TableEvent event) implements TableEvent {
    @Override
    public long timeMicros() {
      return event.timeMicros();
    }
  }

  /** The removal of all of a table's rows. */
  record Truncate(String tableId, long timeMicros) implements TableEvent {}

  /**
   * Something other than a row that the log says of a table, such as a schema change.
   *
   * @param tableId may be {@link #EVERY_TABLE}
   * @param text the source's own account of it, for {@link TableDecoder#notice}
   */
  record Notice(String tableId, long timeMicros, String text) implements SchemaChangeEvent {}

  /** The end of a transaction, or a heartbeat. A replay has the same ones at the same positions. */
  record Commit(LogPosition position, long timeMicros) implements LogEvent {}
}
