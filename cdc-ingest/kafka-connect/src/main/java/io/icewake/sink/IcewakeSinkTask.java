package io.icewake.sink;

import static java.util.Objects.requireNonNull;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.failure.Failures;
import io.icewake.failure.SetupException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;
import org.jspecify.annotations.Nullable;

/**
 * Joins Kafka Connect's thread to a {@link SinkCoordinator}, which has a thread of its own. Reading
 * a large shard's index can take longer than a consumer may go without polling, so whenever the
 * sink is slow to answer, this pauses the partitions and lets Connect poll on.
 */
public final class IcewakeSinkTask extends SinkTask {
  private static final Duration PATIENCE = Duration.ofSeconds(3);

  /** Connect would otherwise not call an idle task until its own next commit of offsets. */
  private static final long POLL_MILLIS = 200;

  private final Function<SinkSettings, SinkServices> connect;
  private final Duration patience;
  private final Set<TopicPartition> assigned = new HashSet<>();

  /** Connect has yet to make these seeks, and until then reports the offsets from before. */
  private final Set<TopicPartition> seeking = new HashSet<>();

  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(
          work -> {
            Thread own = new Thread(work, "icewake-sink");
            own.setDaemon(true);
            return own;
          });
  private CompletableFuture<?> work = CompletableFuture.completedFuture(null);
  private Map<TopicPartition, Long> announced = Map.of();

  /** The offsets of the last {@link #preCommit}, which go to the sink before its next step. */
  private Map<TopicPartition, Long> unreported = Map.of();

  private @Nullable SinkSettings settings;
  private @Nullable SinkCoordinator sink;

  /** For Kafka Connect. */
  public IcewakeSinkTask() {
    this(SinkServices::open, PATIENCE);
  }

  IcewakeSinkTask(Function<SinkSettings, SinkServices> connect, Duration patience) {
    this.connect = connect;
    this.patience = patience;
  }

  @Override
  public String version() {
    return IcewakeSinkConnector.release();
  }

  @Override
  public void start(Map<String, String> properties) {
    try {
      settings = SinkSettings.read(properties, Runtime.getRuntime().maxMemory());
    } catch (SetupException e) {
      throw new ConnectException(e.getMessage());
    }
    sink =
        new SinkCoordinator(
            connect.apply(settings), new DeadLetterQueue(context.errantRecordReporter()));
    SinkMetrics.register(context, sink);
    context.timeout(POLL_MILLIS);
  }

  @Override
  public void open(Collection<TopicPartition> partitions) {
    List<TopicPartition> opened = List.copyOf(partitions);
    assigned.addAll(opened);
    submit(own -> own.open(opened));
    steer();
  }

  @Override
  public void put(Collection<SinkRecord> records) {
    seeking.clear();
    if (!records.isEmpty() || work.isDone()) {
      List<SinkRecord> batch = List.copyOf(records);
      submit(own -> own.put(batch));
    }
    steer();
  }

  /**
   * The group's offsets only show progress, and nothing is ever read from them. But only here does
   * Connect tell of records that a transform or a converter has dropped.
   */
  @Override
  public Map<TopicPartition, OffsetAndMetadata> preCommit(
      Map<TopicPartition, OffsetAndMetadata> consumed) {
    Map<TopicPartition, Long> reached = new HashMap<>();
    consumed.forEach((partition, read) -> reached.put(partition, read.offset()));
    reached.keySet().removeAll(seeking);
    Map<TopicPartition, Long> stored = requireNonNull(sink).storedOffsets();
    unreported = reached;
    Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
    consumed.forEach(
        (partition, read) -> {
          Long offset = stored.get(partition);
          if (offset != null && offset <= read.offset()) {
            offsets.put(partition, new OffsetAndMetadata(offset));
          }
        });
    return offsets;
  }

  @Override
  public void close(Collection<TopicPartition> partitions) {
    List<TopicPartition> closed = List.copyOf(partitions);
    closed.forEach(assigned::remove);
    submit(own -> own.close(closed));
    await();
  }

  @Override
  public void stop() {
    SinkCoordinator own = sink;
    if (own != null) {
      work = work.handleAsync((result, failure) -> stop(own), thread);
      await();
    }
  }

  private boolean stop(SinkCoordinator own) {
    try {
      own.stop();
    } finally {
      thread.shutdown();
    }
    return true;
  }

  /** After a failure, no further step is run. */
  private void submit(Consumer<SinkCoordinator> step) {
    SinkCoordinator own = requireNonNull(sink);
    Map<TopicPartition, Long> consumed = unreported;
    unreported = Map.of();
    work =
        work.thenRunAsync(
            () -> {
              own.consumed(consumed);
              step.accept(own);
            },
            thread);
  }

  /** Tells Connect where to read, and what not to. */
  private void steer() {
    SinkCoordinator own = requireNonNull(sink);
    Set<TopicPartition> held = assigned;
    if (await()) {
      throwIfFailed();
      Optional<Suspension> suspension = own.suspensionOfAll();
      if (suspension.isPresent()) {
        throw suspension.get().asFailure();
      }
      Map<TopicPartition, Long> seeks = own.takeSeeks();
      seeking.addAll(seeks.keySet());
      unreported = Map.of();
      context.offset(seeks);
      held = own.held();
    }
    Set<TopicPartition> flowing = new HashSet<>(assigned);
    flowing.removeAll(held);
    context.pause(held.toArray(TopicPartition[]::new));
    context.resume(flowing.toArray(TopicPartition[]::new));
    Map<TopicPartition, Long> stored = own.storedOffsets();
    if (!stored.equals(announced)) {
      announced = stored;
      context.requestCommit();
    }
    context.timeout(POLL_MILLIS);
  }

  /** Whether the sink is idle, and so may be used by this thread. */
  private boolean await() {
    try {
      work.get(patience.toNanos(), TimeUnit.NANOSECONDS);
      return true;
    } catch (ExecutionException e) {
      return true;
    } catch (TimeoutException e) {
      return false;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new ConnectException("Interrupted while waiting for the sink", e);
    }
  }

  /** Anyone who can see the task's status sees this, so only a bug brings its stack trace. */
  private void throwIfFailed() {
    Throwable wrapper = work.handle((result, failure) -> failure).join();
    if (wrapper != null) {
      Throwable failure = requireNonNull(wrapper.getCause());
      String message = CatalogSecrets.describe(failure, requireNonNull(settings).common().target());
      throw Failures.kind(failure) == Failures.Kind.BUG
          ? new ConnectException(message, failure)
          : new ConnectException(message);
    }
  }
}
