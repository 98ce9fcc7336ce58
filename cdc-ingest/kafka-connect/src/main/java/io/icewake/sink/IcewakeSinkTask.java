package io.icewake.sink;

import static java.util.Objects.requireNonNull;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.failure.Failures;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;
import org.jspecify.annotations.Nullable;

/**
 * Speaks to Kafka Connect for a {@link SinkCoordinator}. Reading a large shard's index can take
 * longer than a consumer may go without polling, so no poll waits for a table: the partitions of
 * one that has fallen behind are paused, and Connect polls on.
 */
public final class IcewakeSinkTask extends SinkTask {
  /** How long a rebalance waits for the last commit of the partitions that the task loses. */
  private static final Duration PATIENCE = Duration.ofSeconds(3);

  /** Connect would otherwise not call an idle task until its own next commit of offsets. */
  private static final long POLL_MILLIS = 200;

  /** Short enough to resume a partition before its table's inbox has run empty. */
  private static final long POLL_MILLIS_WHILE_FULL = 20;

  private final Function<SinkSettings, SinkServices> connect;
  private final Duration patience;
  private Map<TopicPartition, Long> announced = Map.of();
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
    settings = SinkSettings.read(properties, Runtime.getRuntime().maxMemory());
    sink = new SinkCoordinator(connect.apply(settings), context.errantRecordReporter());
    SinkMetrics.register(context, sink);
    context.timeout(POLL_MILLIS);
  }

  @Override
  public void open(Collection<TopicPartition> partitions) {
    sink().open(partitions);
    steerConsumer();
  }

  @Override
  public void put(Collection<SinkRecord> records) {
    try {
      sink().put(records);
    } catch (RuntimeException | Error e) {
      // Anyone who can see the task's status sees this, so only a bug brings its stack trace.
      String message = CatalogSecrets.describe(e, requireNonNull(settings).common().target());
      throw new ConnectException(message, Failures.kind(e) == Failures.Kind.BUG ? e : null);
    }
    steerConsumer();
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
    Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
    for (Map.Entry<TopicPartition, Long> stored : storedOffsets().entrySet()) {
      if (stored.getValue() <= reached.getOrDefault(stored.getKey(), -1L)) {
        offsets.put(stored.getKey(), new OffsetAndMetadata(stored.getValue()));
      }
    }
    sink().consumed(reached);
    return offsets;
  }

  @Override
  public void close(Collection<TopicPartition> partitions) {
    sink().close(partitions, patience);
  }

  @Override
  public void stop() {
    if (sink != null) {
      sink.stop(patience);
    }
  }

  /** Tells Connect where to read, and what not to. */
  private void steerConsumer() {
    Optional<Suspension> suspension = sink().suspensionOfAll();
    if (suspension.isPresent()) {
      throw suspension.get().asFailure();
    }
    List<TopicPartition> paused = new ArrayList<>();
    List<TopicPartition> flowing = new ArrayList<>();
    boolean anyFull = false;
    for (AssignedPartition partition : sink().partitions()) {
      boolean full = sink().isFull(partition);
      anyFull |= full;
      (full || partition.status().paused() ? paused : flowing).add(partition.name());
      partition.takeSeek().ifPresent(offset -> context.offset(partition.name(), offset));
    }
    context.pause(paused.toArray(TopicPartition[]::new));
    context.resume(flowing.toArray(TopicPartition[]::new));
    Map<TopicPartition, Long> stored = storedOffsets();
    if (!stored.equals(announced)) {
      announced = stored;
      context.requestCommit();
    }
    context.timeout(anyFull ? POLL_MILLIS_WHILE_FULL : POLL_MILLIS);
  }

  private Map<TopicPartition, Long> storedOffsets() {
    Map<TopicPartition, Long> offsets = new HashMap<>();
    for (AssignedPartition partition : sink().partitions()) {
      partition.status().storedOffset().ifPresent(at -> offsets.put(partition.name(), at));
    }
    return offsets;
  }

  private SinkCoordinator sink() {
    return requireNonNull(sink);
  }
}
