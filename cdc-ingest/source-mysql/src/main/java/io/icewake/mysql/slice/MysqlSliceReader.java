package io.icewake.mysql.slice;

import static io.icewake.failure.StandardErrorCode.TABLE_BUSY;
import static io.icewake.failure.StandardErrorCode.TABLE_UNREADABLE;
import static java.util.Objects.requireNonNull;

import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection.Work;
import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.connection.MysqlErrors;
import io.icewake.mysql.connection.PacketReader;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.types.MysqlConverter;
import io.icewake.mysql.types.TextProtocolValues;
import io.icewake.source.ArrayRowBuilder;
import io.icewake.source.CopyThrottle;
import io.icewake.source.RejectedValue;
import io.icewake.source.ScanException;
import io.icewake.source.SliceReader;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.writer.RowBuilder;
import io.icewake.writer.Slice;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads one table's slices, each call in a read-only transaction on the source's one session. */
public final class MysqlSliceReader implements SliceReader {
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(1);
  private static final Duration SHORTEST_PAUSE = Duration.ofMillis(3);
  private static final int TRIES_BEFORE_ROWS = 5;
  private static final int INDEX_ENTRY_BYTES = 16;
  private static final String COMMITTED = "REPEATABLE READ";

  private final BinlogClient log;
  private final SliceSession session;
  private final CopyThrottle throttle;
  private final TableName name;
  private final TableDefinition definition;

  /** What the call under way has read. It waits for the throttle only once it holds no lock. */
  private long unpaidBytes;

  /** Something to do with the table as it is held by a transaction. */
  private interface TableWork<T> {
    T with(Connection connection, HeldTable table) throws SQLException;
  }

  /** Does not connect yet. */
  public MysqlSliceReader(
      BinlogClient log, SliceSession session, CopyThrottle throttle, SourceTable table) {
    this.log = log;
    this.session = session;
    this.throttle = throttle;
    name = table.name();
    definition = MysqlTableDetails.of(table).definition();
  }

  @Override
  public boolean ordersKeyAsIceberg() {
    List<ColumnDefinition> key = key();
    if (key.isEmpty() || !key.stream().allMatch(one -> MysqlLiterals.ordersAsIceberg(one.type()))) {
      return false;
    }
    IndexOrder index = inTransaction((connection, table) -> table.key());
    return index.unique()
        && index.parts().stream().noneMatch(IndexOrder.Part::descending)
        && index.columns().equals(key.subList(0, index.parts().size()));
  }

  @Override
  public Optional<List<List<Object>>> keysAfter(List<Object> after, int step, int count) {
    List<ColumnDefinition> key = key();
    if (key.isEmpty() || !key.stream().allMatch(one -> MysqlLiterals.servesValues(one.type()))) {
      return Optional.empty();
    }
    return inTransaction(
        (connection, table) -> {
          List<List<Object>> keys = new ArrayList<>();
          int limit = step == 1 ? count : 1;
          for (int found = limit; found == limit && keys.size() < count; ) {
            Optional<List<String>> last =
                literals(table.key(), keys.isEmpty() ? after : keys.get(keys.size() - 1));
            if (last.isEmpty()) {
              return Optional.empty();
            }
            String rest =
                table.key().between(last.get(), List.of())
                    + table.key().orderBy(false)
                    + " LIMIT %s OFFSET %s".formatted(limit, step - 1);
            int before = keys.size();
            select(connection, table.select(key, rest), key, row -> keys.add(keyOf(row)));
            found = keys.size() - before;
            unpaidBytes += (step - 1L) * INDEX_ENTRY_BYTES;
          }
          return Optional.of(keys);
        });
  }

  @Override
  public Optional<Digester> digester(List<Integer> columns) {
    MysqlRowHash hash = new MysqlRowHash(MysqlSliceFilter.columns(definition, columns));
    return Optional.of(
        new Digester() {
          @Override
          public List<Digest> digests(List<Slice> slices) {
            return inTransaction((connection, table) -> digest(connection, table, hash, slices));
          }

          @Override
          public long hash(@Nullable Object[] values) {
            return hash.hash(values);
          }
        });
  }

  @Override
  public void read(Slice slice, Consumer<@Nullable Object[]> rows) {
    String filter = MysqlSliceFilter.of(definition, slice);
    List<ColumnDefinition> columns = definition.mirroredFields();
    call(
        connection -> {
          awaitLogged(connection, filter);
          HeldTable table = hold(connection, COMMITTED);
          select(connection, table.select(columns, filter), columns, rows);
          table.release(connection);
          return true;
        });
  }

  private List<Digest> digest(
      Connection connection, HeldTable table, MysqlRowHash hash, List<Slice> slices)
      throws SQLException {
    String aggregates = hash.aggregates();
    List<Digest> digests = new ArrayList<>();
    for (Slice slice : slices) {
      String sql = table.select(aggregates, MysqlSliceFilter.of(definition, slice));
      Digest digest =
          Queries.one(
              connection,
              sql,
              row ->
                  new Digest(
                      row.getLong(1),
                      row.getBigDecimal(2).toBigInteger().longValue(),
                      row.getLong(3)));
      unpaidBytes += digest.bytes();
      digests.add(digest);
    }
    return digests;
  }

