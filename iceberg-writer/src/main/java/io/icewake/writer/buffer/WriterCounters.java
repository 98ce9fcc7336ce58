package io.icewake.writer.buffer;

/**
 * What a writer has done since it was opened, as {@link io.icewake.writer.WriterStats} tells it.
 */
public final class WriterCounters {
  public long changes;
  public long positionDeletes;
  public long equalityDeletes;
  public long deletesAvoided;
  public long indexHits;
  public long indexMisses;
  public long bytesWritten;
  public long bytesRewritten;
}
