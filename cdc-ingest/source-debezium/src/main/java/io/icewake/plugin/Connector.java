package io.icewake.plugin;

import io.icewake.config.Settings;
import io.icewake.plugin.host.ConnectorTask;
import io.icewake.plugin.host.History;
import io.icewake.plugin.host.Offset;
import io.icewake.plugin.host.Plugin;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A plug-in with its settings, which starts the tasks. It loads nothing until it is used. */
final class Connector implements AutoCloseable {
  private final Settings settings;
  private final Plugin plugin;
  private final ConnectorSettings properties;
  private @Nullable Family family;
  private volatile boolean closed;

  Connector(Settings settings, Plugin plugin) {
    this.settings = settings;
    this.plugin = plugin;
    properties = new ConnectorSettings(settings, plugin::connectorClass);
  }

  synchronized Family family() {
    if (family == null) {
      family =
          properties.isMongoDb()
              ? new MongoFamily(settings, plugin, properties)
              : new RelationalFamily(settings, plugin, properties);
    }
    return family;
  }

  void validate() {
    plugin.validate(properties.forLog());
  }

  /** The stream that a count which began at some time has under the present settings. */
  ConnectorPosition.Stream stream(long began) {
    return new ConnectorPosition.Stream(plugin.connectorClass(), began, properties.filters());
  }

  ConnectorLog log(ConnectorPosition after, History history) {
    return ConnectorLog.open(
        ConnectorTask.start(plugin, properties.forLog(), after.offset(), history),
        family().boundaries(),
        new ChangeEvents(settings),
        new ConnectorPosition(
            stream(after.stream().began()), after.changes(), after.trail(), after.offset(), 0));
  }

  ConnectorTask snapshot(Family.Table table) {
    Map<String, String> snapshot = properties.forSnapshot(table.identifier());
    snapshot.putAll(family().snapshotSettings(table));
    return ConnectorTask.start(plugin, snapshot, Offset.NONE, new History());
  }

  boolean isClosed() {
    return closed;
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (family != null) {
      family.close();
    }
  }
}