  /** Returns once a query of these rows is sure to see all that the binlog has by now. */
  private void awaitLogged(Connection connection, String filter) throws SQLException {
    PendingCommits pending = PendingCommits.now(log, connection);
    UncommittedKeys keys = new UncommittedKeys();
    boolean byRows = definition.keyIndex().equals(TableDefinition.PRIMARY);
    long waited = 0;
    for (int tries = 0; !pending.areVisible(); tries++) {
      boolean readsRows = byRows && tries >= TRIES_BEFORE_ROWS;
      if (readsRows
          && keys.clear(
              hashes(connection, "READ UNCOMMITTED", filter),
              hashes(connection, COMMITTED, filter))) {
        return;
      }
      if (waited > LONGEST_WAIT.toNanos()) {
        throw busy("a transaction that may be in the binary log is not yet visible");
      }
      long pause = readsRows ? 2 * waited : SHORTEST_PAUSE.toNanos();
      LockSupport.parkNanos(pause);
      waited += pause;
    }
  }

  private Map<List<Object>, Long> hashes(Connection connection, String isolation, String filter)
      throws SQLException {
    HeldTable table = hold(connection, isolation);
    MysqlRowHash hash = new MysqlRowHash(definition.mirroredFields());
    Map<List<Object>, Long> hashes = new HashMap<>();
    List<Integer> positions = definition.shape().key();
    select(
        connection,
        table.select(hash.columns(), filter),
        hash.columns(),
        row ->
            hashes.put(
                positions.stream().map(at -> requireNonNull(row[at])).toList(), hash.hash(row)));
    table.release(connection);
    return hashes;
  }

  private void select(
      Connection connection,
      String sql,
      List<ColumnDefinition> columns,
      Consumer<@Nullable Object[]> rows)
      throws SQLException {
    List<Integer> inKey = key().stream().map(columns::indexOf).toList();
    MysqlConverter[] converters =
        MysqlConverter.of(
            columns.stream().map(ColumnDefinition::type).toList(), inKey, log.charsets());
    RowBuilder builder =
        new ArrayRowBuilder(
            row -> {
              for (int i = 0; i < row.length; i++) {
                if (columns.get(i).isDoubted(row[i])) {
                  throw busy("a label of column " + columns.get(i).name() + " is not yet known");
                }
              }
              rows.accept(row);
            });
    PacketReader result = PacketReader.rows(connection, sql);
    for (ByteBuffer packet = result.next(); packet != null; packet = result.next()) {
      unpaidBytes += packet.remaining() + PacketReader.HEADER_BYTES;
      TextProtocolValues.addRow(packet, converters, builder);
    }
  }

  private List<Object> keyOf(@Nullable Object[] row) {
    List<Object> key = new ArrayList<>();
    for (Object value : row) {
      if (value instanceof RejectedValue rejected) {
        throw busy("a key holds " + rejected.reason());
      }
      key.add(requireNonNull(value));
    }
    return key;
  }

  /** The index may have fewer columns than the key, and in another order. */
  private Optional<List<String>> literals(IndexOrder index, List<Object> key) {
    List<String> literals = new ArrayList<>();
    for (ColumnDefinition column : key.isEmpty() ? List.<ColumnDefinition>of() : index.columns()) {
      Optional<String> literal =
          MysqlLiterals.ofValue(column, key.get(definition.key().indexOf(column.id())));
      if (literal.isEmpty()) {
        return Optional.empty();
      }
      literals.add(literal.get());
    }
    return index.unique() ? Optional.of(literals) : Optional.empty();
  }

  private List<ColumnDefinition> key() {
    return MysqlSliceFilter.columns(definition, definition.key());
  }

  private HeldTable hold(Connection connection, String isolation) throws SQLException {
    return HeldTable.begin(connection, log.tables().server(), name, definition, isolation)
        .orElseThrow(() -> busy("its definition has changed"));
  }

  private <T> T inTransaction(TableWork<T> work) {
    return call(
        connection -> {
          HeldTable table = hold(connection, COMMITTED);
          T result = work.with(connection, table);
          table.release(connection);
          return result;
        });
  }

  private <T> T call(Work<T> work) {
    try {
      return session.call(work);
    } catch (SQLException e) {
      if (MysqlErrors.isDenied(e)) {
        String cause = "It cannot be read: " + MysqlErrors.reason(e) + ".";
        throw new ScanException(TABLE_UNREADABLE, cause, "Grant SELECT on the whole table.", true);
      }
      // The server's own words may quote a value.
      throw busy(
          MysqlErrors.isBusy(e)
              ? "it is locked or has changed"
              : "a query of it ended with the error " + e.getErrorCode());
    } finally {
      throttle.acquire(unpaidBytes);
      unpaidBytes = 0;
    }
  }

  private static ScanException busy(String cause) {
    return new ScanException(TABLE_BUSY, cause, "", true);
  }
}
