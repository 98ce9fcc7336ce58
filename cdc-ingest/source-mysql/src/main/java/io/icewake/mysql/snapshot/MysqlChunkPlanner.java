package io.icewake.mysql.snapshot;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import io.icewake.jdbc.Queries;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.connection.PacketReader;
import io.icewake.mysql.slice.IndexOrder;
import io.icewake.mysql.slice.MysqlSliceFilter;
import io.icewake.mysql.types.TextProtocolValues;
import io.icewake.mysql.types.TypeKind;
import io.icewake.source.TableName;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Splits a table's rows into ranges of an index that hold about as many each, and reads hardly any
 * to do so.
 *
 * <p>Dense integers are split evenly. Other keys are split by halving the range that the optimizer
 * takes to be the largest, at a key that the server finds within it, so the bounds are in the
 * server's own order. Small neighbours are then joined.
 *
 * @param filter a condition that the rows meet
 */
record MysqlChunkPlanner(Connection connection, TableName table, IndexOrder index, String filter) {
  private static final long CHUNK_BYTES = 100L << 20;
  private static final long SMALL_BYTES = 4L << 20;
  private static final long MOST_ROUNDS = 16;
  private static final int MOST_SPLITS = 256;
  private static final int PIECES_PER_CHUNK = 4;

  /** Up to this many numbers for each row, equal ranges of them hold about as many rows. */
  private static final long DENSE = 4;

  private static final String SIZE =
      """
      SELECT table_rows, data_length FROM information_schema.tables
      WHERE table_schema = ? AND table_name = ?
      """;

  /** The server's estimate of a table. */
  record Size(long rows, long bytes) {
    /** The session must not take statistics from a cache. */
    static Size of(Connection connection, TableName name) throws SQLException {
      Queries.RowReader<Size> size = row -> new Size(row.getLong(1), row.getLong(2));
      return Queries.first(connection, SIZE, size, name.schema(), name.table())
          .orElse(new Size(0, 0));
    }

    long rowBytes() {
      return Math.max(1, bytes / Math.max(1, rows));
    }
  }

  private record Piece(PrimaryKeyRange range, long rows, boolean splittable) {}

  /**
   * Ranges of which each row lies in exactly one.
   *
   * @param hurry whether to make do with the ranges so far
   */
  List<PrimaryKeyRange> plan(Size whole, int threads, BooleanSupplier hurry) throws SQLException {
    if (index.parts().isEmpty() || whole.bytes < 2 * SMALL_BYTES) {
      return List.of(PrimaryKeyRange.ALL);
    }
    boolean all = filter.equals(MysqlSliceFilter.ALL);
    long rows = all ? whole.rows : Math.min(whole.rows, estimate(PrimaryKeyRange.ALL));
    long bytes = all ? whole.bytes : rows * whole.rowBytes();
    long rounds = Math.min(MOST_ROUNDS, 1 + bytes / (CHUNK_BYTES * threads));
    long chunks = Math.min(rounds * threads, bytes / SMALL_BYTES);
    List<List<String>> bounds = chunks < 2 ? List.of() : evenBounds(rows, chunks);
    if (chunks >= 2 && bounds.isEmpty()) {
      bounds = joined(pieces(rows, chunks, hurry), chunks);
    }
    List<PrimaryKeyRange> ranges = new ArrayList<>();
    List<String> after = List.of();
    for (List<String> bound : bounds) {
      ranges.add(new PrimaryKeyRange(after, bound));
      after = bound;
    }
    ranges.add(new PrimaryKeyRange(after, List.of()));
    return ranges;
  }

  private List<List<String>> evenBounds(long rows, long chunks) throws SQLException {
    IndexOrder.Part part = index.parts().get(0);
    if (part.column().type().kind() != TypeKind.INTEGER || part.descending()) {
      return List.of();
    }
    BigInteger least = number(end(MysqlSliceFilter.ALL, false));
    BigInteger range = number(end(MysqlSliceFilter.ALL, true)).subtract(least);
    if (range.compareTo(BigInteger.valueOf(DENSE * rows)) > 0
        || range.longValue() < rows / DENSE + chunks) {
      return List.of();
    }
    return LongStream.range(1, chunks)
        .mapToObj(i -> least.add(BigInteger.valueOf(range.longValue() * i / chunks)).toString())
        .map(bound -> List.of(HexFormat.of().formatHex(bound.getBytes(ISO_8859_1))))
        .toList();
  }

