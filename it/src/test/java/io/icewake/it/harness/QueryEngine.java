package io.icewake.it.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.testing.Tools;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Real Spark or real Trino, in a JVM of its own that starts on first use, serves every test, and
 * ends when this JVM closes its standard input. Its log is under {@code it/target/NAME}.
 */
public final class QueryEngine {
  /** What the engines have in the variables that {@code reader-config} names for secrets. */
  public static final String SECRET = "s3cret-of-the-tests";

  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Map<String, QueryEngine> RUNNING = new ConcurrentHashMap<>();

  /** Tests run short queries, so they give up peak speed for a quick start. */
  private static final String JVM_OPTIONS =
      System.getProperty("engine.options", "-Xmx2g -XX:+UseSerialGC -XX:TieredStopAtLevel=1");

  private record Request(Map<String, String> settings, String sql) {}

  private record Reply(List<String> columns, List<List<Object>> rows, String error) {}

  /** SQL against one catalog. */
  public record Session(QueryEngine engine, Map<String, String> settings) {
    /** Runs one statement. If the engine refuses it, throws {@link IllegalStateException}. */
    public Rows sql(String statement) {
      return engine.ask(new Request(settings, statement));
    }
  }

  private final String name;
  private final Function<Path, Map<String, String>> embeddedCatalog;
  private final Path log;
  private final Process process;

  public static QueryEngine spark() {
    List<String> options = new ArrayList<>(List.of("-Dio.netty.tryReflectionSetAccessible=true"));
    Stream.of(
            "java.nio",
            "sun.nio.ch",
            "java.lang",
            "java.lang.invoke",
            "java.util",
            "sun.util.calendar")
        .forEach(opened -> options.add("--add-opens=java.base/" + opened + "=ALL-UNNAMED"));
    return RUNNING.computeIfAbsent(
        "spark", name -> new QueryEngine(name, 17, options, QueryEngine::sparkCatalog));
  }

  public static QueryEngine trino() {
    List<String> options =
        List.of(
            "--add-modules=jdk.incubator.vector",
            "--enable-native-access=ALL-UNNAMED",
            "--sun-misc-unsafe-memory-access=allow");
    return RUNNING.computeIfAbsent(
        "trino", name -> new QueryEngine(name, 25, options, QueryEngine::trinoCatalog));
  }

  private QueryEngine(
      String name,
      int javaVersion,
      List<String> options,
      Function<Path, Map<String, String>> embeddedCatalog) {
    Path classPath = Tools.folder(name).resolve("classpath");
    if (!Files.exists(classPath)) {
      throw Tools.missing(name);
    }
    Path folder =
        TestHarness.CHECKOUT
            .resolve("it/target")
            .resolve(name)
            .resolve(System.getProperty("icewake.fork", ""));
    this.name = name;
    this.embeddedCatalog = embeddedCatalog;
    this.log = folder.resolve("log");
    try {
      Files.createDirectories(folder);
      List<String> command = new ArrayList<>();
      command.add(Tools.jdk(javaVersion).resolve("bin/java").toString());
      command.addAll(List.of(JVM_OPTIONS.split(" ")));
      command.addAll(options);
      command.addAll(List.of("-Duser.timezone=UTC", "-XX:+DisplayVMOutputToStderr"));
      command.addAll(List.of("-cp", Files.readString(classPath).strip()));
      command.add(
          TestHarness.CHECKOUT.resolve("it/src/readers/" + name + "/SqlServer.java").toString());
      ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
      builder.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
      builder.environment().put("AWS_EC2_METADATA_DISABLED", "true");
      builder.environment().put("ICEWAKE_TOKEN", SECRET);
      builder.environment().put("ICEWAKE_JDBC_PASSWORD", SECRET);
      builder.environment().put("LC_ALL", "C.UTF-8");
      this.process = builder.redirectError(log.toFile()).start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Takes Spark's own settings, or the lines of a Trino catalog's properties file. */
  public Session on(Map<String, String> settings) {
    return new Session(this, settings);
  }

  public Session onEmbeddedCatalog(Path warehouse) {
    return on(embeddedCatalog.apply(warehouse));
  }

  private synchronized Rows ask(Request request) {
    try {
      Writer requests = process.outputWriter(UTF_8);
      requests.write(JSON.writeValueAsString(request) + "\n");
      requests.flush();
      String line = process.inputReader(UTF_8).readLine();
      if (line == null) {
        throw new IOException("it has ended");
      }
      Reply reply = JSON.readValue(line, Reply.class);
      if (reply.error() != null) {
        throw new IllegalStateException(name + " refused " + request.sql() + ": " + reply.error());
      }
      return Rows.of(reply.columns(), reply.rows());
    } catch (IOException e) {
      throw new UncheckedIOException("No answer from " + name + "; see " + log, e);
    }
  }

  private static Map<String, String> sparkCatalog(Path warehouse) {
    return Map.of(
        "spark.sql.defaultCatalog", "icewake",
        "spark.sql.catalog.icewake", "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.icewake.type", "jdbc",
        "spark.sql.catalog.icewake.uri", sqlite(warehouse),
        "spark.sql.catalog.icewake.warehouse", "file:" + warehouse,
        "spark.sql.catalog.icewake.cache-enabled", "false");
  }

  private static Map<String, String> trinoCatalog(Path warehouse) {
    return Map.of(
        "connector.name", "iceberg",
        "iceberg.catalog.type", "jdbc",
        "iceberg.jdbc-catalog.catalog-name", "icewake",
        "iceberg.jdbc-catalog.driver-class", "org.sqlite.JDBC",
        "iceberg.jdbc-catalog.connection-url", sqlite(warehouse),
        "iceberg.jdbc-catalog.default-warehouse-dir", "file:" + warehouse,
        "fs.local.enabled", "true",
        "local.location", "/");
  }

  private static String sqlite(Path warehouse) {
    return "jdbc:sqlite:" + warehouse.resolve("catalog.db") + "?busy_timeout=30000";
  }
}
