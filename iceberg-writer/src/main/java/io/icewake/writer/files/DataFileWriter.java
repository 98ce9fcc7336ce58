package io.icewake.writer.files;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.io.FileAppender;
import org.apache.iceberg.io.OutputFile;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes one data file. {@link RollingRowWriter} knows when to start another. */
public final class DataFileWriter implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DataFileWriter.class);

  /** Rows are held back up to this size, where they take less heap than an open file would. */
  private static final long HELD_BYTES = 16 << 10;

  /** The first rows tell which columns need no dictionary, unless they exceed these bytes. */
  private static final int SAMPLE_ROWS = 1000;

  private static final long SAMPLE_BYTES = 512 << 10;

  /** A file is set up for rows of one size, and takes smaller ones too. */
  private enum Size {
    ORDINARY,
    /** Parquet checks its buffers every hundred rows, and must check them after each of these. */
    LARGE,
    /**
     * Compressing a row takes room for up to three more copies of it, which the heap may lack. So
     * each such row gets an uncompressed file of its own.
     */
    HUGE;

    private static final long LARGE_BYTES = 256 << 10;
    private static final long HUGE_BYTES = Runtime.getRuntime().maxMemory() / 16;

    static Size of(long rowBytes) {
      return rowBytes < LARGE_BYTES ? ORDINARY : rowBytes < HUGE_BYTES ? LARGE : HUGE;
    }
  }

  private static final long BYTES_BETWEEN_CHECKS = 64 << 10;

  private final FileWriters writers;
  private final PartitionSpec spec;
  private final @Nullable StructLike partition;
  private final boolean hot;
  private final long targetBytes;
  private final long mostHeldBytes;

  private final List<PackedRow> held = new ArrayList<>();
  private @Nullable OutputFile file;
  private @Nullable FileAppender<PackedRow> appender;
  private Size size = Size.ORDINARY;
  private long uncheckedBytes;
  private boolean full;
  private int rows;

  DataFileWriter(
      FileWriters writers,
      PartitionSpec spec,
      @Nullable StructLike partition,
      boolean hot,
      long targetBytes) {
    this.writers = writers;
    this.spec = spec;
    this.partition = partition;
    this.hot = hot;
    this.targetBytes = targetBytes;
    this.mostHeldBytes = Math.max(HELD_BYTES, Math.min(SAMPLE_BYTES, writers.rowGroupBytes() / 8));
  }

  /** Whether the next row belongs in this file. */
  boolean hasRoomFor(PackedRow row) {
    Size next = Size.of(row.heapBytes());
    return !full && next != Size.HUGE && (appender == null || next.compareTo(size) <= 0);
  }

  /** Returns the row's position. */
  public int add(PackedRow row) {
    long rowBytes = row.heapBytes();
    uncheckedBytes += rowBytes;
    if (appender != null) {
      appender.add(row);
    } else {
      held.add(row);
      boolean sampled = held.size() >= SAMPLE_ROWS || rowBytes > HELD_BYTES;
      if (uncheckedBytes > (sampled ? HELD_BYTES : mostHeldBytes)) {
        size = Size.of(rowBytes);
        open(false);
      }
    }
    if (appender != null && uncheckedBytes > Math.min(BYTES_BETWEEN_CHECKS, targetBytes / 2)) {
      uncheckedBytes = 0;
      full = size == Size.HUGE || appender.length() >= targetBytes || rows > 1 << 30;
    }
    return rows++;
  }

  /** Whether the rows so far are few, and only in memory. */
  boolean isTiny() {
    return appender == null && uncheckedBytes <= HELD_BYTES;
  }

  /** Closes the file, which must have a row. */
  public DataFile finish() {
    FileAppender<PackedRow> written = appender == null ? open(isTiny()) : appender;
    String location = requireNonNull(file).location();
    appender = null;
    try {
      written.close();
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot write " + location, e);
    }
    return DataFiles.builder(spec)
        .withPath(location)
        .withFormat(FileFormat.PARQUET)
        .withPartition(partition)
        .withFileSizeInBytes(written.length())
        .withMetrics(written.metrics())
        .withSplitOffsets(written.splitOffsets())
        .build();
  }

  /** Abandons the file unless it is finished. */
  @Override
  public void close() {
    FileAppender<PackedRow> abandoned = appender;
    appender = null;
    if (abandoned != null) {
      try {
        abandoned.close();
      } catch (IOException | RuntimeException e) {
        LOG.debug("Cannot close an abandoned data file", e);
      }
      writers.store().discard(requireNonNull(file).location());
    }
  }

  private FileAppender<PackedRow> open(boolean fewRows) {
    file = writers.store().newFile(hot ? FileWriters.HOT_SUFFIX : ".parquet");
    FileAppender<PackedRow> opened =
        size == Size.ORDINARY
            ? writers.dataAppender(file, fewRows, held)
            : writers.largeRowAppender(file, size == Size.LARGE);
    appender = opened;
    held.forEach(opened::add);
    held.clear();
    return opened;
  }
}
