package io.icewake.plugin.loader;

import io.icewake.embedded.ConnectorErrorCode;
import io.icewake.embedded.EmbeddedConnector;
import io.icewake.failure.SetupException;
import java.time.Duration;
import java.util.List;
import org.apache.kafka.connect.source.SourceRecord;

/** A plug-in's connector in an engine of its own. */
public record ConnectorRun(EmbeddedConnector engine, ConnectorPlugin plugin, ConnectorTables model)
    implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(100);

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

  /** The next records, or none after a wait short enough for the caller to notice its own end. */
  public List<SourceRecord> poll() {
    return engine.poll(POLL);
  }

  @Override
  public void close() {
    engine.close();
  }
}
