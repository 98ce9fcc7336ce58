package io.icewake.config;

/** How a column's values are kept out of the mirror. */
public enum ColumnRule {
  DROP,
  /** Replaced by a hash that is keyed with {@link Settings#hashSecret}. */
  HASH
}
