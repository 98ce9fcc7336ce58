package io.icewake.config;

import java.nio.file.Path;
import java.util.Optional;

/**
 * A Debezium connector, as it is unpacked for Kafka Connect.
 *
 * @param connector its class, if the folder's only one is not meant
 * @param url what chose the connector, if anything; {@link SourceSettings#debezium} has all it says
 */
public record PluginFolder(Path folder, Optional<String> connector, Optional<ConnectorUrl> url)
    implements SourceLocation {
  @Override
  public Optional<DatabaseUrl> databaseUrl() {
    return url.map(DatabaseUrl.class::cast);
  }

  @Override
  public String toString() {
    return url.map(ConnectorUrl::toString).orElse("the source of " + folder);
  }
}
