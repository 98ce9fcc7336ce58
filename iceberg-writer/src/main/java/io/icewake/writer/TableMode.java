package io.icewake.writer;

/** What a table keeps of the changes that it is given. */
public enum TableMode {
  /** The source's present rows. */
  MIRROR,
  /** The present rows, and the last values of deleted ones, told apart by {@code _deleted}. */
  SOFT_DELETE,
  /** One row for each change, with {@code _op}, {@code _source_time} and {@code _sequence}. */
  HISTORY
}
