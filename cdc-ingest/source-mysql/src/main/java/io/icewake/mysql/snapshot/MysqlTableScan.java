package io.icewake.mysql.snapshot;

import static java.util.stream.Collectors.joining;

import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.connection.PacketReader;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.slice.IndexOrder;
import io.icewake.mysql.slice.MysqlSliceFilter;
import io.icewake.mysql.types.MysqlConverter;
import io.icewake.mysql.types.TextProtocolValues;
import io.icewake.source.CopyThrottle;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceSnapshot.Chunk;
import io.icewake.source.SourceTable;
import io.icewake.writer.RowBuilder;
import io.icewake.writer.Slice;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One table's rows, in chunks that are ranges of its primary key. Where the server can seek to any
 * key, a chunk is read in short statements, each of which starts behind the last row of the one
 * before.
 */
final class MysqlTableScan implements SourceSnapshot.Scan {
  private static final long MOST_UNPAID_BYTES = 32 << 10;

  private final SourceTable table;
  private final TableDefinition definition;
  private final MysqlChunkPlanner.Size size;
  private final IndexOrder index;
  private final ScanReaders readers;
  private final BooleanSupplier awaited;
  private final CopyThrottle throttle;
  private final StatementSizer sizer;
  private final MysqlConverter[] converters;
  private final String columns;
  private final boolean hasBookmarks;
  private @Nullable List<Chunk> chunks;

  /** What one statement gave. */
  private record Result(long rows, long bytes, long nanos, @Nullable ByteBuffer last) {}

  /** Reads nothing yet. */
  MysqlTableScan(
      MysqlSnapshot.Context context,
      SourceTable table,
      MysqlChunkPlanner.Size size,
      IndexOrder index,
      ScanReaders readers,
      BooleanSupplier awaited) {
    this.table = table;
    this.size = size;
    this.index = index;
    this.readers = readers;
    this.awaited = awaited;
    definition = MysqlTableDetails.of(table).definition();
    throttle = context.throttle();
    sizer = new StatementSizer(throttle.statementBytes(), size.rowBytes());
    converters = definition.converters(context.log().charsets());
    columns =
        definition.mirroredFields().stream()
            .map(field -> TextProtocolValues.expression(field.name(), field.type()))
            .collect(joining(", "));
    Predicate<String> confidential = context.confidential().apply(table.name());
    hasBookmarks =
        index.unique() && index.columns().stream().noneMatch(one -> confidential.test(one.name()));
  }

  @Override
  public SourceTable table() {
    return table;
  }

  @Override
  public long bytes() {
    return size.bytes();
  }

  @Override
  public boolean isAwaited() {
    return awaited.getAsBoolean();
  }

  @Override
  public synchronized List<Chunk> chunks() {
    if (chunks == null) {
      chunks = plan(Slice.all(), MysqlSliceFilter.ALL);
    }
    return chunks;
  }

  @Override
  public Optional<List<Chunk>> chunks(Slice slice) {
    String filter = MysqlSliceFilter.of(definition, slice);
    if (filter.equals(MysqlSliceFilter.ALL)) {
      return Optional.empty();
    }
    if (slice instanceof Slice.Values keys
        && !definition.key().isEmpty()
        && keys.columns().containsAll(definition.key())) {
      IndexOrder key = index.name().equals(definition.keyIndex()) ? index : IndexOrder.NONE;
      return Optional.of(List.of(rows -> read(select(key, filter), rows)));
    }
    return Optional.of(plan(slice, filter));
  }

  @Override
  public Optional<List<Chunk>> resume(List<String> bookmarks) {
    List<Chunk> rest = new ArrayList<>();
    for (String text : bookmarks) {
      MysqlBookmark bookmark = MysqlBookmark.read(text, definition, index).orElse(null);
      if (bookmark == null) {
        return Optional.empty();
      }
      Slice slice = bookmark.rows(index);
      rest.add(new RangeChunk(bookmark.range(), slice, MysqlSliceFilter.of(definition, slice)));
    }
    return Optional.of(rest);
  }

