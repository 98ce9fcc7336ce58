package io.icewake.writer.lookup;

import io.icewake.index.KeyKind;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.scratch.ByteSorter;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Finds the rows that something later has done away with: an equality delete, or another event of a
 * history. It sorts both kinds by key, the latest first, so its memory does not follow their
 * number.
 */
final class SupersededRows implements AutoCloseable {
  /** At the same version, the earlier of these comes first and so is not superseded. */
  static final byte ROW = 0;

  /** A row that also supersedes those before it. */
  static final byte EVENT = 1;

  /** Something that only supersedes. */
  static final byte REMOVAL = 2;

  private static final int KEY_BYTES = 2 * Long.BYTES;

  private final ByteSorter sorter = new ByteSorter(RowDifferences.SORT_BYTES);
  private final RowKeys keys;
  private byte[] last = new byte[KEY_BYTES];
  private long later;
  private boolean unmatched;

  SupersededRows(RowKeys keys) {
    this.keys = keys;
  }

  /** Takes the key that was read last. */
  void add(byte kind, long version, long place) {
    sorter.add(
        ByteBuffer.allocate(KEY_BYTES + 2 * Long.BYTES + 1)
            .putLong(keys.high())
            .putLong(keys.low())
            .putLong(Long.MAX_VALUE - version)
            .put(kind)
            .putLong(place)
            .array());
  }

  /**
   * Takes the superseded rows out of a set. In a table with no key, a removal takes one row.
   *
   * @return false if such a removal has found no row
   */
  boolean removeFrom(Places rows) {
    boolean counted = keys.kind() == KeyKind.MULTISET;
    sorter.drain(
        entry -> {
          if (!Arrays.equals(last, 0, KEY_BYTES, entry, 0, KEY_BYTES)) {
            unmatched |= later > 0;
            later = 0;
          }
          last = entry;
          byte kind = entry[KEY_BYTES + Long.BYTES];
          if (kind != REMOVAL && later > 0) {
            rows.remove(ByteBuffer.wrap(entry).getLong(entry.length - Long.BYTES));
            later -= counted ? 1 : 0;
          } else if (kind != ROW) {
            later++;
          }
        });
    return !counted || !(unmatched || later > 0);
  }

  @Override
  public void close() {
    sorter.close();
  }
}
