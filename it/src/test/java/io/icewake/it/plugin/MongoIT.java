package io.icewake.it.plugin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.state.PipelineState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class MongoIT {
  private static final List<String> IDS =
      List.of(
          "1",
          "'1'",
          "1.5",
          "0.1",
          "{$numberDecimal: '0.1'}",
          "{$numberLong: '9007199254740993'}",
          "{$numberDouble: '9007199254740992'}",
          "{$numberDouble: 'NaN'}",
          "{$numberDouble: '-Infinity'}",
          "{$oid: '65f000000000000000000001'}",
          "'65f000000000000000000001'",
          "{$date: {$numberLong: '-1'}}",
          "{$date: {$numberLong: '1'}}",
          "{$timestamp: {t: 1, i: 1}}",
          "{$binary: {base64: 'AAECAwQFBgcICQoLDA0ODw==', subType: '04'}}",
          "{$binary: {base64: 'AAECAwQFBgcICQoLDA0ODw==', subType: '00'}}",
          "{a: 1, b: [2]}",
          "{b: [2], a: 1}",
          "{}",
          "true",
          "null",
          "'é\\n\\\"😀'",
          "{$minKey: 1}",
          "{$maxKey: 1}");
  private static final String VALUES =
      """
      i: 1, l: {$numberLong: '1'}, d: 1.0, z: -0.0, nan: {$numberDouble: 'NaN'}, s: 'NaN "😀',
      inf: [{$numberDouble: 'Infinity'}], m: {$numberDecimal: '1.10'}, n: null,
      at: {$date: {$numberLong: '-62135596800001'}}, ts: {$timestamp: {t: 4000000000, i: 2}},
      b: {$binary: {base64: '/w==', subType: '80'}}, re: {$regularExpression: {pattern: 'a/', options: 'i'}},
      js: {$code: 'f()'}, deep: {'a.b': [[], {}]}""";

  private static MongoServer server;

  @RegisterExtension final TestHarness harness = new TestHarness();

  @BeforeAll
  static void startServer(@TempDir Path folder) throws Exception {
    server = new MongoServer(folder);
  }

  @AfterAll
  static void stopServer() throws Exception {
    if (server != null) {
      server.close();
    }
  }

  @Test
  void documentsWithIdsOfEveryTypeAreMirroredWithoutLoss() throws IOException {
    insert("shop", "copied", IDS.stream().map(id -> "{_id: %s, %s}".formatted(id, VALUES)));
    insert("shop", "soft", Stream.of("{_id: 1, v: 'last'}", "{_id: 2}"));
    insert("shop", "again", Stream.of("{_id: 1}"));
    insert("shop", "gone", Stream.of("{_id: 7, x: 1}"));
    server.run("shop", "{create: 'streamed'}");
    server.run("shop", "{create: 'seen', viewOn: 'copied', pipeline: []}");
    Product product = product("shop", Map.of()).setForTable("shop.soft", "mode", "soft-delete");

    assertThat(product.command("check").assertExit(0).out())
        .contains("MongoDbConnector 3.6.1.Final", "5 of 6", "shop.seen is a view")
        .contains("a true state only once it has caught up");
    Command daemon = product.environment("ICEWAKE_LIBRARY_LOG", "info").start();
    awaitEqual(daemon, product, "shop", "copied", "streamed", "again", "gone");
    assertThat(WarehouseReader.history(product.mirror().table("shop.copied"))).hasSize(1);
    assertThat(product.mirror().rows("shop.copied").column("_id")).contains("1", "\"1\"");
    for (String document : product.mirror().rows("shop.copied").column("document")) {
      assertThat(new ObjectMapper().readTree(document).has("_id")).isTrue();
    }

    insert("shop", "streamed", IDS.stream().map(id -> "{_id: %s, %s}".formatted(id, VALUES)));
    for (int i = 0; i < IDS.size(); i++) {
      String change = i % 2 == 0 ? "{$set: {i: 2}, $unset: {n: 1}}" : "{replaced: true}";
      update("shop", "copied", IDS.get(i), change);
    }
    awaitEqual(daemon, product, "shop", "copied", "streamed");
    IDS.stream().skip(1).forEach(id -> delete("shop", "copied", id));
    delete("shop", "streamed", "1");
    insert("shop", "streamed", Stream.of("{_id: {$numberDecimal: '1.00'}}"));
    update("shop", "copied", "1", "{_id: 1.0, retyped: true}");
    delete("shop", "soft", "1");
    server.run("shop", "{drop: 'again'}");
    server.run("shop", "{create: 'again'}");
    server.run("admin", "{renameCollection: 'shop.gone', to: 'shop.moved'}");
    awaitEqual(daemon, product, "shop", "copied", "streamed", "again", "moved");
    daemon.awaitOutput("shop.gone is ended");
    assertThat(product.mirror().rows("shop.soft").where("_deleted", "true").column("document"))
        .containsExactly("{\"_id\": 1,\"v\": \"last\"}");
    assertThat(product.command("run").assertExit(2).err()).contains("process " + daemon.pid());
    daemon.terminate().assertExit(0);
    product.environment("ICEWAKE_LIBRARY_LOG", "off");

    // A change in flight is no difference, but a field that the connector now leaves out is.
    update("shop", "copied", "1", "{$set: {late: true}}");
    product.command("verify", "shop.copied", "shop.soft").assertExit(0);
    product.set("source.debezium.field.exclude.list", "shop.moved.x");
    assertThat(product.command("verify", "shop.moved").assertExit(1).out()).contains("7");
    assertThat(product.command("status").assertExit(0).out()).doesNotContain("keeps no log");
    assertThat(daemon.output())
        .contains("mongodb.connection.string")
        .doesNotContain(server.password());
    try (Stream<Path> files = Files.walk(product.warehouse())) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(Files.readString(file, ISO_8859_1)).doesNotContain(server.password());
      }
    }
  }

  @Test
  void aKilledCopyLeavesNoStaleRowAndOnlyALostStreamIsRefused() {
    insert("big", "a", IntStream.range(0, 3000).mapToObj(i -> "{_id: " + i + "}"));
    insert("big", "b", Stream.of("{_id: 1}"));
    Product product = product("big", Map.of("snapshot.fetch.size", "1000"));
    startAndHoldTheCopy(product, Command::kill);
    assertThat(product.mirror().find("big.a")).isEmpty();

    server.run("big", "{delete: 'a', deletes: [{q: {_id: {$lt: 500}}, limit: 0}]}");
    insert("big", "c", Stream.of("{_id: 'dropped unseen'}"));
    server.run("big", "{drop: 'c'}");
    server.run("big", "{create: 'c'}");
    Command daemon =
        startAndHoldTheCopy(
            product,
            running -> {
              update("big", "a", "600", "{$set: {read: true}}");
              update("big", "a", "2900", "{$set: {read: false}}");
              Stream.of("700", "800", "2950").forEach(id -> delete("big", "a", id));
              insert("big", "a", Stream.of("{_id: 700, again: true}", "{_id: -1}"));
            });
    awaitEqual(daemon, product, "big", "a", "b", "c");
    assertThat(WarehouseReader.history(product.mirror().table("big.a"))).hasSize(1);

    // Its event is larger than MongoDB's limit, so the checkpoint is the token of a fragment.
    String large = "x".repeat(9_000_000);
    update("big", "b", "1", "{$set: {s: '" + large + "'}}");
    daemon.await(
        "it", () -> product.mirror().rows("big.b").column("document").get(0).contains(large));
    failPoint(
        "failCommand",
        "{times: 4}",
        "{failCommands: ['aggregate', 'getMore'], closeConnection: true}");
    daemon.awaitOutput("Connected again");

    server.run("big", "{dropDatabase: 1}");
    assertThat(daemon.assertExit(2).err()).contains("was dropped", "resync --all");
    server.run("big", "{create: 'b'}");
    product.command("resync", "--all").assertExit(0);
    assertThat(product.mirror().rows("big.b").values()).isEmpty();

    // The server answers as it does once the oplog has moved past the token.
    failPoint("failCommand", "{times: 1}", "{failCommands: ['aggregate'], errorCode: 286}");
    assertThat(product.command("run").assertExit(2).err()).contains("no longer has its log");
  }

  @Test
  void killsDuringTheStreamRepeatNoChangeAndSplitNoTransaction() {
    for (String collection : List.of("accounts", "journal")) {
      server.run(
          "bank",
          "{create: '%s', changeStreamPreAndPostImages: {enabled: true}}".formatted(collection));
    }
    insert("bank", "accounts", IntStream.range(0, 5).mapToObj(i -> "{_id: " + i + ", sum: 0}"));
    insert("bank", "journal", Stream.of("{_id: 1, n: 0}"));
    Product product =
        product("bank", Map.of("capture.mode.full.update.type", "post_image"))
            .set("commit.interval", "200ms")
            .set("maintenance.enabled", false)
            .setForTable("bank.journal", "mode", "history");
    Command daemon = product.start();
    awaitEqual(daemon, product, "bank", "accounts", "journal");
    AtomicBoolean enough = new AtomicBoolean();
    AtomicInteger transfers = new AtomicInteger();
    CompletableFuture<Void> load =
        CompletableFuture.runAsync(
            () -> {
              while (!enough.get()) {
                int n = transfers.incrementAndGet();
                server.transaction(
                    "bank",
                    updating("accounts", "" + n % 5, "{$inc: {sum: %d}}".formatted(n)),
                    updating("journal", "1", "{$inc: {n: 1}}"),
                    updating("accounts", "" + (n + 2) % 5, "{$inc: {sum: %d}}".formatted(-n)));
                LockSupport.parkNanos(20_000_000);
              }
            });
    try {
      killAfterCommits(daemon, product);
      PipelineState earlier = Plugins.state(product);
      killAfterCommits(product.start(), product);
      Plugins.rewind(product, earlier);
      killAfterCommits(product.start(), product);
    } finally {
      enough.set(true);
    }
    load.join();
    product.runOnce();

    assertThat(difference(product, "bank", "accounts")).isEmpty();
    assertThat(numbers(product.mirror().rows("bank.journal"), "n").sorted())
        .containsExactlyElementsOf(IntStream.rangeClosed(0, transfers.get()).boxed().toList());
    Table accounts = product.mirror().table("bank.accounts");
    for (Snapshot snapshot : WarehouseReader.history(accounts)) {
      assertThat(numbers(WarehouseReader.rows(accounts, snapshot), "sum").sum()).isZero();
    }
  }

  @Test
  void runOnceTakesAWholeBatchAndEndsBesideCollectionsThatTheConnectorExcludes() {
    insert("busy", "later", Stream.of("{_id: 0}"));
    insert("busy", "kept", Stream.of("{_id: 0}"));
    String excluded = "source.debezium.collection.exclude.list";
    Product product =
        product("busy", Map.of("max.batch.size", "8", "max.queue.size", "16"))
            .set(excluded, "busy.noise");
    AtomicBoolean enough = new AtomicBoolean();
    CompletableFuture<Void> noise =
        CompletableFuture.runAsync(
            () -> {
              while (!enough.get()) {
                insert("busy", "noise", Stream.of("{}"));
                LockSupport.parkNanos(20_000_000);
              }
            });
    try {
      product.runOnce();
    } finally {
      enough.set(true);
    }
    noise.join();

    // The server logs these as one entry, so their changes all have the same time.
    insert("busy", "kept", IntStream.range(1, 400).mapToObj(i -> "{_id: " + i + "}"));
    product.set(excluded, "busy.noise,busy.later");
    String log = product.runOnce().output();

    assertThat(difference(product, "busy", "kept")).isEmpty();
    assertThat(log)
        .contains("busy.later is copied again: the connector's settings", "busy.later is ended")
        .doesNotContain("busy.kept is copied again");
  }

  /** Acts while the server keeps the daemon waiting for the second batch of big.a. */
  private static Command startAndHoldTheCopy(Product product, Consumer<Command> meanwhile) {
    String point = "waitAfterPinningCursorBeforeGetMoreBatch";
    long before = failPoint(point, "'alwaysOn'", "{nss: 'big.a'}");
    try {
      Command daemon = product.start();
      server.run(
          "admin",
          "{waitForFailPoint: '%s', timesEntered: %d, maxTimeMS: 120000}"
              .formatted(point, before + 1));
      meanwhile.accept(daemon);
      return daemon;
    } finally {
      failPoint(point, "'off'", "{}");
    }
  }

  private static void killAfterCommits(Command daemon, Product product) {
    int seen = WarehouseReader.history(product.mirror().table("bank.journal")).size();
    daemon.await(
        "more commits",
        () -> WarehouseReader.history(product.mirror().table("bank.journal")).size() > seen + 1);
    daemon.kill();
    assertThat(daemon.output()).doesNotContain("copied again");
  }

  private Product product(String database, Map<String, String> more) {
    Map<String, String> settings = new HashMap<>(more);
    settings.put("mongodb.connection.string", server.reader(database));
    settings.put("capture.scope", "database");
    settings.put("capture.target", database);
    return Plugins.use(harness.product(), database, "mongodb", settings);
  }

  private static void awaitEqual(
      Command daemon, Product product, String database, String... collections) {
    for (String collection : collections) {
      try {
        daemon.await(collection, () -> difference(product, database, collection).isEmpty());
      } catch (AssertionError e) {
        throw new AssertionError(difference(product, database, collection), e);
      }
    }
  }

  /** By the text of each document, so that types and the order of fields count. */
  private static String difference(Product product, String database, String collection) {
    List<String> wanted =
        server.documents(database, collection).stream().map(JsonNode::toString).sorted().toList();
    List<String> found =
        product
            .mirror()
            .find(database + "." + collection)
            .map(
                table ->
                    WarehouseReader.rows(table).column("document").stream()
                        .map(json -> server.parse(json).toString())
                        .sorted()
                        .toList())
            .orElse(null);
    return wanted.equals(found) ? "" : "The source has " + wanted + "\nThe mirror has " + found;
  }

  private static IntStream numbers(Rows rows, String field) {
    return rows.column("document").stream()
        .mapToInt(json -> server.parse(json).path(field).path("$numberInt").asInt());
  }

  private static long failPoint(String name, String mode, String data) {
    return server
        .run("admin", "{configureFailPoint: '%s', mode: %s, data: %s}".formatted(name, mode, data))
        .path("count")
        .elements()
        .next()
        .asLong();
  }

  private static void insert(String database, String collection, Stream<String> documents) {
    server.run(
        database,
        "{insert: '%s', documents: [%s]}".formatted(collection, documents.collect(joining(","))));
  }

  private static void update(String database, String collection, String id, String change) {
    assertThat(server.run(database, updating(collection, id, change)).at("/n/$numberInt").asInt())
        .isOne();
  }

  private static String updating(String collection, String id, String change) {
    return "{update: '%s', updates: [{q: {_id: %s}, u: %s}]}".formatted(collection, id, change);
  }

  private static void delete(String database, String collection, String id) {
    server.run(
        database, "{delete: '%s', deletes: [{q: {_id: %s}, limit: 1}]}".formatted(collection, id));
  }
}
