package io.icewake.mysql.snapshot;

import io.icewake.mysql.connection.WireFormat;
import io.icewake.mysql.slice.IndexOrder;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/**
 * The entries of an index after one tuple, up to and with another. A tuple has the fields that a
 * query sent for some leading columns, in hexadecimal, and is empty for no bound.
 */
record PrimaryKeyRange(List<String> after, List<String> through) {
  static final PrimaryKeyRange ALL = new PrimaryKeyRange(List.of(), List.of());

  /** Empty if a bound has no literals. */
  Optional<String> condition(IndexOrder index) {
    return literals(index, after)
        .flatMap(lower -> literals(index, through).map(upper -> index.between(lower, upper)));
  }

  static Optional<List<String>> literals(IndexOrder index, List<String> tuple) {
    return index.literals(tuple.stream().map(HexFormat.of()::parseHex).toList());
  }

  /** Some fields of a row's packet, of which none is null. */
  static List<String> tuple(ByteBuffer row, List<Integer> positions) {
    String[] tuple = new String[positions.size()];
    row.rewind();
    for (int field = 0; row.hasRemaining(); field++) {
      int length = (int) Math.max(0, WireFormat.lengthEncoded(row));
      if (positions.contains(field)) {
        tuple[positions.indexOf(field)] = HexFormat.of().formatHex(WireFormat.take(row, length));
      } else {
        WireFormat.skip(row, length);
      }
    }
    return List.of(tuple);
  }
}
