package io.icewake.writer.livefiles;

import org.apache.iceberg.ContentFile;

/**
 * A file with a table's key columns, which applies to the rows of older data files.
 *
 * @param sequence it applies to the data files whose sequence number is lower
 */
public record KeyFile(ContentFile<?> file, long sequence) {
  /** Applies to committed and pending files alike. */
  public static final long NEWEST = Long.MAX_VALUE;

  boolean isCommitted() {
    return sequence < StoredFile.PENDING;
  }
}
