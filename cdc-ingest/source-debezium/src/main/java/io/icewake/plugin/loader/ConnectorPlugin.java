package io.icewake.plugin.loader;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.icewake.config.PluginFolder;
import io.icewake.embedded.ConnectorFailures;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.embedded.EmbeddedConnector;
import io.icewake.embedded.EngineSettings;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URL;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Driver;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.kafka.connect.source.SourceConnector;
import org.jspecify.annotations.Nullable;

/**
 * A connector's folder, loaded when it is first used. It is never unloaded, since drivers register
 * with the JVM, so one instance should serve all of a process's attempts.
 */
public final class ConnectorPlugin {
  private static final String SERVICE = "META-INF/services/" + SourceConnector.class.getName();
  private static final String EXTENSION = "io/debezium/processors/spi/PostProcessor.class";
  private static final String TAP = "io.icewake.plugin.bridge.SchemaTap";
  private static final int DEPTH = 4;

  private final PluginFolder settings;
  private final InstallAdvice advice;
  private final ConnectorFailures failures;
  private @Nullable Loaded loaded;

  private record Loaded(PluginClassLoader loader, String connector) {}

  /** Takes the way to remove the settings' secrets from a message. */
  public ConnectorPlugin(PluginFolder settings, UnaryOperator<String> mask) {
    this.settings = settings;
    advice = new InstallAdvice(settings);
    failures = new ConnectorFailures(mask);
  }

  public String connectorClass() {
    return loaded().connector();
  }

  public String version() {
    return call(() -> connector().version());
  }

  public Class<?> load(String name) throws ClassNotFoundException {
    return loaded().loader().loadClass(name);
  }

  /** Has the connector check its settings and, with them, its connection. */
  public void validate(Map<String, String> properties) {
    List<String> faults =
        call(() -> connector().validate(properties)).configValues().stream()
            .flatMap(
                value -> value.errorMessages().stream().map(fault -> value.name() + ": " + fault))
            .toList();
    if (faults.stream().anyMatch(OracleLogin::hidesItsCause)) {
      OracleLogin.attempt(this, properties);
    }
    if (!faults.isEmpty()) {
      throw failures.classifyValidation(faults);
    }
  }

  /** Starts the connector in an engine. */
  public ConnectorRun start(
      Map<String, String> properties, ConnectorOffset offset, ConnectorSchemaHistory history) {
    Map<String, String> tapped = new HashMap<>(properties);
    tapped.put("post.processors", "icewake");
    tapped.put("post.processors.icewake.type", TAP);
    // Earlier releases of Debezium 3 know only the short form.
    tapped.put("icewake.type", TAP);
    ConnectorTables tables = new ConnectorTables();
    EngineSettings engine = new EngineSettings(loaded().loader(), tapped, failures);
    return new ConnectorRun(EmbeddedConnector.start(engine, offset, history, tables), this, tables);
  }

  /** Runs the plug-in's code, and turns its failures into icewake's. */
  public <T> T call(Callable<T> work) {
    Thread thread = Thread.currentThread();
    ClassLoader before = thread.getContextClassLoader();
    thread.setContextClassLoader(loaded().loader());
    try {
      return work.call();
    } catch (InterruptedException e) {
      thread.interrupt();
      throw failures.classify(e, true);
    } catch (Exception | LinkageError | ServiceConfigurationError e) {
      throw failures.classify(e, false);
    } finally {
      thread.setContextClassLoader(before);
    }
  }

  private SourceConnector connector() throws ReflectiveOperationException {
    return load(connectorClass()).asSubclass(SourceConnector.class).getConstructor().newInstance();
  }

  private synchronized Loaded loaded() {
    if (loaded == null) {
      try {
        PluginClassLoader loader = new PluginClassLoader(jars());
        String connector = choose(loader);
        if (loader.findResource(EXTENSION) == null) {
          throw advice.incomplete(
              "has no Debezium 3", "Unpack the connector's whole plug-in archive into it");
        }
        loadDriver(loader, connector);
        loaded = new Loaded(loader, connector);
      } catch (IOException | UncheckedIOException e) {
        throw advice.fault("cannot be read (" + e.getMessage() + ")", "Let icewake's user read it");
      }
    }
    return loaded;
  }

  private URL[] jars() throws IOException {
    if (!Files.isDirectory(settings.folder())) {
      throw advice.incomplete("is not a folder", "Unpack the connector's plug-in archive there");
    }
    List<URL> jars = new ArrayList<>();
    try (Stream<Path> files = Files.walk(settings.folder(), DEPTH, FileVisitOption.FOLLOW_LINKS)) {
      for (Path jar : files.filter(file -> file.toString().endsWith(".jar")).sorted().toList()) {
        jars.add(jar.toUri().toURL());
      }
    }
    return jars.toArray(URL[]::new);
  }

  private String choose(PluginClassLoader loader) throws IOException {
    String named = settings.connector().orElse(null);
    if (named != null) {
      if (loader.findResource(named.replace('.', '/') + ".class") == null) {
        throw advice.incomplete("has no class " + named, "Correct source.connector");
      }
      return named;
    }
    List<String> found = new ArrayList<>();
    for (URL file : Collections.list(loader.findResources(SERVICE))) {
      try (InputStream in = file.openStream()) {
        String text = new String(in.readAllBytes(), UTF_8);
        text.lines().map(line -> line.replaceFirst("#.*", "").strip()).forEach(found::add);
      }
    }
    found.removeIf(name -> name.isEmpty() || name.startsWith("org.apache.kafka."));
    if (found.isEmpty()) {
      throw advice.incomplete(
          "declares no source connector",
          "Unpack a Debezium plug-in there, or set source.connector");
    }
    if (found.size() > 1) {
      throw advice.fault(
          "has several connectors: " + String.join(", ", found),
          "Give each a folder of its own, or set source.connector");
    }
    return found.get(0);
  }

  /**
   * Some connectors, such as Oracle's, ask {@link java.sql.DriverManager}, which looks for drivers
   * only once, and not in a plug-in. A driver registers there as its class is initialized.
   */
  private void loadDriver(PluginClassLoader loader, String connector) {
    InstallAdvice.JdbcDriver driver = InstallAdvice.DRIVERS.get(connector);
    try {
      if (driver != null) {
        Class.forName(driver.className(), true, loader);
      }
      ServiceLoader.load(Driver.class, loader).forEach(registered -> {});
    } catch (ClassNotFoundException e) {
      throw advice.missing(requireNonNull(driver));
    } catch (LinkageError | ServiceConfigurationError e) {
      throw failures.classify(e, false);
    }
  }
}
