package io.icewake.postgres.snapshot;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.postgres.types.ClampedKeys;
import io.icewake.source.ArrayRowBuilder;
import io.icewake.source.ScanException;
import io.icewake.source.SourceTable;
import io.icewake.writer.RowBuilder;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyOut;

/**
 * Runs the COPY statements of one scan, on any number of threads.
 *
 * <p>The threads take turns while rows may be huge, so that the heap need hold only one such row.
 * The driver tells a row's size only once it has the row, so they take turns for the first rows,
 * and for a while after each large one.
 */
final class CopyReader {
  private static final int LARGE_BYTES = 4 << 20;
  private static final int CAREFUL_ROWS = 1000;

  private final SourceTable table;
  private final TableHeaps heaps;
  private final ScanSessions sessions;
  private final CopyPacer pacer;
  private final String select;
  private final CopyRowParser parser;
  private final ClampedKeys clamped;
  private final Object turn = new Object();
  private volatile int careful = CAREFUL_ROWS;
  private volatile boolean keysMayCollide;
  private @Nullable Boolean keysCollide;

  /**
   * What one statement gave.
   *
   * @param lastKey the key of its last row, if it reached its limit
   * @param nanos how long it took
   */
  record Outcome(long bytes, OptionalLong lastKey, long nanos) {}

  CopyReader(
      SourceTable table,
      TableHeaps heaps,
      ServerEncoding encoding,
      ScanSessions sessions,
      CopyPacer pacer) {
    this.table = table;
    this.heaps = heaps;
    this.sessions = sessions;
    this.pacer = pacer;
    this.select = TableHeaps.select(attributes());
    this.parser = new CopyRowParser(PostgresDetails.of(table).converters(), encoding);
    this.clamped = PostgresDetails.of(table).clampedKeys();
  }

  /** The first column of the key. */
  PgAttribute key() {
    return attributes().get(table.shape().key().get(0));
  }

  long statementBytes() {
    return pacer.statementBytes();
  }

  boolean isAwaited() {
    return sessions.isAwaited();
  }

  /**
   * Runs one statement, and waits until the rate allows for it.
   *
   * @param from what follows FROM
   * @param limit the most rows to read in the order of an integer key, or 0 for all
   * @param yielding whether the caller stops once the scan is awaited, and so must not wait then
   */
  Outcome read(ScanPlan plan, String from, long limit, RowBuilder target, boolean yielding) {
    RowBuilder rows = clamped.positions().length == 0 ? target : watchingKeys(target);
    BooleanSupplier hurry = () -> sessions.hasEnded() || (yielding && sessions.isAwaited());
    Transfer transfer = new Transfer(limit, rows, hurry);
    String query = select + from + (limit == 0 ? "" : " LIMIT " + limit);
    try {
      Outcome outcome = sessions.query(plan, with -> transfer.run(with, query), transfer::isEmpty);
      requireDistinctKeys();
      return outcome;
    } finally {
      transfer.pay();
    }
  }

  private List<PgAttribute> attributes() {
    return PostgresDetails.of(table).columns().attributes();
  }

  private RowBuilder watchingKeys(RowBuilder target) {
    return new ArrayRowBuilder(
        row -> {
          if (!keysMayCollide && clamped.mayCollide(row)) {
            keysMayCollide = true;
          }
          target.addRow(row);
        });
  }

  /**
   * Refuses a copy in which a clamped infinity gives two rows one key. The server is asked once,
   * and only if a copied key is at a limit of time.
   */
  private synchronized void requireDistinctKeys() {
    if (keysCollide == null && keysMayCollide) {
      PostgresDetails details = PostgresDetails.of(table);
      keysCollide =
          sessions.query(
              ScanPlan.WHOLE, with -> ValueQueries.keysCollide(with, heaps.whole(), details));
    }
    if (Boolean.TRUE.equals(keysCollide)) {
      String context = "Cannot copy " + table.name() + ": ";
      throw new ScanException(ClampedKeys.COLLISION.prefixed(context), false);
    }
  }

  /** The rows of one statement on their way. */
  private final class Transfer {
    private final long limit;
    private final RowBuilder rows;
    private final BooleanSupplier hurry;
    private long count;
    private long bytes;
    private long paid;
    private OptionalLong lastKey = OptionalLong.empty();

    Transfer(long limit, RowBuilder rows, BooleanSupplier hurry) {
      this.limit = limit;
      this.rows = rows;
      this.hurry = hurry;
    }

    /** A statement that turns out far too large keeps to the rate as it goes. */
    Outcome run(Connection connection, String query) throws SQLException {
      long start = System.nanoTime();
      long mostUnpaid = 2 * pacer.statementBytes();
      CopyOut copy = parser.copyOut(connection, query);
      while (careful > 0 ? readRowInTurn(copy) : readRow(copy)) {
        if (bytes - paid > mostUnpaid) {
          pay();
        }
      }
      return new Outcome(bytes, lastKey, System.nanoTime() - start);
    }

    boolean isEmpty() {
      return count == 0;
    }

    void pay() {
      pacer.pay(bytes - paid, hurry);
      paid = bytes;
    }

    private boolean readRowInTurn(CopyOut copy) throws SQLException {
      synchronized (turn) {
        careful--;
        return readRow(copy);
      }
    }

    /** The server sends each row in a message of its own. */
    private boolean readRow(CopyOut copy) throws SQLException {
      byte[] line = copy.readFromCopy();
      if (line == null) {
        return false;
      }
      if (line.length > LARGE_BYTES) {
        careful = CAREFUL_ROWS;
      }
      bytes += line.length;
      if (++count == limit) {
        lastKey = OptionalLong.of(integerAt(line, table.shape().key().get(0)));
      }
      parser.parse(line, rows);
      return true;
    }
  }

  /** A tab inside a value is escaped. */
  private static long integerAt(byte[] line, int column) {
    int from = 0;
    for (int tabs = 0; tabs < column; from++) {
      tabs += line[from] == '\t' ? 1 : 0;
    }
    int to = from;
    while (line[to] != '\t' && line[to] != '\n') {
      to++;
    }
    return Long.parseLong(new String(line, from, to - from, ISO_8859_1));
  }
}
