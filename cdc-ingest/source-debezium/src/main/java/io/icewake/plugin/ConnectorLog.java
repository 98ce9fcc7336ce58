package io.icewake.plugin;

import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.embedded.EngineSettings;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.ConnectorDialect.TransactionFramer;
import io.icewake.plugin.loader.ConnectorRun;
import io.icewake.plugin.loader.ConnectorTables;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.TableName;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** A streaming connector as the source's log. Debezium's own queue is the one that reads ahead. */
final class ConnectorLog implements ChangeStream {

  private final ConnectorRun run;
  private final TransactionFramer framer;
  private final EnvelopeConverter converter;
  private final StreamState state;
  private final Map<String, Long> partialChanges = new ConcurrentHashMap<>();
  private List<LogEvent> events = new ArrayList<>();
  private boolean streaming;
  private long received;
  private volatile ConnectorPosition delivered;
  private boolean closed;

  /**
   * Waits until the connector streams. One that had no offset is read up to its first, which {@link
   * #position} then gives.
   *
   * @param run closed with the log, or at once if it does not get going
   */
  ConnectorLog(
      ConnectorRun run,
      TransactionFramer framer,
      EnvelopeConverter converter,
      ConnectorPosition at) {
    this.run = run;
    this.framer = framer;
    this.converter = converter;
    state = new StreamState(at);
    delivered = at;
    try {
      readUntil(at.offset().values().isEmpty() ? this::skipToFirstOffset : () -> !events.isEmpty());
      run.engine().markRunning();
    } catch (RuntimeException e) {
      framer.close();
      run.close();
      throw e;
    }
  }

  /** Tells all tables, before all else, which are captured. No position counts it. */
  void announceFilters(List<CapturedTable> tables) {
    Set<String> captured = new HashSet<>();
    tables.forEach(table -> captured.add(EnvelopeConverter.tableId(table.name())));
    events.add(0, new ConnectorEvent.FiltersChanged(StreamState.now(), captured));
  }

  ConnectorRun run() {
    return run;
  }

