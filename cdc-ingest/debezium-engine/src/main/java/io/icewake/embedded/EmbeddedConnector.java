package io.icewake.embedded;

import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.DebeziumEngine.RecordCommitter;
import io.debezium.engine.RecordChangeEvent;
import io.debezium.engine.StopEngineException;
import io.debezium.engine.format.ChangeEventFormat;
import io.debezium.engine.spi.OffsetCommitPolicy;
import io.icewake.failure.OutageException;
import io.icewake.failure.StandardErrorCode;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One run of a connector in a {@link DebeziumEngine}, which never retries. Any thread may call it.
 *
 * <p>The engine pushes batches and the pipeline pulls them, so the engine's thread waits here with
 * each until it is taken. Only the connector's own queue reads ahead. No record is ever marked as
 * processed with its own offset: the engine hears only of those that are passed to {@link #commit}.
 */
public final class EmbeddedConnector implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(EmbeddedConnector.class);
  private static final Duration CLOSE_WAIT = Duration.ofSeconds(5);

  private final FailureClassifier failures;
  private final String id;
  private final DebeziumEngine<RecordChangeEvent<SourceRecord>> engine;
  private final Thread thread;

  private List<SourceRecord> batch = List.of();
  private @Nullable Committer committer;
  private @Nullable ConnectorOffset uncommitted;
  private @Nullable Throwable failure;
  private boolean polling;
  private boolean running;
  private boolean closed;

  /**
   * The engine takes an offset only with one of its records, whose partition it is. The run's first
   * serves throughout: keeping the latest would hold each huge row while the next is read.
   */
  private record Committer(
      RecordCommitter<RecordChangeEvent<SourceRecord>> engine,
      RecordChangeEvent<SourceRecord> record) {
    void mark(ConnectorOffset offset) throws InterruptedException {
      DebeziumEngine.Offsets offsets = engine.buildOffsets();
      offset.restored().forEach(offsets::set);
      engine.markProcessed(record, offsets);
    }
  }

  private EmbeddedConnector(EngineSettings settings, String id) {
    this.id = id;
    failures = settings.failures();
    engine =
        DebeziumEngine.create(ChangeEventFormat.of(Connect.class))
            .using(settings.properties(id))
            .using(settings.loader())
            .using(OffsetCommitPolicy.always())
            .using((success, message, error) -> onCompletion(error))
            .using(
                new DebeziumEngine.ConnectorCallback() {
                  @Override
                  public void pollingStarted() {
                    onPolling();
                  }
                })
            .notifying(this::onBatch)
            .build();
    thread = new Thread(engine, "icewake-debezium");
    thread.setContextClassLoader(settings.loader());
    thread.setDaemon(true);
  }

  /**
   * Starts the engine. A connector that cannot get going fails the first {@link #poll}.
   *
   * @param services what the connector's extensions will ask of {@link EngineRegistry}
   */
  public static EmbeddedConnector start(
      EngineSettings settings,
      ConnectorOffset offset,
      ConnectorSchemaHistory history,
      Object... services) {
    List<Object> all = new ArrayList<>(List.of(services));
    all.add(history);
    all.add(new CheckpointOffsetStore(offset));
    String id = EngineRegistry.register(all);
    try {
      EmbeddedConnector started = new EmbeddedConnector(settings, id);
      started.thread.start();
      return started;
    } catch (RuntimeException | LinkageError e) {
      EngineRegistry.unregister(id);
      throw settings.failures().classify(e, false);
    }
  }

  /** The next records, or none if the wait ran out. */
  public synchronized List<SourceRecord> poll(Duration wait) {
    long deadline = System.nanoTime() + wait.toNanos();
    try {
      while (batch.isEmpty() && !closed) {
        if (failure != null) {
          throw failures.classify(failure, running);
        }
        long left = deadline - System.nanoTime();
        if (left <= 0) {
          return List.of();
        }
        TimeUnit.NANOSECONDS.timedWait(this, left);
      }
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
    if (closed) {
      throw new OutageException(StandardErrorCode.INTERRUPTED, "The connector was stopped.", "");
    }
    List<SourceRecord> taken = batch;
    batch = List.of();
    notifyAll();
    return taken;
  }

  /** Takes note that the connector has got going, so that its settings are not to blame now. */
  public synchronized void markRunning() {
    running = true;
  }

  /**
   * Lets the source forget its log up to an offset, which must be in the checkpoint. The engine
   * passes that on after its next poll of the connector, or as it stops.
   */
  public synchronized void commit(ConnectorOffset offset) {
    if (!offset.values().isEmpty()) {
      uncommitted = offset;
      try {
        markCommitted();
      } catch (InterruptedException e) {
        throw interrupted(e);
      }
    }
  }

  /** An engine that is still starting cannot be stopped. It stops by itself once it has started. */
  @Override
  public void close() {
    boolean stoppable;
    synchronized (this) {
      if (closed) {
        return;
      }
      closed = true;
      stoppable = polling;
      notifyAll();
    }
    try {
      if (stoppable) {
        stopEngine();
      }
      thread.join(CLOSE_WAIT.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void stopEngine() {
    try {
      engine.close();
    } catch (IOException | IllegalStateException stopping) {
      LOG.debug("The engine was stopping already");
    }
  }

  private synchronized void onPolling() {
    if (closed) {
      throw new StopEngineException("Closed while starting");
    }
    polling = true;
  }

  private synchronized void onBatch(
      List<RecordChangeEvent<SourceRecord>> events,
      RecordCommitter<RecordChangeEvent<SourceRecord>> engineCommitter)
      throws InterruptedException {
    batch = events.stream().map(RecordChangeEvent::record).toList();
    if (committer == null) {
      committer = new Committer(engineCommitter, events.get(0));
    }
    notifyAll();
    while (!batch.isEmpty() && !closed) {
      wait();
    }
    markCommitted();
    engineCommitter.markBatchFinished();
  }

  private synchronized void onCompletion(@Nullable Throwable error) {
    EngineRegistry.unregister(id);
    failure = error == null ? new IllegalStateException("the engine stopped") : error;
    notifyAll();
  }

  private void markCommitted() throws InterruptedException {
    if (committer != null && uncommitted != null) {
      committer.mark(uncommitted);
      uncommitted = null;
    }
  }

  private static OutageException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new OutageException(
        StandardErrorCode.INTERRUPTED, "Waiting for the connector was interrupted.", "", cause);
  }
}
