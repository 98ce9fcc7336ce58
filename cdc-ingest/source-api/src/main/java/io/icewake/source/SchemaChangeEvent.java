package io.icewake.source;

/**
 * What the log says of a table apart from its rows, such as a DDL statement. Each source has
 * immutable records of its own, for {@link TableDecoder#apply}.
 */
public non-sealed interface SchemaChangeEvent extends LogEvent.TableEvent {
  /** The {@link #tableId} of one that concerns all tables. */
  String EVERY_TABLE = "\0";
}
