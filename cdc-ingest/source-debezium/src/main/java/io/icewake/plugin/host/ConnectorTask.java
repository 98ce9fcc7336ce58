package io.icewake.plugin.host;

import io.icewake.failure.SetupException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.common.metrics.PluginMetrics;
import org.apache.kafka.connect.source.SourceConnector;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;
import org.apache.kafka.connect.source.SourceTaskContext;
import org.apache.kafka.connect.storage.OffsetStorageReader;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One run of a connector's task, driven by one thread at a time. The only offsets that the task is
 * ever given are the one that it started from and those passed to {@link #commit}.
 */
public final class ConnectorTask implements TaskHost, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ConnectorTask.class);

  private final ConnectorPlugin plugin;
  private final ConnectorSchemaHistory history;
  private final String id = UUID.randomUUID().toString();
  private volatile ConnectorOffset durable;
  private volatile @Nullable Supplier<List<TableSchemas>> tables;
  private @Nullable SourceTask task;
  private boolean running;

  private ConnectorTask(
      ConnectorPlugin plugin, ConnectorOffset start, ConnectorSchemaHistory history) {
    this.plugin = plugin;
    this.durable = start;
    this.history = history;
  }

  public static ConnectorTask start(
      ConnectorPlugin plugin,
      Map<String, String> settings,
      ConnectorOffset start,
      ConnectorSchemaHistory history) {
    ConnectorTask started = new ConnectorTask(plugin, start, history);
    try {
      plugin.hosts().put(started.id, started);
      plugin.call(() -> started.begin(settings));
      return started;
    } catch (RuntimeException e) {
      started.close();
      throw e;
    }
  }

  /** The next records, or none after the connector's {@code poll.interval.ms}. */
  public List<SourceRecord> poll() {
    SourceTask present = task;
    List<SourceRecord> records = present == null ? null : plugin.call(present::poll, running);
    return records == null ? List.of() : records;
  }

  /** Takes note that the connector has got going, so that its settings are not to blame now. */
  public void markRunning() {
    running = true;
  }

  /** Lets the source forget its log up to an offset, which must be in the catalog. */
  public void commit(ConnectorOffset offset) {
    SourceTask present = task;
    if (present != null && !offset.values().isEmpty()) {
      durable = offset;
      plugin.call(
          () -> {
            present.commitRecord(
                new SourceRecord(offset.partition(), offset.restored(), "", null, null), null);
            present.commit();
            return offset;
          },
          true);
    }
  }

  /** A relational connector's tables, as far as it has read. Any thread may call it. */
  public List<TableSchemas> tables() {
    Supplier<List<TableSchemas>> supplier = tables;
    if (supplier == null) {
      throw new SetupException(
          PluginErrorCode.PLUGIN_UNUSABLE,
          plugin.connectorClass()
              + " has neither tables nor MongoDB's collections, so icewake cannot run it.",
          "");
    }
    return plugin.call(supplier::get);
  }

  @Override
  public List<String> history() {
    return history.entries();
  }

  @Override
  public void addToHistory(String entry) {
    history.add(entry);
  }

  @Override
  public void registerTables(Supplier<List<TableSchemas>> supplier) {
    tables = supplier;
  }

  @Override
  public void close() {
    SourceTask present = task;
    task = null;
    try {
      if (present != null) {
        plugin.call(Executors.callable(present::stop));
      }
    } catch (RuntimeException e) {
      LOG.debug("The connector did not stop in good order: {}", e.getMessage());
    } finally {
      plugin.hosts().remove(id);
    }
  }

  private SourceTask begin(Map<String, String> settings) throws ReflectiveOperationException {
    Map<String, String> bridged = new HashMap<>(settings);
    bridged.put("schema.history.internal", PluginClassLoader.BRIDGE + "HostedHistory");
    bridged.put("schema.history.internal.task", id);
    bridged.put("post.processors", "icewake");
    // Earlier releases of Debezium 3 know only the short form.
    for (String prefix : List.of("post.processors.icewake.", "icewake.")) {
      bridged.put(prefix + "type", PluginClassLoader.BRIDGE + "SchemaTap");
      bridged.put(prefix + "task", id);
    }
    SourceConnector connector = plugin.connector();
    connector.start(bridged);
    Map<String, String> properties;
    try {
      properties = connector.taskConfigs(1).get(0);
    } finally {
      connector.stop();
    }
    SourceTask created = (SourceTask) connector.taskClass().getConstructor().newInstance();
    task = created;
    created.initialize(new Context(properties, () -> durable));
    created.start(properties);
    return created;
  }

  private record Context(Map<String, String> configs, Supplier<ConnectorOffset> durable)
      implements SourceTaskContext, OffsetStorageReader {

    @Override
    public OffsetStorageReader offsetStorageReader() {
      return this;
    }

    @Override
    public PluginMetrics pluginMetrics() {
      throw new UnsupportedOperationException("icewake keeps no metrics for plug-ins");
    }

    @Override
    public <T> @Nullable Map<String, Object> offset(Map<String, T> partition) {
      ConnectorOffset known = durable.get();
      return known.partition().equals(partition) ? known.restored() : null;
    }

    @Override
    public <T> Map<Map<String, T>, Map<String, Object>> offsets(
        Collection<Map<String, T>> partitions) {
      ConnectorOffset known = durable.get();
      return partitions.stream()
          .filter(known.partition()::equals)
          .distinct()
          .collect(Collectors.toMap(partition -> partition, partition -> known.restored()));
    }
  }
}
