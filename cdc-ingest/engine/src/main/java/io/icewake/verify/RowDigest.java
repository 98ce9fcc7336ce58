package io.icewake.verify;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * One thing that the mirror, the log or the source says about a key.
 *
 * <p>Its bytes sort by key, then kind, then order. So a sort brings a key's facts together, in the
 * order in which {@link RowReconciler} must hear them.
 *
 * @param key from {@link RowDigester#key}
 * @param order as the kind says; not negative
 * @param cells from {@link RowDigester#cells}; none for a fact that has no values
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and there is one for each row.
record RowDigest(byte[] key, Origin kind, long order, long[] cells) {
  static final long[] NO_CELLS = {};

  private static final List<Origin> KINDS = List.of(Origin.values());

  /** Who says what. */
  enum Origin {
    /** An equality delete. The order numbers its file. */
    HIDDEN,
    /** A row of the mirror. The order numbers its file. */
    STORED,
    /** A row of a history, which is a removal if it has no cells. The order is its sequence. */
    RECORDED,
    /** A change in flight, which is a removal if it has no cells. The order counts changes. */
    CHANGED,
    /** A row of the source. */
    SOURCE
  }

  static RowDigest parse(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    byte[] key = new byte[in.getInt()];
    in.get(key);
    Origin kind = KINDS.get(in.get());
    long order = in.getLong();
    long[] cells = new long[in.remaining() / Long.BYTES];
    for (int i = 0; i < cells.length; i++) {
      cells[i] = in.getLong();
    }
    return new RowDigest(key, kind, order, cells);
  }

  @SuppressWarnings("EnumOrdinal") // The order of the kinds is the order of the sort.
  byte[] bytes() {
    ByteBuffer out =
        ByteBuffer.allocate(Integer.BYTES + key.length + 1 + Long.BYTES * (1 + cells.length));
    out.putInt(key.length).put(key).put((byte) kind.ordinal()).putLong(order);
    for (long cell : cells) {
      out.putLong(cell);
    }
    return out.array();
  }

  boolean isRemoval() {
    return cells.length == 0;
  }
}
