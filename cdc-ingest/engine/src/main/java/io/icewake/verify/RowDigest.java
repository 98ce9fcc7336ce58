package io.icewake.verify;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * A row, or the removal of one, as the mirror, the log or the source has it.
 *
 * <p>Its bytes sort by key, then origin, then order. So a sort brings a key's digests together, in
 * the order that {@link RowReconciler} needs.
 *
 * @param key from {@link RowDigester#key}
 * @param order as the origin says; not negative
 * @param cells from {@link RowDigester#cells}; none for a digest that has no values
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and there is one for each row.
record RowDigest(byte[] key, Origin origin, long order, long[] cells) {
  static final long[] NO_CELLS = {};

  private static final List<Origin> ORIGINS = List.of(Origin.values());

  /** Where a digest comes from. */
  enum Origin {
    /** An equality delete. The order numbers its file. */
    EQUALITY_DELETE,
    /** A row of the mirror. The order numbers its file. */
    MIRROR,
    /** A row of a history, which is a removal if it has no cells. The order is its sequence. */
    HISTORY,
    /** A change in flight, which is a removal if it has no cells. The order counts changes. */
    LOG,
    /** A change that the source's scan may or may not have seen. It has no cells. */
    UNSETTLED,
    /** Marks a row of the mirror that stays although its partition was dropped. It has no cells. */
    ARCHIVED,
    /** A row of the source. */
    SOURCE
  }

  static RowDigest parse(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    byte[] key = new byte[in.getInt()];
    in.get(key);
    Origin origin = ORIGINS.get(in.get());
    long order = in.getLong();
    long[] cells = new long[in.remaining() / Long.BYTES];
    in.asLongBuffer().get(cells);
    return new RowDigest(key, origin, order, cells);
  }

  @SuppressWarnings("EnumOrdinal") // The order of the origins is the order of the sort.
  byte[] bytes() {
    ByteBuffer out =
        ByteBuffer.allocate(Integer.BYTES + key.length + 1 + Long.BYTES * (1 + cells.length));
    out.putInt(key.length).put(key).put((byte) origin.ordinal()).putLong(order);
    out.asLongBuffer().put(cells);
    return out.array();
  }

  boolean isRemoval() {
    return cells.length == 0;
  }
}
