package io.icewake.source;

/**
 * A place between two transactions in a source's log. A transaction is at or before a position if
 * the position of its {@link LogEvent.Commit} is.
 */
public interface LogPosition extends Comparable<LogPosition> {
  /** The stored form, which also names the server. {@link Source#position} reads it back. */
  String text();

  default boolean isBefore(LogPosition other) {
    return compareTo(other) < 0;
  }
}
