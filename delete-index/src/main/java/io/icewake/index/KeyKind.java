package io.icewake.index;

/** What the two halves of a table's keys, {@code high} and {@code low}, stand for. */
public enum KeyKind {
  /** A unique key of one value of up to 64 bits, never null: low is the value, and high is 0. */
  INTEGER,
  /** Any other unique key, as a 128-bit hash of its values. */
  HASHED,
  /** No key: a 128-bit hash of the whole row, which several live rows may share. */
  MULTISET
}
