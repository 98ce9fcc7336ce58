package io.icewake.index;

/** The memory that the indexes and synopses of all tables share. Thread-safe. */
public final class IndexBudget {
  private final long bytes;

  public IndexBudget(long bytes) {
    this(bytes, IndexOptions.DEFAULT);
  }

  public IndexBudget(long bytes, IndexOptions options) {
    this.bytes = bytes;
  }

  /** Opens the index of an empty table. */
  public TableIndex open(KeyKind kind, DeleteStrategy strategy) {
    return new MapIndex(kind == KeyKind.MULTISET ? DeleteStrategy.POSITION : strategy);
  }

  public long bytes() {
    return bytes;
  }
}
