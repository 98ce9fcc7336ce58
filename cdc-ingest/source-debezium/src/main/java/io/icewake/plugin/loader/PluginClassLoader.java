package io.icewake.plugin.loader;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;

/**
 * Loads a plug-in's classes from its own jars. Its parent is the platform's loader, so that neither
 * a class nor a service file of icewake's Debezium can mix with the plug-in's.
 */
final class PluginClassLoader extends URLClassLoader {
  private static final List<String> BRIDGES =
      List.of("io.icewake.embedded.bridge.", "io.icewake.plugin.bridge.");

  /** The engine is icewake's, but looks for its offset store through the connector's loader. */
  private static final String OFFSET_STORES =
      "META-INF/services/io.debezium.spi.storage.OffsetStoreProvider";

  /** A plug-in's list of these gets one more, which icewake's own Debezium must not find. */
  private static final String SIGNAL_ACTIONS =
      "META-INF/services/io.debezium.pipeline.signal.actions.SignalActionProvider";

  /** Objects of these cross the border, so both sides must have the same classes. */
  private static final List<String> SHARED =
      List.of(
          "org.apache.kafka.",
          "org.slf4j.",
          "io.icewake.embedded.",
          ConnectorTables.class.getName());

  /** A Connect worker has these, so a standard plug-in may come without them. */
  private static final List<String> LENT =
      List.of("com.fasterxml.jackson.", "com.github.luben.zstd.", "org.xerial.snappy.");

  static {
    registerAsParallelCapable();
  }

  private final ClassLoader own = requireNonNull(PluginClassLoader.class.getClassLoader());

  PluginClassLoader(URL[] jars) {
    super("plugin", jars, getPlatformClassLoader());
  }

  @Override
  public Enumeration<URL> findResources(String name) throws IOException {
    if (name.equals(SIGNAL_ACTIONS)) {
      List<URL> all = Collections.list(super.findResources(name));
      all.add(requireNonNull(own.getResource("io/icewake/plugin/bridge/signal-actions")));
      return Collections.enumeration(all);
    }
    return name.equals(OFFSET_STORES) ? own.getResources(name) : super.findResources(name);
  }

  @Override
  protected Class<?> findClass(String name) throws ClassNotFoundException {
    if (BRIDGES.stream().anyMatch(name::startsWith)) {
      return redefine(name);
    }
    boolean shared = SHARED.stream().anyMatch(name::startsWith);
    try {
      return shared ? own.loadClass(name) : super.findClass(name);
    } catch (ClassNotFoundException e) {
      if (shared) {
        return super.findClass(name);
      }
      if (LENT.stream().anyMatch(name::startsWith)) {
        return own.loadClass(name);
      }
      throw e;
    }
  }

  private Class<?> redefine(String name) throws ClassNotFoundException {
    try (InputStream in = own.getResourceAsStream(name.replace('.', '/') + ".class")) {
      if (in == null) {
        throw new ClassNotFoundException(name);
      }
      byte[] code = in.readAllBytes();
      return defineClass(name, code, 0, code.length);
    } catch (IOException e) {
      throw new ClassNotFoundException(name, e);
    }
  }
}
