package io.icewake.postgres.snapshot;

import java.sql.SQLException;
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

  /** Takes one line of COPY's output. */
  interface LineHandler {
    void accept(byte[] line) throws SQLException;
  }

  void readAll(CopyOut copy, LineHandler lines) throws SQLException {
    boolean more = true;
    while (more) {
      more = careful > 0 ? passInTurn(copy, lines) : pass(copy, lines);
    }
  }

  private synchronized boolean passInTurn(CopyOut copy, LineHandler lines) throws SQLException {
    careful--;
    return pass(copy, lines);
  }

  private boolean pass(CopyOut copy, LineHandler lines) throws SQLException {
    byte[] line = copy.readFromCopy();
    if (line == null) {
      return false;
    }
    if (line.length > LARGE_BYTES) {
      careful = CAREFUL_ROWS;
    }
    lines.accept(line);
    return true;
  }
}
