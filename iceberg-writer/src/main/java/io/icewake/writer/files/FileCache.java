package io.icewake.writer.files;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Keeps the most recently used files, or parts of files. Any thread may use it. */
public final class FileCache {
  /** The one that writers use unless they are given another. */
  public static final FileCache OF_PROCESS =
      new FileCache(Math.min(32 << 20, Runtime.getRuntime().maxMemory() / 32));

  private static final int ENTRY_BYTES = 300;

  /**
   * @param scope a mere token of the reader, and perhaps of a range, so that the cache holds on to
   *     no table's credentials
   */
  record CacheKey(Object scope, String location) {}

  private final Map<CacheKey, byte[]> files = new LinkedHashMap<>(16, 0.75f, true);
  private final long capacity;
  private long room;

  /** A capacity of zero caches nothing. */
  public FileCache(long capacityBytes) {
    this.room = capacityBytes;
    this.capacity = capacityBytes;
  }

  /** Whether a file is small enough to be kept whole. */
  boolean takes(long length) {
    return length > 0 && length <= Math.min(256 << 10, capacity / 8);
  }

  synchronized byte @Nullable [] get(CacheKey key) {
    return files.get(key);
  }

  synchronized void put(CacheKey key, byte[] bytes) {
    if (bytes.length > capacity / 4) {
      return;
    }
    room += weight(files.put(key, bytes)) - weight(bytes);
    for (Iterator<byte[]> oldest = files.values().iterator(); room < 0; oldest.remove()) {
      room += weight(oldest.next());
    }
  }

  synchronized void remove(CacheKey key) {
    room += weight(files.remove(key));
  }

  private static long weight(byte @Nullable [] bytes) {
    return bytes == null ? 0 : ENTRY_BYTES + bytes.length;
  }
}
