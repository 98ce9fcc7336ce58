package io.icewake.plugin.host;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Loads a plug-in's classes from its own jars. Its parent is the platform's loader, so that neither
 * a class nor a service file of icewake's Debezium can mix with the plug-in's.
 */
final class PluginClassLoader extends URLClassLoader {
  static final String BRIDGE = "io.icewake.plugin.bridge.";

  /** Objects of these cross the border, so both sides must have the same classes. */
  private static final List<String> SHARED =
      List.of("org.apache.kafka.", "org.slf4j.", TaskHost.class.getName());

  /** A Connect worker has these, so a standard plug-in may come without them. */
  private static final List<String> LENT =
      List.of("com.fasterxml.jackson.", "com.github.luben.zstd.", "org.xerial.snappy.");

  static {
    registerAsParallelCapable();
  }

  private final ClassLoader own = requireNonNull(PluginClassLoader.class.getClassLoader());
  private final Map<String, TaskHost> hosts = new ConcurrentHashMap<>();

  PluginClassLoader(URL[] jars) {
    super("plugin", jars, getPlatformClassLoader());
  }

  Map<String, TaskHost> hosts() {
    return hosts;
  }

  @Override
  protected Class<?> findClass(String name) throws ClassNotFoundException {
    if (name.startsWith(BRIDGE)) {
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
