package io.icewake.plugin;

import io.icewake.config.Settings;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.failure.OutageException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.loader.ConnectorPlugin;
import io.icewake.plugin.loader.ConnectorRun;
import io.icewake.source.CaptureOptions;
import io.icewake.source.TableName;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A plug-in with its settings, which starts the engines. It loads nothing until it is used. */
final class PluginConnector implements AutoCloseable {
  private final Settings settings;
  private final ConnectorPlugin plugin;
  private final ConnectorSettings properties;
  private @Nullable ConnectorDialect dialect;
  private volatile boolean closed;

  PluginConnector(Settings settings, ConnectorPlugin plugin) {
    this.settings = settings;
    this.plugin = plugin;
    properties = new ConnectorSettings(settings, plugin::connectorClass);
  }

  synchronized ConnectorDialect dialect() {
    if (dialect == null) {
      dialect =
          properties.isMongoDb()
              ? new MongoDialect(settings, plugin, properties.forLog())
              : new RelationalDialect(settings, this);
    }
    return dialect;
  }

  void validate() {
    plugin.validate(properties.forLog());
  }

  CaptureOptions options(TableName table) {
    return CaptureOptions.of(settings, table);
  }

  /** The stream that a count which began at some time has under the present settings. */
  ConnectorPosition.StreamId stream(long began) {
    return new ConnectorPosition.StreamId(plugin.connectorClass(), began, properties.filters());
  }

  ConnectorLog openLog(
      ConnectorPosition after, ConnectorSchemaHistory history, Map<String, String> overrides) {
    Map<String, String> all = new HashMap<>(dialect().configure(properties.forLog()));
    all.putAll(overrides);
    ConnectorOffset offset = dialect().database().resumeAt(after.offset(), all);
    ConnectorDialect.TransactionFramer framer = dialect().newFramer(after.offset(), history);
    return new ConnectorLog(
        plugin.start(all, offset, history),
        framer,
        new EnvelopeConverter(settings),
        new ConnectorPosition(
            stream(after.stream().began()), after.changes(), after.trail(), after.offset(), 0));
  }

  /** Starts a snapshot of the table with an identifier, or else of all. */
  ConnectorRun startSnapshot(@Nullable String identifier) {
    return plugin.start(
        dialect().configure(properties.forSnapshot(identifier)),
        ConnectorOffset.NONE,
        new ConnectorSchemaHistory());
  }

  String connectorClass() {
    return plugin.connectorClass();
  }

  /** Ends the work of any thread that calls it, once the source is closed. */
  void requireOpen() {
    if (closed) {
      throw new OutageException(StandardErrorCode.INTERRUPTED, "The source was closed.", "");
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (dialect != null) {
      dialect.close();
    }
  }
}
