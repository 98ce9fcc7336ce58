package io.icewake.config;

/** How the old row of a changed key is removed. */
public enum DeleteMode {
  /** By position within a commit, otherwise by equality. */
  MIXED,
  /** By position wherever the index knows the row, otherwise by equality. */
  ADAPTIVE,
  /** By position always. */
  POSITION
}
