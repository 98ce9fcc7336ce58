package io.icewake.it;

import static java.util.Collections.nCopies;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** One table fails, the others go on, and a table that keeps its past loses none of it. */
class TableIsolationIT {
  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void aHistoryAndASoftDeleteTableOutlastARefusalAndAKill() throws IOException {
    Database source = tables("past", "gone", "well");
    Product product =
        harness
            .product(source)
            .setForTable("public.past", "mode", "history")
            .setForTable("public.gone", "mode", "soft-delete");
    product.runOnce();
    refuseFiles(product, "past");
    refuseFiles(product, "gone");

    Command daemon = product.start();
    source.execute("update past set v = 1", "update gone set v = 1", "delete from gone");
    daemon.awaitOutput("public.past is suspended");
    source.execute("update past set v = 2", "update well set v = 2");
    product.awaitMirrored(daemon, "public.well");
    daemon.kill();

    source.execute("update past set v = 3", "update well set v = 3");
    daemon = product.start();
    product.awaitMirrored(daemon, "public.well");
    assertThat(product.command("status").assertExit(0).out())
        .contains("log is held for it", "takes no new file");
    assertThat(product.command("check").assertExit(0).out()).contains("public.past is suspended");
    allowFiles(product, "past");
    allowFiles(product, "gone");
    daemon.awaitOutput("public.past: 3 changes");
    daemon.awaitOutput("public.gone: 2 changes");

    assertThat(events(product)).containsExactly("copy 0", "update 1", "update 2", "update 3");
    assertThat(product.mirror().rows("public.gone").select("v", "_deleted").values())
        .containsExactly(List.of("1", "true"));
    assertThat(product.mirror().table("public.past").properties())
        .doesNotContainKey("icewake.last-gap");
  }

  @Test
  void pastTheLimitTheLogIsFreedAndTheGapIsMarked() throws IOException {
    Database source = tables("past");
    Product product =
        harness
            .product(source)
            .set("retry.hold-log-for", "1s")
            .setForTable("public.past", "mode", "history");
    product.runOnce();
    refuseFiles(product, "past");
    Command daemon = product.start();
    source.execute("update past set v = 1", "update past set v = 2");
    daemon.awaitOutput("held no longer for public.past");
    allowFiles(product, "past");
    daemon.awaitOutput("public.past: copy published");
    daemon.terminate().assertExit(0);

    assertThat(events(product)).containsExactly("copy 0", "gap null", "update 2");
    assertThat(product.mirror().table("public.past").properties()).containsKey("icewake.last-gap");
    product.command("verify").assertExit(0);
  }

  @Test
  void theHoldEndsBeforePostgresqlWouldGiveUpTheSlot() throws IOException {
    try (PostgresServer server = PostgresServer.start("max_slot_wal_keep_size = 64MB")) {
      Database source = server.newDatabase();
      source.execute(
          "create table past (id int primary key, v int); insert into past values (1, 0)");
      Product product = harness.product(source).setForTable("public.past", "mode", "history");
      product.runOnce();
      refuseFiles(product, "past");
      source.execute(
          "update past set v = 1",
          "select pg_logical_emit_message(false, 'other', repeat('x', 40000000))");

      product.start().awaitOutput("held no longer for public.past");
    }
  }

  @Test
  void aHistoryIsCopiedAgainAfterAChangeThatTheLogLacks() {
    Database source = tables("past");
    Product product = harness.product(source).setForTable("public.past", "mode", "history");
    product.runOnce();
    source.execute(
        "update past set v = 1", "alter table past alter v type int using v * 10", "analyze past");
    product.runOnce();
    source.execute("update past set v = v + 1");
    product.runOnce();

    assertThat(events(product))
        .containsExactly("copy 0", "update 1", "gap null", "update 10", "update 11");
  }

