package io.icewake.mysql.snapshot;

import static io.icewake.failure.StandardErrorCode.INTERRUPTED;
import static java.util.stream.Collectors.joining;

import io.icewake.failure.OutageException;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.connection.PacketReader;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.types.MysqlCharsets;
import io.icewake.mysql.types.MysqlConverter;
import io.icewake.mysql.types.TextProtocolValues;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.writer.RowBuilder;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One table's rows, read through whichever of the snapshot's connections is free. */
final class MysqlTableScan implements SourceSnapshot.Scan {
  private final SourceTable table;
  private final long bytes;
  private final List<SourceSnapshot.Chunk> chunks;
  private final MysqlConverter[] converters;
  private final BlockingQueue<Connection> free;
  private final Function<SQLException, RuntimeException> failures;
  private final BooleanSupplier aborted;
  private final Consumer<Boolean> onClose;

  /** The first failure. It may have left a connection in the middle of a result. */
  private final AtomicReference<@Nullable RuntimeException> failed = new AtomicReference<>();

  /**
   * Reads nothing yet.
   *
   * @param conditions one for each chunk
   * @param aborted whether the connections have been aborted
   * @param onClose is told whether the connections can be used again
   */
  MysqlTableScan(
      SourceTable table,
      long bytes,
      List<String> conditions,
      List<Connection> readers,
      MysqlCharsets charsets,
      Function<SQLException, RuntimeException> failures,
      BooleanSupplier aborted,
      Consumer<Boolean> onClose) {
    this.table = table;
    this.bytes = bytes;
    this.failures = failures;
    this.aborted = aborted;
    this.onClose = onClose;
    TableDefinition definition = MysqlTableDetails.of(table).definition();
    converters = definition.converters(charsets);
    free = new LinkedBlockingQueue<>(readers);
    String select =
        definition.mirroredFields().stream()
            .map(field -> TextProtocolValues.expression(field.name(), field.type()))
            .collect(
                joining(", ", "SELECT ", " FROM " + MysqlSql.identifier(table.name()) + " WHERE "));
    chunks =
        conditions.stream()
            .<SourceSnapshot.Chunk>map(condition -> rows -> read(select + condition, rows))
            .toList();
  }

  @Override
  public SourceTable table() {
    return table;
  }

  @Override
  public long bytes() {
    return bytes;
  }

  @Override
  public List<SourceSnapshot.Chunk> chunks() {
    return chunks;
  }

  @Override
  public void close() {
    onClose.accept(failed.get() == null);
  }

  private void read(String sql, RowBuilder rows) {
    Connection reader;
    try {
      reader = free.take();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OutageException(
          INTERRUPTED, "The copy of " + table.name() + " was interrupted.", "", e);
    }
    try {
      stopIfFailed();
      PacketReader result = PacketReader.rows(reader, sql);
      for (ByteBuffer row = result.next(); row != null; row = result.next()) {
        TextProtocolValues.addRow(row, converters, rows);
        stopIfFailed();
      }
      // An abort reads from the socket too. What it leaves of a row may pass for the result's end.
      if (aborted.getAsBoolean()) {
        throw new SQLException("The connection was aborted");
      }
    } catch (SQLException e) {
      failed.compareAndSet(null, failures.apply(e));
    } catch (RuntimeException e) {
      failed.compareAndSet(null, aborted.getAsBoolean() ? failures.apply(new SQLException(e)) : e);
    } finally {
      free.add(reader);
    }
    stopIfFailed();
  }

  private void stopIfFailed() {
    RuntimeException failure = failed.get();
    if (failure != null) {
      throw failure;
    }
  }
}
