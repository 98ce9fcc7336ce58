package io.icewake.config;

import java.util.Optional;

/** The two settings that share the heap. */
record MemoryBudget(long bufferBytes, long indexBytes) {
  private static final long MEBIBYTE = 1L << 20;
  private static final long LEAST_BUFFER = 1L << 10;
  private static final long LEAST_INDEX = 64L << 10;

  /** A default is not shrunk below this to make room for the other setting. */
  private static final long LEAST_SHRUNK = 16 * MEBIBYTE;

  static MemoryBudget read(
      Setting bufferSetting, Setting indexSetting, long heap, String heapOption) {
    Optional<Long> buffer = bufferSetting.value(Quantities.size(LEAST_BUFFER));
    Optional<Long> index = indexSetting.value(Quantities.size(LEAST_INDEX));
    // The last third is for rows in flight, open Parquet files and the garbage collector.
    long room = heap / 3 * 2;
    long bufferBytes =
        buffer.orElse(shrink(Math.min(256 * MEBIBYTE, heap / 5), room - index.orElse(0L)));
    long indexBytes = index.orElse(shrink(Math.min(1024 * MEBIBYTE, heap / 3), room - bufferBytes));
    if (bufferBytes + indexBytes > room) {
      // A JVM reports up to a ninth less than its -Xmx, so the advice goes beyond three halves.
      long gibibytes = (bufferBytes + indexBytes) * 7 / 4 / (1024 * MEBIBYTE) + 1;
      Setting larger = buffer.orElse(0L) > index.orElse(0L) ? bufferSetting : indexSetting;
      larger.fault(
          SettingsErrorCode.HEAP_TOO_SMALL,
          "does not fit: commit.buffer (%s) and index.memory (%s) may take two thirds of the heap of %s."
              .formatted(
                  Quantities.describe(bufferBytes),
                  Quantities.describe(indexBytes),
                  Quantities.describe(heap)),
          "Lower them, or raise the heap with " + heapOption + gibibytes + "g.");
    }
    return new MemoryBudget(bufferBytes, indexBytes);
  }

  private static long shrink(long wanted, long left) {
    return Math.min(wanted, Math.max(left, LEAST_SHRUNK));
  }
}
