package io.icewake.writer;

import java.util.List;

/**
 * A table's figures. The counts of changes and deletes run from when the writer was opened.
 *
 * @param rows live rows; an upper bound while equality deletes are live
 * @param positionDeletes rows removed by position, in delete files or deletion vectors
 * @param deletesAvoided changes that needed no delete: replaced in the buffer, or known to be new
 * @param indexHits look-ups of a stored row that the index answered with its place
 * @param indexMisses look-ups that it could not answer either way
 * @param bytesWritten the data and delete files that commits have published
 * @param bytesRewritten the data and delete files that maintenance has published
 */
public record WriterStats(
    long rows,
    long dataFiles,
    long deleteFiles,
    long changes,
    long positionDeletes,
    long equalityDeletes,
    long deletesAvoided,
    long indexBytes,
    long indexHits,
    long indexMisses,
    long bytesWritten,
    long bytesRewritten,
    List<HotKey> hotKeys) {

  /** A key that changes often, with bounds on its recent number of changes. */
  public record HotKey(String key, long atLeast, long atMost) {}
}
