package io.icewake.embedded;

import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Debezium makes its extensions from class names, and gives them only text. Here they find the
 * objects that serve their engine.
 */
public final class EngineRegistry {
  /** The connector's setting that holds its engine's id. */
  public static final String ENGINE_ID = "icewake.engine";

  private static final Map<String, List<Object>> SERVICES = new ConcurrentHashMap<>();

  private EngineRegistry() {}

  /** The service of a type that an engine was started with. */
  public static <T> T lookup(String engine, Class<T> type) {
    return SERVICES.getOrDefault(engine, List.of()).stream()
        .filter(type::isInstance)
        .map(type::cast)
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("The engine has been stopped"));
  }

  static String register(List<Object> services) {
    String engine = UUID.randomUUID().toString();
    SERVICES.put(engine, List.copyOf(services));
    return engine;
  }

  static void unregister(String engine) {
    SERVICES.remove(engine);
  }
}
