package io.icewake.it.plugin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.state.PipelineState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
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
import org.apache.iceberg.catalog.TableIdentifier;
import org.junit.jupiter.api.Test;

class MongoIT extends MongoFixture {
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

  private static final String UPDATES = "capture.mode.full.update.type";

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
        .contains("Every snapshot is a true state");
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
      update("shop", "streamed", IDS.get(i), "{$set: {i: 3}}");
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

    // A change in flight is no difference, but a row that the mirror has twice is.
    update("shop", "copied", "1", "{$set: {late: true}}");
    product.command("verify", "shop.copied", "shop.soft").assertExit(0);
    appendItsFileAgain(product, TableIdentifier.of("shop", "moved"));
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
    Product product = product("big", Map.of("snapshot.fetch.size", "1000", UPDATES, "lookup"));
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
    // One has post-images, and the other's documents are read as of each update.
    List<String> balanced = List.of("accounts", "plain");
    for (String collection : balanced) {
      insert("bank", collection, IntStream.range(0, 5).mapToObj(i -> "{_id: " + i + ", sum: 0}"));
    }
    insert("bank", "journal", Stream.of("{_id: 1, n: 0}"));
    Product product =
        product("bank", Map.of())
            .set("commit.interval", "200ms")
            .set("maintenance.enabled", false)
            .setForTable("bank.journal", "mode", "history");
    Command daemon = product.start();
    awaitEqual(daemon, product, "bank", "accounts", "plain", "journal");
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
                    updating("plain", "" + n % 5, "{$inc: {sum: %d}}".formatted(n)),
                    updating("journal", "1", "{$inc: {n: 1}}"),
                    updating("plain", "" + (n + 1) % 5, "{$inc: {sum: %d}}".formatted(-n)),
                    updating("accounts", "" + (n + 2) % 5, "{$inc: {sum: %d}}".formatted(-n)));
                LockSupport.parkNanos(20_000_000);
              }
            });
    try {
      killAfterCommits(daemon, product);
      PipelineState earlier = Plugins.state(product);
      killAfterCommits(product.start(), product);
      Plugins.rewind(product, earlier);
      // The server now forgets its past at once, so bank.plain must wait while the others commit.
      keepSnapshots(0);
      Command late = product.start();
      late.awaitOutput("bank.plain commits once it has caught up");
      killAfterCommits(late, product);
    } finally {
      enough.set(true);
      keepSnapshots(300);
    }
    load.join();
    assertThat(product.runOnce().output()).doesNotContain("copied again");

    assertThat(numbers(product.mirror().rows("bank.journal"), "n").sorted())
        .containsExactlyElementsOf(IntStream.rangeClosed(0, transfers.get()).boxed().toList());
    for (String collection : balanced) {
      assertThat(difference(product, "bank", collection)).isEmpty();
      Table table = product.mirror().table("bank." + collection);
      for (Snapshot snapshot : WarehouseReader.history(table)) {
        assertThat(numbers(WarehouseReader.rows(table, snapshot), "sum").sum()).isZero();
      }
    }
    product.set("source.debezium." + UPDATES, "post_image");
    Command check = product.command("check");
    check.exitCode();
    assertThat(check.output()).contains("bank.plain keeps no post-images");
  }

  @Test
  void whatTheConnectorDoesNotReportIsMadeRightOrStopsItsTable() throws Exception {
    String images = "{collMod: '%s', changeStreamPreAndPostImages: {enabled: %s}}";
    server.run("crm", "{create: 'cased', collation: {locale: 'en', strength: 2}}");
    insert("crm", "cased", Stream.of("{_id: 'a'}", "{_id: 'b'}", "{_id: 'c'}"));
    for (String name : List.of("away", "again", "last", "on", "off", "log", "people", "notes")) {
      insert("crm", name, Stream.of("{_id: 1, ssn: 'of %s'}".formatted(name)));
    }
    Stream.of("off", "log").forEach(name -> server.run("crm", images.formatted(name, true)));
    String excluded = "source.debezium.field.exclude.list";
    Product product =
        product("crm", Map.of())
            .set(excluded, "crm.people.ssn")
            .setForTable("crm.log", "mode", "history");
    product.runOnce();

    server.run("admin", "{renameCollection: 'crm.away', to: 'crm.elsewhere'}");
    update("crm", "elsewhere", "1", "{$set: {unseen: true}}");
    server.run("admin", "{renameCollection: 'crm.elsewhere', to: 'crm.away'}");
    server.run("crm", "{drop: 'again'}");
    insert("crm", "again", Stream.of("{_id: 2}"));
    update("crm", "last", "1", "{$set: {last: true}}");
    server.run("crm", "{drop: 'last'}");
    for (String name : List.of("on", "off", "log")) {
      update("crm", name, "1", "{$set: {before: true}}");
      server.run("crm", images.formatted(name, name.equals("on")));
      update("crm", name, "1", "{$set: {after: true}}");
    }
    server.run("crm", images.formatted("log", true));
    update("crm", "cased", "'A'", "{$set: {found: true}}");
    delete("crm", "cased", "'B'");
    insert("crm", "cased", Stream.of("{_id: 'B'}"));
    delete("crm", "cased", "'C'");
    update("crm", "people", "1", "{$set: {looked: 'up'}}");
    server.transaction(
        "crm",
        "{insert: 'off', documents: [{_id: 2}]}",
        updating("off", "1", "{$inc: {twice: 1}}"),
        updating("off", "2", "{$set: {brief: true}}"),
        updating("off", "1", "{$inc: {twice: 1}}"),
        "{delete: 'off', deletes: [{q: {_id: 2}, limit: 1}]}");
    server.run("crm", "{aggregate: 'people', pipeline: [{$out: 'report'}], cursor: {}}");
    insert("other", "people", Stream.of("{_id: 1, ssn: 'of other'}"));
    server.run("admin", "{renameCollection: 'other.people', to: 'crm.guests'}");
    server.run("admin", "{renameCollection: 'crm.people', to: 'crm.moving'}");
    server.run("admin", "{renameCollection: 'crm.moving', to: 'crm.clients'}");
    // The same mirror goes on under a URL.
    String plugin = Plugins.folder("mongodb").toString();
    product.set("source", Map.of("url", server.url("crm"), "plugin", plugin));
    Command daemon = product.set(excluded, "crm.people.ssn").start();
    awaitEqual(daemon, product, "crm", "away", "again", "on", "off", "cased");
    daemon.awaitOutput("crm.log is suspended");
    daemon.awaitOutput("crm.last is ended");
    daemon.awaitOutput("crm.people is ended");
    List<String> exposed = List.of("crm.clients", "crm.report", "crm.guests");
    for (String name : exposed) {
      daemon.awaitOutput("Add " + name + ".ssn to source.debezium.field.exclude.list");
    }
    daemon.terminate().exitCode();
    assertThat(daemon.output()).doesNotContain("crm.on is copied", "crm.off is copied");
    assertThat(WarehouseReader.history(product.mirror().table("crm.again"))).hasSize(2);
    assertThat(documents(product, "crm.last")).singleElement().asString().contains("true");
    assertThat(documents(product, "crm.people")).containsExactly("{\"_id\": 1,\"looked\": \"up\"}");
    assertThat(documents(product, "crm.log")).noneMatch(json -> json.contains("after"));

    // The stream is quiet at the end, so its token is one that the restored server accepts.
    server.backUp();
    insert("crm", "on", Stream.of("{_id: 'lost'}"));
    insert("other", "noise", Stream.of("{}"));
    product.set(excluded, "crm.people.ssn,crm.notes.ssn").command("run", "--once").exitCode();
    assertThat(documents(product, "crm.notes")).containsExactly("{\"_id\": 1}");
    assertThat(difference(product, "crm", "on")).isEmpty();
    assertThat(exposed).allMatch(name -> product.mirror().find(name).isEmpty());
    server.restore();
    assertThat(product.command("run").assertExit(2).err()).contains("restored from a backup");
    product.set(excluded, "crm.people.ssn,crm.clients.ssn");
    product.command("resync", "--all").assertExit(0);
    assertThat(difference(product, "crm", "on")).isEmpty();
    assertThat(documents(product, "crm.clients")).isEqualTo(documents(product, "crm.people"));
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
}
