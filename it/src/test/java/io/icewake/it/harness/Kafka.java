package io.icewake.it.harness;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.testing.Tools;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/** A real broker and real distributed Kafka Connect workers on loopback, a JVM each. */
public final class Kafka implements AutoCloseable {
  /** For servers that do little but start. */
  public static final List<String> QUICK =
      List.of("-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1");

  private static final ObjectMapper JSON = new ObjectMapper();
  private static final HttpClient HTTP = HttpClient.newHttpClient();
  private static final String LOGGING =
      """
      appender.out.type=Console
      appender.out.name=out
      appender.out.layout.type=PatternLayout
      appender.out.layout.pattern=%d{HH:mm:ss.SSS} %p %c{1} %m%n
      rootLogger.level=warn
      rootLogger.appenderRef.out.ref=out
      logger.own.name=io.icewake
      logger.own.level=info
      logger.broker.name=kafka.server.KafkaRaftServer
      logger.broker.level=info
      """;

  private static final String BROKER =
      """
      process.roles=broker,controller
      node.id=1
      listeners=PLAINTEXT://%s,CONTROLLER://%s
      controller.listener.names=CONTROLLER
      controller.quorum.voters=1@%2$s
      log.dirs=%s
      offsets.topic.replication.factor=1
      offsets.topic.num.partitions=1
      group.initial.rebalance.delay.ms=0
      log.cleaner.backoff.ms=500
      """;

  /** Source offsets are stored only at an orderly stop, so a kill always sends records again. */
  private static final String WORKER =
      """
      bootstrap.servers=%s
      listeners=http://%s
      rest.advertised.host.name=127.0.0.1
      plugin.path=%s
      plugin.discovery=service_load
      group.id=workers
      key.converter=org.apache.kafka.connect.json.JsonConverter
      value.converter=org.apache.kafka.connect.json.JsonConverter
      value.converter.replace.null.with.default=false
      config.storage.topic=connect-configs
      config.storage.replication.factor=1
      offset.storage.topic=connect-offsets
      offset.storage.replication.factor=1
      offset.storage.partitions=1
      status.storage.topic=connect-status
      status.storage.replication.factor=1
      status.storage.partitions=1
      offset.flush.interval.ms=3600000
      scheduled.rebalance.max.delay.ms=0
      consumer.session.timeout.ms=10000
      consumer.heartbeat.interval.ms=500
      """;

  private final Path folder;
  private final String address = freeAddress();
  private final List<Command> commands = new ArrayList<>();
  private final Admin admin;

  /** Starts the broker, with its files and all logs in this folder. */
  public Kafka(Path folder) throws IOException {
    this.folder = folder;
    Files.writeString(folder.resolve("log4j2.properties"), LOGGING);
    String settings = write(BROKER.formatted(address, freeAddress(), folder.resolve("data")));
    String id = Uuid.randomUuid().toString();
    try {
      java(QUICK, "kafka.tools.StorageTool", "format", "--cluster-id=" + id, "-c", settings)
          .assertExit(0);
      java(QUICK, "kafka.Kafka", settings).awaitOutput("Kafka Server started");
    } catch (RuntimeException | AssertionError e) {
      commands.forEach(Command::close);
      throw e;
    }
    admin = Admin.create(Map.of("bootstrap.servers", address));
  }

  /** The jars that bin/test has resolved under this name. */
  public static List<Path> jars(String name) throws IOException {
    Path list = Tools.folder(name).resolve("classpath");
    if (!Files.exists(list)) {
      throw Tools.missing(name);
    }
    return List.of(Files.readString(list).strip().split(":")).stream().map(Path::of).toList();
  }

  public static <T> T result(KafkaFuture<T> future) {
    return future.toCompletionStage().toCompletableFuture().join();
  }

  public String address() {
    return address;
  }

  public Admin admin() {
    return admin;
  }

  public void createTopic(String name, int partitions) {
    result(admin.createTopics(List.of(new NewTopic(name, partitions, (short) 1))).all());
  }

  public long end(String topic, int partition) {
    TopicPartition which = new TopicPartition(topic, partition);
    return result(admin.listOffsets(Map.of(which, OffsetSpec.latest())).partitionResult(which))
        .offset();
  }

  /** Starts a worker on a folder of plug-ins, and does not wait for it. */
  public Worker worker(Path plugins, List<String> options) throws IOException {
    String id = freeAddress();
    String settings = write(WORKER.formatted(address, id, plugins));
    return new Worker(
        id, java(options, "org.apache.kafka.connect.cli.ConnectDistributed", settings));
  }

  /** The end of each server's output. */
  @Override
  public String toString() {
    return commands.stream()
        .map(Command::output)
        .map(output -> output.substring(Math.max(0, output.length() - 8000)))
        .collect(Collectors.joining("\n----\n"));
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
    commands.forEach(Command::close);
  }

  /** A worker, whose id is the address of its REST interface. */
  public record Worker(String id, Command process) {
    public void awaitReady() {
      process.await(
          "the worker",
          () -> send("GET", "/health", null).path("status").asText().equals("healthy"));
    }

    /** Creates or changes a connector, and waits out a rebalance that is in the way. */
    public void put(String name, Map<String, String> settings) {
      process.awaitNothingLeft(
          () -> {
            JsonNode reply = send("PUT", "/connectors/" + name + "/config", settings);
            if (reply.path("error_code").asInt() == 400) {
              throw new AssertionError(reply.path("message").asText());
            }
            return reply.has("config") ? "" : "the connector " + name + ": " + reply;
          });
    }

    /** Each has a state, a worker_id and, if it has failed, a trace. */
    public List<JsonNode> tasks(String connector) {
      return send("GET", "/connectors/" + connector + "/status", null)
          .path("tasks")
          .valueStream()
          .toList();
    }

    /** The reply, which is a missing node if it is empty or there is none. */
    public JsonNode send(String method, String path, Object body) {
      try {
        HttpRequest request =
            HttpRequest.newBuilder(URI.create("http://" + id + path))
                .header("Content-Type", "application/json")
                .timeout(Duration.ofMinutes(1))
                .method(
                    method,
                    HttpRequest.BodyPublishers.ofString(
                        body == null ? "" : JSON.writeValueAsString(body)))
                .build();
        return JSON.readTree(HTTP.send(request, HttpResponse.BodyHandlers.ofString()).body());
      } catch (IOException e) {
        return JSON.missingNode();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new IllegalStateException(e);
      }
    }
  }

  private Command java(List<String> options, String... words) throws IOException {
    List<String> line = new ArrayList<>(List.of(Tools.jdk(17).resolve("bin/java").toString()));
    line.addAll(options);
    line.add("-Dlog4j2.configurationFile=" + folder.resolve("log4j2.properties"));
    line.add("-Djava.io.tmpdir=" + folder);
    line.addAll(List.of(words));
    ProcessBuilder builder = new ProcessBuilder(line).directory(folder.toFile());
    builder
        .environment()
        .put(
            "CLASSPATH",
            jars("kafka").stream().map(Path::toString).collect(Collectors.joining(":")));
    builder.environment().put("AWS_EC2_METADATA_DISABLED", "true");
    Command command = new Command(builder, folder);
    commands.add(command);
    return command;
  }

  private String write(String settings) throws IOException {
    return Files.writeString(Files.createTempFile(folder, "server", ".properties"), settings)
        .toString();
  }

  private static String freeAddress() {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return "127.0.0.1:" + socket.getLocalPort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
