package io.icewake.writer.buffer;

/** What a writer has done since it was opened. */
public final class WriterCounters {
  long positionDeletes;
  long equalityDeletes;
  long deletesAvoided;
  long indexHits;
  long indexMisses;

  public long positionDeletes() {
    return positionDeletes;
  }

  public long equalityDeletes() {
    return equalityDeletes;
  }

  public long deletesAvoided() {
    return deletesAvoided;
  }

  public long indexHits() {
    return indexHits;
  }

  public long indexMisses() {
    return indexMisses;
  }
}
