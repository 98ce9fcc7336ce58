package io.icewake.embedded;

import java.time.Duration;
import java.util.Map;
import java.util.Properties;

/**
 * What to run in an engine.
 *
 * @param loader finds the connector's classes
 * @param connector its settings, with {@code connector.class} and {@code name}
 */
public record EngineSettings(
    ClassLoader loader, Map<String, String> connector, FailureClassifier failures) {
  /** Reading the schemas of many tables, or the first of Oracle's logs, can take this long. */
  public static final Duration START_TIMEOUT = Duration.ofMinutes(10);

  Properties properties(String engine) {
    Properties properties = new Properties();
    properties.putAll(connector);
    properties.put(EngineRegistry.ENGINE_ID, engine);
    properties.put("offset.storage", CheckpointOffsetStore.NAME);
    properties.put("schema.history.internal", "io.icewake.embedded.bridge.CheckpointSchemaHistory");
    properties.put("schema.history.internal." + EngineRegistry.ENGINE_ID, engine);
    // A retry inside the engine would replay records with no notice.
    properties.put("errors.max.retries", "0");
    // There is no transform to spread over threads.
    properties.put("record.processing.threads", "1");
    properties.put("task.management.timeout.ms", Long.toString(START_TIMEOUT.toMillis()));
    return properties;
  }

  @Override
  public String toString() {
    return "EngineSettings" + connector.keySet();
  }
}
