package io.icewake.index;

/** How the old row of a changed key is removed. */
public enum DeleteStrategy {
  /** By position if it was written in the open commit, otherwise by equality. */
  MIXED,
  /** By position wherever the index knows the row, and by equality for keys that did not fit. */
  ADAPTIVE,
  /** Always by position. Keys that did not fit are looked up. */
  POSITION
}