  @Override
  public void close() {
    readers.close();
  }

  private List<Chunk> plan(Slice slice, String filter) {
    List<PrimaryKeyRange> ranges =
        readers.call(
            reader ->
                new MysqlChunkPlanner(reader, table.name(), index, filter)
                    .plan(size, readers.count(), awaited));
    return ranges.stream().<Chunk>map(range -> new RangeChunk(range, slice, filter)).toList();
  }

  private String select(IndexOrder by, String condition) {
    return "SELECT %s FROM %s WHERE %s".formatted(columns, by.from(table.name()), condition);
  }

  private Result read(String sql, RowBuilder rows) {
    return readers.call(reader -> read(reader, sql, rows));
  }

  private Result read(Connection reader, String sql, RowBuilder rows) throws SQLException {
    PacketReader result = PacketReader.rows(reader, sql);
    ByteBuffer row = result.next();
    ByteBuffer last = null;
    long start = System.nanoTime();
    long count = 0;
    long bytes = 0;
    long paid = 0;
    for (; row != null; row = result.next()) {
      last = row;
      count++;
      bytes += row.remaining() + PacketReader.HEADER_BYTES;
      TextProtocolValues.addRow(row, converters, rows);
      readers.stopIfFailed();
      if (bytes - paid > MOST_UNPAID_BYTES) {
        throttle.acquire(bytes - paid);
        paid = bytes;
      }
    }
    throttle.acquire(bytes - paid);
    return new Result(count, bytes, System.nanoTime() - start, last);
  }

  /** The rows of a range that meet the filter of a slice. */
  private final class RangeChunk implements Chunk {
    private final PrimaryKeyRange range;
    private final Slice slice;
    private final String filter;

    RangeChunk(PrimaryKeyRange range, Slice slice, String filter) {
      this.range = range;
      this.slice = slice;
      this.filter = filter;
    }

    @Override
    public Optional<String> bookmark() {
      return hasBookmarks
          ? Optional.of(MysqlBookmark.of(definition, index, range, slice).text())
          : Optional.empty();
    }

    @Override
    public void readInto(RowBuilder rows) {
      walk(rows, () -> false);
    }

    @Override
    public Optional<Chunk> readUntil(RowBuilder rows, BooleanSupplier pause) {
      return walk(rows, () -> hasBookmarks && (pause.getAsBoolean() || isAwaited()));
    }

    private Optional<Chunk> walk(RowBuilder rows, BooleanSupplier stop) {
      if (!index.unique()) {
        MysqlTableScan.this.read(query(range), rows);
        return Optional.empty();
      }
      List<Integer> key =
          index.columns().stream().map(definition.mirroredFields()::indexOf).toList();
      PrimaryKeyRange left = range;
      // Rows whose keys have no literal, such as 2024-02-30, are passed over by their number.
      long passed = 0;
      while (true) {
        long limit = Math.max(passed, sizer.rows());
        String sql = query(left) + index.orderBy(false) + " LIMIT " + limit + " OFFSET " + passed;
        Result result = MysqlTableScan.this.read(sql, rows);
        if (result.rows < limit || result.last == null) {
          return Optional.empty();
        }
        sizer.observe(result.rows, result.bytes, result.nanos);
        PrimaryKeyRange rest =
            new PrimaryKeyRange(PrimaryKeyRange.tuple(result.last, key), range.through());
        if (rest.condition(index).isEmpty()) {
          passed += result.rows;
        } else if (stop.getAsBoolean()) {
          return Optional.of(new RangeChunk(rest, slice, filter));
        } else {
          left = rest;
          passed = 0;
        }
      }
    }

    private String query(PrimaryKeyRange keys) {
      return select(index, filter + " AND " + keys.condition(index).orElseThrow());
    }
  }
}
