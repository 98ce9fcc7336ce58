package io.icewake.mysql.binlog;

import static io.icewake.failure.StandardErrorCode.INTERRUPTED;

import io.icewake.failure.OutageException;
import io.icewake.source.ChangeStream;
import io.icewake.source.EventQueue;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** The thread that reads the binlog, and the queue between it and the pipeline. */
final class BinlogStream implements ChangeStream {
  private static final long PARK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final EventQueue batches;
  private final BinlogDump dump;
  private final RowValueSource values;

  /** Guards the batch that is being filled. */
  private final Object filling = new Object();

  private volatile boolean closed;

  private BinlogStream(EventQueue batches, BinlogDump dump, RowValueSource values) {
    this.batches = batches;
    this.dump = dump;
    this.values = values;
  }

  /** Starts the reading, which ends only by throwing. */
  static ChangeStream start(
      EventQueue batches, BinlogDump dump, RowValueSource values, Consumer<EventSink> reading) {
    BinlogStream reader = new BinlogStream(batches, dump, values);
    Thread thread = new Thread(() -> reader.run(reading), "icewake-binlog");
    thread.setDaemon(true);
    thread.start();
    return reader;
  }

  @Override
  public List<LogEvent> poll(Duration wait) {
    try {
      List<LogEvent> events = batches.poll(Duration.ZERO);
      if (!events.isEmpty()) {
        return events;
      }
      // The reader cannot tell that its next read will block, so the consumer fetches the rest.
      handOver();
      events = batches.poll(wait);
      if (events.isEmpty()) {
        handOver();
        return batches.poll(Duration.ZERO);
      }
      return events;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OutageException(
          INTERRUPTED, "Interrupted while waiting for the binary log.", "", e);
    }
  }

  /** The server keeps its binlog for a time, whatever its readers have got. */
  @Override
  public void acknowledge(LogPosition position) {}

  @Override
  public void close() {
    closed = true;
    dump.close();
    values.close();
  }

  private void run(Consumer<EventSink> reading) {
    try {
      reading.accept(this::add);
    } catch (RuntimeException | Error e) {
      batches.fail(e);
    }
  }

  private void add(LogEvent event, long bytes) {
    synchronized (filling) {
      batches.add(event, bytes);
    }
    while (batches.isFull() && !closed) {
      LockSupport.parkNanos(PARK_NANOS);
    }
    if (closed) {
      throw new CancellationException();
    }
  }

  private void handOver() {
    synchronized (filling) {
      batches.handOver();
    }
  }
}
