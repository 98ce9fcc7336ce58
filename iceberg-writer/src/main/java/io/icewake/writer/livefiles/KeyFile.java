package io.icewake.writer.livefiles;

import org.apache.iceberg.ContentFile;

/**
 * A file with a table's key columns, which speaks of the rows in older data files.
 *
 * @param sequence it reaches the data files whose sequence number is lower
 */
public record KeyFile(ContentFile<?> file, long sequence) {
  /** Reaches committed and pending files alike. */
  public static final long NEWEST = Long.MAX_VALUE;

  boolean isCommitted() {
    return sequence < StoredFile.PENDING;
  }
}