  @Test
  void damagedFilesStopOnlyTheirTablesAndTheFixInTheMessageWorks()
      throws IOException, SQLException {
    Database source = tables("cut", "past", "well");
    Product product = harness.product(source).setForTable("public.past", "mode", "history");
    product.runOnce();
    for (Path file : files(product, "cut/data")) {
      Files.write(file, new byte[10]);
    }
    for (Path file : files(product, "past/metadata")) {
      if (file.toString().endsWith(".avro")) {
        Files.write(file, new byte[10]);
      }
    }
    source.execute("update cut set v = 1; update past set v = 1; update well set v = 1");
    assertThat(product.command("run", "--once").assertExit(2).err())
        .contains("icewake resync public.cut", "drop the Iceberg table public.past");
    product.assertMirrored("public.well");

    editCatalog(product, "delete from iceberg_tables where table_name = 'past'");
    product.command("resync", "public.cut", "public.past").assertExit(0);
    product.assertMirrored("public.cut");
    assertThat(events(product)).containsExactly("copy 1");
  }

  @Test
  void aHistoryAndAMirrorOutlastATmpdirThatTakesNoFileDuringTheirCopies(@TempDir Path folder)
      throws IOException, SQLException {
    Database source = tables("past", "busy", "well");
    Path scratch = Files.createDirectory(folder.resolve("scratch"));
    Product product =
        harness
            .product(source)
            .environment("TMPDIR", scratch.toString())
            .setForTable("public.past", "mode", "history");
    product.runOnce();
    Command daemon = product.start();
    daemon.awaitOutput("Mirroring 3 tables");
    Files.move(scratch, folder.resolve("away"));
    Files.createFile(scratch);

    // A snapshot waits for the open transaction, so the copies last until that ends.
    try (Connection open = source.connect()) {
      open.setAutoCommit(false);
      open.createStatement().execute("select txid_current()");
      source.execute(
          "alter table past alter v type int using v + 0",
          "alter table busy alter v type int using v + 0");
      daemon.awaitOutput("public.past is copied again");
      daemon.awaitOutput("public.busy is copied again");
      source.execute(
          "insert into past select n, n from generate_series(2, 5001) n",
          "insert into busy select n, n from generate_series(2, 5001) n");
      daemon.awaitOutput("public.busy: attempt 1 failed");
      daemon.awaitOutput("public.past: attempt 1 failed");
      source.execute("update well set v = 1");
      product.awaitMirrored(daemon, "public.well");
      assertThat(daemon.err()).contains("cannot be kept in " + scratch);
      Files.delete(scratch);
      Files.move(folder.resolve("away"), scratch);
    }

    product.awaitMirrored(daemon, "public.busy");
    daemon.terminate().assertExit(0);
    product.runOnce();
    assertThat(events(product).stream().map(event -> event.split(" ")[0]))
        .containsExactlyElementsOf(
            Stream.of(List.of("copy"), nCopies(5000, "insert"), List.of("gap"))
                .flatMap(List::stream)
                .toList());
  }

  @Test
  void metadataThatTurnsUnreadableCostsTheRunningDaemonOnlyATimeout()
      throws IOException, SQLException {
    Database source = tables("past", "well");
    source.execute(
        "create table odd (id int primary key, n numeric(4)); insert into odd values (1, 'NaN')");
    Product product = harness.product(source).setForTable("public.past", "mode", "history");
    product.runOnce();
    Command daemon = product.start();
    daemon.awaitOutput("Mirroring 3 tables");

    damageMetadata(product, "'past', 'rejected_values'");
    source.execute("update past set v = 1; insert into odd values (2, 'NaN')");
    for (String table : List.of("public.past", "icewake.rejected_values")) {

      daemon.awaitOutput("The metadata of " + table + " could not be read within 10 s");
    }
    assertThat(daemon.err().lines().filter(line -> line.contains("attempt 1 failed")))
        .hasSize(2)
        .allMatch(line -> line.endsWith("could not be read within 10 s"));
    restoreMetadata(product, "'past', 'rejected_values'");
    source.execute("update past set v = 2; update well set v = 2");

    product.awaitMirrored(daemon, "public.well");
    daemon.terminate().assertExit(0);
    product.runOnce();
    assertThat(events(product)).containsExactly("copy 0", "update 1", "update 2");
    assertThat(product.mirror().rows("public.odd").values()).hasSize(2);
    assertThat(product.mirror().tables())
        .filteredOn(table -> table.location().endsWith("rejected_values"))
        .singleElement()
        .satisfies(table -> assertThat(WarehouseReader.rows(table).values()).hasSize(2));
  }

