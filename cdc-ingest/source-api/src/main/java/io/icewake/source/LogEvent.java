package io.icewake.source;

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
   * A row or a schema change of a table's ancestor, for its {@link ForeignKeyDecoder}. No log gives
   * these: the pipeline hands one to each table below that ancestor.
   *
   * @param serial rises through the log
   */
  record ParentEvent(long serial, TableEvent event) implements TableEvent {
    /** The ancestor's id. */
    @Override
    public String tableId() {
      return event.tableId();
    }

    @Override
    public long timeMicros() {
      return event.timeMicros();
    }
  }

  /** The removal of all of a table's rows. */
  record Truncate(String tableId, long timeMicros) implements TableEvent {}

  /** The end of a transaction, or a heartbeat. A replay has the same ones at the same positions. */
  record Commit(LogPosition position, long timeMicros) implements LogEvent {}
}
