package io.icewake.mysql.snapshot;

import static io.icewake.failure.StandardErrorCode.INTERRUPTED;

import io.icewake.failure.OutageException;
import io.icewake.jdbc.SharedConnection.Work;
import io.icewake.source.TableName;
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

/** The connections of a snapshot that one scan has. Once any has failed, all calls fail. */
final class ScanReaders {
  private final TableName table;
  private final int count;
  private final BlockingQueue<Connection> free;
  private final Function<SQLException, RuntimeException> failures;
  private final BooleanSupplier aborted;
  private final Consumer<Boolean> onClose;

  /** The first failure. It may have left a connection in the middle of a result. */
  private final AtomicReference<@Nullable RuntimeException> failed = new AtomicReference<>();

  /**
   * Takes connections that all hold the table.
   *
   * @param aborted whether the connections have been aborted
   * @param onClose is told whether the connections can be used again
   */
  ScanReaders(
      TableName table,
      List<Connection> readers,
      Function<SQLException, RuntimeException> failures,
      BooleanSupplier aborted,
      Consumer<Boolean> onClose) {
    this.table = table;
    this.failures = failures;
    this.aborted = aborted;
    this.onClose = onClose;
    count = readers.size();
    free = new LinkedBlockingQueue<>(readers);
  }

  int count() {
    return count;
  }

  /** Does some work on whichever connection is free. */
  <T> T call(Work<T> work) {
    Connection reader;
    try {
      reader = free.take();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OutageException(INTERRUPTED, "The copy of " + table + " was interrupted.", "", e);
    }
    try {
      stopIfFailed();
      T result = work.with(reader);
      // An abort reads from the socket too. What it leaves of a row may pass for the result's end.
      if (aborted.getAsBoolean()) {
        throw new SQLException("The connection was aborted");
      }
      stopIfFailed();
      return result;
    } catch (SQLException e) {
      throw first(failures.apply(e));
    } catch (RuntimeException e) {
      throw first(aborted.getAsBoolean() ? failures.apply(new SQLException(e)) : e);
    } finally {
      free.add(reader);
    }
  }

  void stopIfFailed() {
    RuntimeException failure = failed.get();
    if (failure != null) {
      throw failure;
    }
  }

  void close() {
    onClose.accept(failed.get() == null);
  }

  private RuntimeException first(RuntimeException failure) {
    RuntimeException earlier = failed.compareAndExchange(null, failure);
    return earlier == null ? failure : earlier;
  }
}