  /** Waits until another thread's {@link #poll} has given a commit that reaches a watermark. */
  synchronized ConnectorPosition await(LogPosition watermark) {
    try {
      while (delivered.isBefore(watermark) && !closed) {
        wait();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    if (delivered.isBefore(watermark)) {
      throw new OutageException(
          StandardErrorCode.INTERRUPTED, "The log was closed during a copy.", "");
    }
    return delivered;
  }

  /** The last commit that {@link #poll} has given. Any thread may call it. */
  ConnectorPosition position() {
    return delivered;
  }

  /** By table id, the count of {@link EnvelopeConverter#needsEarlierValues}. For any thread. */
  Map<String, Long> partialChanges() {
    return Map.copyOf(partialChanges);
  }

  @Override
  public List<LogEvent> poll(Duration wait) {
    if (events.isEmpty()) {
      accept(run.engine().poll(wait));
    }
    List<LogEvent> batch = events;
    events = new ArrayList<>();
    synchronized (this) {
      delivered = state.committed;
      notifyAll();
    }
    return batch;
  }

  @Override
  public void acknowledge(LogPosition position) {
    run.engine().commit(((ConnectorPosition) position).offset());
  }

  @Override
  public void close() {
    synchronized (this) {
      closed = true;
      notifyAll();
    }
    run.close();
    framer.close();
  }

  private boolean skipToFirstOffset() {
    int end = events.size();
    while (end > 0 && !(events.get(end - 1) instanceof LogEvent.Commit)) {
      end--;
    }
    events.subList(0, end).clear();
    delivered = state.committed;
    return !delivered.offset().values().isEmpty();
  }

  private void readUntil(BooleanSupplier done) {
    Instant deadline = Instant.now().plus(EngineSettings.START_TIMEOUT);
    while (!done.getAsBoolean()) {
      if (Instant.now().isAfter(deadline)) {
        throw new OutageException(
            StandardErrorCode.SOURCE_UNAVAILABLE,
            "The connector sent neither a change nor a heartbeat in %d minutes."
                .formatted(EngineSettings.START_TIMEOUT.toMinutes()),
            "Check that the source's change capture is running.");
      }
      accept(run.poll());
    }
  }

  private void accept(List<SourceRecord> records) {
    for (SourceRecord record : records) {
      if (!streaming) {
        SnapshotProgress step = SnapshotProgress.of(record);
        streaming = step == SnapshotProgress.COMPLETED || step == SnapshotProgress.SKIPPED;
        continue;
      }
      rewriteForUnsentChanges();
      try {
        framer.accept(record, ChangeEnvelope.of(record).orElse(null), state);
      } catch (UnreadableRecordException e) {
        throw new SetupException(e.problem().prefixed("The connector sent a record of no table. "));
      }
    }
  }

  private void rewriteForUnsentChanges() {
    Queue<ConnectorTables.UnsentChange> unsent = run.model().unsent();
    if (unsent.isEmpty() || unsent.element().after() > received) {
      return;
    }
    List<TableName> included =
        run.tables().stream()
            .filter(table -> table.envelope() != null)
            .map(table -> new TableName(table.schema(), table.name()))
            .filter(converter::includes)
            .toList();
    Set<TableName> changed = new HashSet<>();
    while (!unsent.isEmpty() && unsent.element().after() <= received) {
      ConnectorTables.UnsentChange change = unsent.remove();
      List<TableName> direct =
          included.stream().filter(one -> change.tables().test(one.schema(), one.table())).toList();
      changed.addAll(change.spreads() && !direct.isEmpty() ? included : direct);
    }
    changed.stream().sorted(Comparator.comparing(TableName::toString)).forEach(state::rewrite);
  }

  private final class StreamState implements ConnectorDialect.StreamListener {
    private ConnectorPosition committed;
    private long count;
    private int trail;
    private ConnectorOffset offset;
    private long reached;
    private @Nullable Long changeTime;

    StreamState(ConnectorPosition start) {
      committed = start;
      count = start.changes();
      trail = start.trail();
      offset = start.offset();
    }

    @Override
    public void change(ChangeEnvelope change) {
      TableName table = change.table();
      count(table, change.operation().name().hashCode());
      received++;
      changeTime = change.timeMicros();
      LogEvent.TableEvent event = converter.convert(table, change);
      if (event instanceof ConnectorChange row && converter.needsEarlierValues(table, row)) {
        partialChanges.merge(row.tableId(), 1L, Long::sum);
      }
      if (event != null) {
        events.add(event);
      }
    }

    @Override
    public void rewrite(TableName table) {
      count(table, -1);
      events.add(new ConnectorEvent.Rewritten(EnvelopeConverter.tableId(table), now()));
    }

    @Override
    public void signal(SchemaChangeEvent event) {
      events.add(event);
    }

    @Override
    public void resumeAfter(SourceRecord record) {
      // The connector has then found no offset, and has started at the present.
      if (!offset.partition().isEmpty() && !offset.partition().equals(record.sourcePartition())) {
        throw new SetupException(
            StandardErrorCode.SOURCE_CHANGED,
            "The connector reads another database than the mirror's.",
            "Undo the change to source.debezium, or run `icewake resync --all`.");
      }
      offset = new ConnectorOffset(record.sourcePartition(), record.sourceOffset());
    }

    @Override
    public void advanceWatermark(long time) {
      reached = Math.max(reached, time);
    }

    @Override
    public void commit() {
      committed = new ConnectorPosition(committed.stream(), count, trail, offset, reached);
      events.add(new LogEvent.Commit(committed, changeTime == null ? now() : changeTime));
      changeTime = null;
    }

    /** Excluded tables count too, so that source.include has no bearing on positions. */
    private void count(TableName table, int kind) {
      count++;
      trail =
          ((trail * 31 + table.schema().hashCode()) * 31 + table.table().hashCode()) * 31 + kind;
    }

    private static long now() {
      return DateTimeUtil.microsFromInstant(Instant.now());
    }
  }
}