  private List<Piece> pieces(long rows, long chunks, BooleanSupplier hurry) throws SQLException {
    List<Piece> pieces = new ArrayList<>(List.of(new Piece(PrimaryKeyRange.ALL, rows, true)));
    for (int splits = 0; splits < MOST_SPLITS && !hurry.getAsBoolean(); splits++) {
      Piece largest =
          Collections.max(
              pieces, Comparator.comparing(Piece::splittable).thenComparing(Piece::rows));
      if (!largest.splittable || largest.rows * chunks * PIECES_PER_CHUNK <= total(pieces)) {
        break;
      }
      int at = pieces.indexOf(largest);
      Optional<List<String>> bound = split(largest.range);
      if (bound.isEmpty()) {
        pieces.set(at, new Piece(largest.range, largest.rows, false));
      } else {
        PrimaryKeyRange lower = new PrimaryKeyRange(largest.range.after(), bound.get());
        PrimaryKeyRange upper = new PrimaryKeyRange(bound.get(), largest.range.through());
        // An estimate may be far off, and is trusted only for its ratio to its neighbour's.
        double below = 1.0 + estimate(lower);
        long share = Math.round(largest.rows * below / (below + 1 + estimate(upper)));
        pieces.set(at, new Piece(lower, share, true));
        pieces.add(at + 1, new Piece(upper, largest.rows - share, true));
      }
    }
    return pieces;
  }

  private static List<List<String>> joined(List<Piece> pieces, long chunks) {
    double share = Math.max(1, total(pieces)) / (double) chunks;
    List<List<String>> bounds = new ArrayList<>();
    long before = 0;
    long shares = 1;
    for (int i = 0; i < pieces.size() - 1; i++) {
      before += pieces.get(i).rows;
      double middleOfNext = before + pieces.get(i + 1).rows / 2.0;
      if (shares < chunks && middleOfNext >= shares * share) {
        bounds.add(pieces.get(i).range.through());
        shares = (long) (middleOfNext / share) + 1;
      }
    }
    return bounds;
  }

  /** A key of the range that is not its last, in the first column in which its keys differ. */
  private Optional<List<String>> split(PrimaryKeyRange range) throws SQLException {
    String within = range.condition(index).orElseThrow();
    List<String> first = end(within, false);
    List<String> last = end(within, true);
    List<String> literals = PrimaryKeyRange.literals(index, last).orElse(List.of());
    for (int i = 0; i < literals.size(); i++) {
      List<IndexOrder.Part> parts = index.parts().subList(0, i + 1);
      for (String middle : KeyMidpoints.of(parts.get(i), first.get(i), last.get(i))) {
        List<String> tuple = new ArrayList<>(literals.subList(0, i));
        tuple.add(middle);
        List<String> bound =
            end(within + " AND " + IndexOrder.beyond(parts, tuple, false, false), true);
        if (!bound.isEmpty() && !bound.equals(last)) {
          return Optional.of(bound)
              .filter(found -> PrimaryKeyRange.literals(index, found).isPresent());
        }
      }
    }
    return Optional.empty();
  }

  /** The first or last key that meets a condition; empty if none does. */
  private List<String> end(String condition, boolean last) throws SQLException {
    String key =
        index.columns().stream()
            .map(column -> TextProtocolValues.expression(column.name(), column.type()))
            .collect(joining(", "));
    String sql =
        "SELECT %s FROM %s WHERE %s AND %s%s LIMIT 1"
            .formatted(key, index.from(table), filter, condition, index.orderBy(last));
    PacketReader result = PacketReader.rows(connection, sql);
    List<Integer> positions = IntStream.range(0, index.parts().size()).boxed().toList();
    List<String> tuple = List.of();
    for (ByteBuffer row = result.next(); row != null; row = result.next()) {
      tuple = PrimaryKeyRange.tuple(row, positions);
    }
    return tuple;
  }

  /** Under FORCE INDEX, MySQL would not look into the index for it. */
  private long estimate(PrimaryKeyRange range) throws SQLException {
    String sql =
        "EXPLAIN FORMAT=TRADITIONAL SELECT * FROM %s USE INDEX (%s) WHERE %s AND %s"
            .formatted(
                MysqlSql.identifier(table),
                MysqlSql.identifier(index.name()),
                filter,
                range.condition(index).orElseThrow());
    return Queries.one(connection, sql, row -> row.getLong("rows"));
  }

  private static long total(List<Piece> pieces) {
    return pieces.stream().mapToLong(Piece::rows).sum();
  }

  private static BigInteger number(List<String> key) {
    return key.isEmpty()
        ? BigInteger.ZERO
        : new BigInteger(new String(HexFormat.of().parseHex(key.get(0)), ISO_8859_1));
  }
}