  @Test
  void commandsGetPastTablesWhoseMetadataIsDamaged() throws IOException, SQLException {
    Product product = harness.product(tables("a", "b", "c", "d", "well"));
    product.runOnce();
    damageMetadata(product, "'a', 'b', 'c', 'd'");
    assertThat(product.command("status").assertExit(0).out())
        .contains("metadata of public.d could not be read")
        .doesNotContain("public.well cannot be read");

    restoreMetadata(product, "'b', 'c', 'd'");
    for (Path file : files(product, "b/metadata")) {
      if (file.toString().endsWith(".avro")) {
        Files.write(file, new byte[10]);
      }
    }
    Command check = product.command("check");
    Command verify = product.command("verify");
    assertThat(check.assertExit(0).out())
        .contains("4 of 5 included tables", "metadata of public.a could not be read");
    assertThat(verify.assertExit(3).out()).contains("3 equal", "2 not compared");
  }

  /** As if another engine had committed, and its metadata file were empty. */
  private static void damageMetadata(Product product, String tables)
      throws IOException, SQLException {
    Path empty = Files.createFile(product.warehouse().resolve("00009-empty.metadata.json"));
    editCatalog(
        product,
        "update iceberg_tables set previous_metadata_location = metadata_location, metadata_location = 'file:%s' where table_name in (%s)"
            .formatted(empty, tables));
  }

  private static void restoreMetadata(Product product, String tables) throws SQLException {
    editCatalog(
        product,
        "update iceberg_tables set metadata_location = previous_metadata_location where table_name in (%s)"
            .formatted(tables));
  }

  private static void editCatalog(Product product, String sql) throws SQLException {
    try (Connection catalog =
        DriverManager.getConnection("jdbc:sqlite:" + product.warehouse().resolve("catalog.db"))) {
      catalog.createStatement().execute(sql);
    }
  }

  private Database tables(String... names) {
    Database source = harness.database();
    for (String name : names) {
      source.execute(
          "create table %1$s (id int primary key, v int); insert into %1$s values (1, 0)"
              .formatted(name));
    }
    return source;
  }

  /** Root may write anywhere, so a file takes the place of the folder. */
  private static void refuseFiles(Product product, String table) throws IOException {
    Path data = product.warehouse().resolve("public/" + table + "/data");
    Files.move(data, data.resolveSibling("away"));
    Files.createFile(data);
  }

  private static void allowFiles(Product product, String table) throws IOException {
    Path data = product.warehouse().resolve("public/" + table + "/data");
    Path link = Files.createSymbolicLink(data.resolveSibling("link"), data.resolveSibling("away"));
    Files.move(link, data, StandardCopyOption.ATOMIC_MOVE);
  }

  private static List<Path> files(Product product, String folder) throws IOException {
    try (Stream<Path> files = Files.walk(product.warehouse().resolve("public/" + folder))) {
      return files.filter(Files::isRegularFile).toList();
    }
  }

  private static List<String> events(Product product) {
    return product.mirror().rows("public.past").select("_sequence", "_op", "v").values().stream()
        .sorted(Comparator.comparingLong(row -> Long.parseLong(row.get(0))))
        .map(row -> row.get(1) + " " + row.get(2))
        .toList();
  }
}
