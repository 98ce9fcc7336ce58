package io.icewake.source;

/** What ties the columns in one description of a table to those in a later one. */
public enum ColumnMatch {
  /** Their ids, which the source never gives to another column. */
  ID,
  /** Their ids, as long as a {@link TableDecoder} takes every change; otherwise their names. */
  FOLLOWED,
  /** Their names, after a change that a decoder could not follow. It still hears of a successor. */
  LOST,
  /** Their names, although columns may have been renamed unseen. */
  NAME,
  /** Their names, since another table has taken the table's name. */
  REPLACED
}
