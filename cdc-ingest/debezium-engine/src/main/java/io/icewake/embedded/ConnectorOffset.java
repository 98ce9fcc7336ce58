package io.icewake.embedded;

import java.util.HashMap;
import java.util.Map;

/** Where a connector resumes, in its own terms. */
public record ConnectorOffset(Map<String, ?> partition, Map<String, ?> values) {
  /** That of a connector which has never run. */
  public static final ConnectorOffset NONE = new ConnectorOffset(Map.of(), Map.of());

  /** As a Connect worker gives them back: connectors count on every whole number being a long. */
  Map<String, Object> restored() {
    Map<String, Object> restored = new HashMap<>(values);
    restored.replaceAll(
        (key, value) -> value instanceof Integer small ? (Object) small.longValue() : value);
    return restored;
  }
}
