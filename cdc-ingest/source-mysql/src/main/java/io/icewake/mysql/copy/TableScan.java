package io.icewake.mysql.copy;

import static java.util.stream.Collectors.joining;

import io.icewake.failure.OutageException;
import io.icewake.mysql.catalog.Details;
import io.icewake.mysql.connect.Sql;
import io.icewake.mysql.connect.Wire;
import io.icewake.mysql.ddl.Definition;
import io.icewake.mysql.types.Charsets;
import io.icewake.mysql.types.Converter;
import io.icewake.mysql.types.SelectedValues;
import io.icewake.source.SourceTable;
import io.icewake.source.View;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One table's rows, read through whichever of the view's connections is free. */
final class TableScan implements View.Scan {
  private final SourceTable table;
  private final List<View.Chunk> chunks;
  private final Converter[] converters;
  private final BlockingQueue<Connection> free;
  private final Function<SQLException, RuntimeException> failures;
  private final Consumer<Boolean> onClose;

  /** The first failure. It may have left a connection in the middle of a result. */
  private final AtomicReference<@Nullable RuntimeException> failed = new AtomicReference<>();

  /**
   * Reads nothing yet.
   *
   * @param conditions one for each chunk
   * @param onClose hears whether the connections can be used again
   */
  TableScan(
      SourceTable table,
      List<String> conditions,
      List<Connection> readers,
      Charsets charsets,
      Function<SQLException, RuntimeException> failures,
      Consumer<Boolean> onClose) {
    this.table = table;
    this.failures = failures;
    this.onClose = onClose;
    Definition definition = Details.of(table).definition();
    converters = definition.converters(charsets);
    free = new LinkedBlockingQueue<>(readers);
    String select =
        definition.mirroredFields().stream()
            .map(field -> SelectedValues.expression(field.name(), field.type()))
            .collect(joining(", ", "SELECT ", " FROM " + Sql.identifier(table.name()) + " WHERE "));
    chunks =
        conditions.stream()
            .<View.Chunk>map(condition -> rows -> read(select + condition, rows))
            .toList();
  }

  @Override
  public SourceTable table() {
    return table;
  }

  @Override
  public List<View.Chunk> chunks() {
    return chunks;
  }

  @Override
  public void close() {
    onClose.accept(failed.get() == null);
  }

  private void read(String sql, Consumer<@Nullable Object[]> rows) {
    Connection reader;
    try {
      reader = free.take();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OutageException("The copy of " + table.name() + " was interrupted.", e);
    }
    try {
      stopIfFailed();
      Wire result = Wire.rows(reader, sql);
      for (ByteBuffer row = result.next(); row != null; row = result.next()) {
        rows.accept(SelectedValues.row(row, converters));
        stopIfFailed();
      }
    } catch (SQLException e) {
      failed.compareAndSet(null, failures.apply(e));
    } catch (RuntimeException e) {
      failed.compareAndSet(null, e);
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
