package io.icewake.postgres.snapshot;

import java.sql.SQLException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyOut;

/**
 * Makes the threads of one scan take turns while its rows may be huge, so that the heap need hold
 * only one such row. The driver tells a row's size only once it has the row, so they take turns for
 * the first rows, and for a while after each large one.
 */
final class LargeRowThrottle {
  private static final int LARGE_BYTES = 4 << 20;
  private static final int CAREFUL_ROWS = 1000;

  private volatile int careful = CAREFUL_ROWS;

  void readAll(CopyOut copy, CopyRowParser parser, Consumer<@Nullable Object[]> rows)
      throws SQLException {
    boolean more = true;
    while (more) {
      more = careful > 0 ? passInTurn(copy, parser, rows) : pass(copy, parser, rows);
    }
  }

  private synchronized boolean passInTurn(
      CopyOut copy, CopyRowParser parser, Consumer<@Nullable Object[]> rows) throws SQLException {
    careful--;
    return pass(copy, parser, rows);
  }

  private boolean pass(CopyOut copy, CopyRowParser parser, Consumer<@Nullable Object[]> rows)
      throws SQLException {
    byte[] line = copy.readFromCopy();
    if (line == null) {
      return false;
    }
    if (line.length > LARGE_BYTES) {
      careful = CAREFUL_ROWS;
    }
    rows.accept(parser.parse(line));
    return true;
  }
}
