package io.icewake.it.plugin;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.testing.Tools;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * A replica set of one member, with access control. It is spoken to in Extended JSON, through the
 * driver in the connector's plug-in.
 */
final class MongoServer implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** The input ends when this JVM does, even by kill -9. */
  private static final String UNTIL_INPUT_ENDS = "\"$0\" \"$@\" & read -r; kill -9 $!; wait";

  private final String password = "pw" + UUID.randomUUID().toString().replace("-", "");
  private final Path folder;
  private final URLClassLoader driver;
  private final int port;
  private Process process;
  private Object client;

  MongoServer(Path folder) throws Exception {
    this.folder = folder;
    if (!Files.isExecutable(program())) {
      throw Tools.missing("MongoDB");
    }
    driver = new URLClassLoader(jars(), getClass().getClassLoader());
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    Path key = Files.writeString(folder.resolve("key"), password);
    Files.setPosixFilePermissions(key, PosixFilePermissions.fromString("rw-------"));
    start(Files.createDirectory(folder.resolve("data")));
    try {
      initiate();
    } catch (Exception e) {
      process.getOutputStream().close();
      throw e;
    }
  }

  String password() {
    return password;
  }

  /** The address of a new user who may do nothing but read one database. */
  String reader(String database) {
    run(database, "{createUser: 'cdc', pwd: '%s', roles: ['read']}".formatted(password));
    return url(database);
  }

  /** The address that {@link #reader} gave. */
  String url(String database) {
    return "mongodb://cdc:%s@127.0.0.1:%d/%s?replicaSet=rs0".formatted(password, port, database);
  }

  /** Runs a command, which must succeed, and gives its answer. */
  JsonNode run(String database, String command) {
    return send(database, null, command);
  }

  /** Runs commands in one transaction. */
  void transaction(String database, String... commands) {
    Object session = call(client, "client.MongoClient", "startSession");
    call(session, "client.ClientSession", "startTransaction");
    Stream.of(commands).forEach(command -> send(database, session, command));
    call(session, "client.ClientSession", "commitTransaction");
    call(session, "session.ClientSession", "close");
  }

  /** A collection's documents in canonical Extended JSON, which shows every type. */
  List<JsonNode> documents(String database, String collection) {
    List<JsonNode> documents = new ArrayList<>();
    run(database, "{find: '%s', batchSize: 1000000}".formatted(collection))
        .at("/cursor/firstBatch")
        .forEach(documents::add);
    return documents;
  }

  /** What MongoDB's own parser makes of a text, in the form of {@link #documents}. */
  JsonNode parse(String json) {
    try {
      return canonical(document(json));
    } catch (ReflectiveOperationException | IOException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Copies the server's files, once. */
  void backUp() throws IOException {
    run("admin", "{fsync: 1, lock: true}");
    Path data = folder.resolve("data");
    try (Stream<Path> files = Files.walk(data)) {
      for (Path file : files.toList()) {
        Files.copy(file, folder.resolve("backup").resolve(data.relativize(file)));
      }
    } finally {
      run("admin", "{fsyncUnlock: 1}");
    }
  }

  /** Kills the server, and starts it on the files of {@link #backUp}. */
  void restore() throws Exception {
    ((AutoCloseable) client).close();
    process.getOutputStream().close();
    process.waitFor();
    start(folder.resolve("backup"));
    connect("root:" + password + "@");
    awaitPrimary();
  }

  @Override
  public void close() throws Exception {
    try (driver) {
      ((AutoCloseable) client).close();
    } finally {
      process.getOutputStream().close();
      process.waitFor();
    }
  }

  private static Path program() {
    return Tools.folder("mongodb").resolve("bin/mongod");
  }

  private void start(Path data) throws IOException {
    process =
        new ProcessBuilder(
                "bash",
                "-c",
                UNTIL_INPUT_ENDS,
                program().toString(),
                "--replSet=rs0",
                "--bind_ip=127.0.0.1",
                "--port=" + port,
                "--nounixsocket",
                "--keyFile=" + folder.resolve("key"),
                "--wiredTigerCacheSizeGB=0.25",
                "--setParameter=enableTestCommands=1",
                // Test commands would shorten it to 5.
                "--setParameter=minSnapshotHistoryWindowInSeconds=300",
                "--setParameter=diagnosticDataCollectionEnabled=false",
                "--dbpath=" + data)
            .redirectErrorStream(true)
            .redirectOutput(folder.resolve("log").toFile())
            .start();
  }

  private void awaitPrimary() throws InterruptedException {
    while (!run("admin", "{hello: 1}").path("isWritablePrimary").asBoolean()) {
      Thread.sleep(100);
    }
  }

  private void initiate() throws Exception {
    connect("");
    run(
        "admin",
        "{replSetInitiate: {_id: 'rs0', members: [{_id: 0, host: '127.0.0.1:%d'}]}}"
            .formatted(port));
    awaitPrimary();
    run("admin", "{createUser: 'root', pwd: '%s', roles: ['root']}".formatted(password));
    ((AutoCloseable) client).close();
    connect("root:" + password + "@");
  }

  private void connect(String login) throws ReflectiveOperationException {
    String url = "mongodb://%s127.0.0.1:%d/?directConnection=true&serverSelectionTimeoutMS=120000";
    client =
        driver
            .loadClass("com.mongodb.client.MongoClients")
            .getMethod("create", String.class)
            .invoke(null, url.formatted(login, port));
  }

  private JsonNode send(String name, Object session, String command) {
    try {
      Object database =
          driver
              .loadClass("com.mongodb.client.MongoClient")
              .getMethod("getDatabase", String.class)
              .invoke(client, name);
      Class<?> type = driver.loadClass("com.mongodb.client.MongoDatabase");
      Class<?> bson = driver.loadClass("org.bson.conversions.Bson");
      Object document = document(command);
      JsonNode answer =
          canonical(
              session == null
                  ? type.getMethod("runCommand", bson, Class.class)
                      .invoke(database, document, document.getClass())
                  : type.getMethod(
                          "runCommand",
                          driver.loadClass("com.mongodb.client.ClientSession"),
                          bson,
                          Class.class)
                      .invoke(database, session, document, document.getClass()));
      if (answer.has("writeErrors")) {
        throw new IllegalStateException(answer.get("writeErrors").toString());
      }
      return answer;
    } catch (InvocationTargetException e) {
      throw new IllegalStateException(e.getCause());
    } catch (ReflectiveOperationException | IOException e) {
      throw new IllegalStateException(e);
    }
  }

  private Object document(String json) throws ReflectiveOperationException {
    return driver
        .loadClass("org.bson.BsonDocument")
        .getMethod("parse", String.class)
        .invoke(null, json);
  }

  private JsonNode canonical(Object document) throws ReflectiveOperationException, IOException {
    Class<?> mode = driver.loadClass("org.bson.json.JsonMode");
    Class<?> type = driver.loadClass("org.bson.json.JsonWriterSettings");
    Object builder = type.getMethod("builder").invoke(null);
    builder
        .getClass()
        .getMethod("outputMode", mode)
        .invoke(builder, mode.getField("EXTENDED").get(null));
    Object settings = builder.getClass().getMethod("build").invoke(builder);
    return JSON.readTree(
        (String) document.getClass().getMethod("toJson", type).invoke(document, settings));
  }

  private Object call(Object target, String type, String method) {
    try {
      return driver.loadClass("com.mongodb." + type).getMethod(method).invoke(target);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private static URL[] jars() throws IOException {
    List<URL> jars = new ArrayList<>();
    try (Stream<Path> files = Files.list(Plugins.folder("mongodb"))) {
      for (Path file : files.toList()) {
        jars.add(file.toUri().toURL());
      }
    }
    return jars.toArray(URL[]::new);
  }
}
