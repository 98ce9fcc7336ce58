package io.icewake.config;

import java.nio.file.Path;
import java.util.Optional;

/**
 * A Debezium connector, as it is unpacked for Kafka Connect.
 *
 * @param connector its class, if the folder's only one is not meant
 */
public record PluginFolder(Path folder, Optional<String> connector) implements SourceLocation {
  @Override
  public String toString() {
    return "the source of " + folder;
  }
}
