package io.icewake.plugin.loader;

import io.icewake.embedded.ConnectorErrorCode;
import io.icewake.embedded.EmbeddedConnector;
import io.icewake.failure.SetupException;
import java.util.List;

/** A plug-in's connector in an engine of its own. */
public record ConnectorRun(EmbeddedConnector engine, ConnectorPlugin plugin, ConnectorTables model)
    implements AutoCloseable {
  /** A relational connector's tables, as far as it has read. Any thread may call it. */
  public List<ConnectorTables.TableSchemas> tables() {
    return plugin
        .call(model::list)
        .orElseThrow(
            () ->
                new SetupException(
                    ConnectorErrorCode.PLUGIN_UNUSABLE,
                    plugin.connectorClass()
                        + " has neither tables nor MongoDB's collections, so icewake cannot run it.",
                    ""));
  }

  @Override
  public void close() {
    engine.close();
  }
}
