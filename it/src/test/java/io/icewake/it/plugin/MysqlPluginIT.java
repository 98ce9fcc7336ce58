package io.icewake.it.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.state.PipelineState;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A connector that cannot read its log without its schema history. */
class MysqlPluginIT {
  private static final String ZERO_DATES =
      "'0000-00-00', '2020-00-00 00:00:00', '0000-00-00 00:00:00'";

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void theSchemaHistoryInTheStateTableReadsRowsOfEveryAge() {
    MysqlDatabase source = MysqlServer.shared(MysqlServer.Flavour.MYSQL_8).newDatabase();
    source.execute(
        "create table t (id bigint unsigned primary key, a varchar(20))",
        "create table swapped (id int primary key)",
        "insert into t values (18446744073709551615, 'copied')",
        "insert into swapped values (1)");
    String table = source.name() + ".t";
    String swapped = source.name() + ".swapped";
    Product product = product(source).setForTable(table, "mode", "history");
    Command daemon = product.start();
    daemon.await(
        "the copies",
        () ->
            product.mirror().find(table).isPresent() && product.mirror().find(swapped).isPresent());
    source.execute("insert into t values (1, 'before')");
    daemon.await("the row", () -> product.mirror().rows(table).values().size() == 2);
    PipelineState earlier = Plugins.state(product);
    source.execute("alter table t add b int first", "insert into t values (7, 2, 'between')");
    daemon.await("the row", () -> product.mirror().rows(table).values().size() == 3);
    // The table's commit comes before the checkpoint that has the new history.
    daemon.await(
        "the checkpoint",
        () -> !earlier.sourceMemory().equals(Plugins.state(product).sourceMemory()));
    daemon.kill();
    PipelineState later = Plugins.state(product);
    assertThat(later.sourceMemory()).isNotEqualTo(earlier.sourceMemory());
    Plugins.rewind(product, earlier);

    source.execute(
        "insert into t values (8, 3, 'while down')",
        "alter table t add c int after b",
        "insert into t values (9, 10, 4, 'after')",
        "create table next (id int primary key)",
        "insert into next values (2)",
        "rename table swapped to old, next to swapped",
        "drop table old",
        "create table added (id int primary key)");
    Command once = product.runOnce();

    assertThat(
            product.mirror().rows(table).select("id", "a", "b", "c").values().stream()
                .map(List::toString))
        .containsExactlyInAnyOrder(
            "[18446744073709551615, copied, null, null]",
            "[1, before, null, null]",
            "[2, between, 7, null]",
            "[3, while down, 8, null]",
            "[4, after, 9, 10]");
    assertThat(product.mirror().rows(swapped).column("id")).containsExactly("2");
    assertThat(product.mirror().rows(source.name() + ".added").values()).isEmpty();
    assertThat(once.output()).doesNotContain(table + " is copied again", "INFO: ");
  }

  @Test
  void whatTheConnectorWouldGetWrongIsPutRightOrRefused() throws Exception {
    try (MysqlServer server =
        MysqlServer.start(
            MysqlServer.Flavour.MYSQL_8,
            "--sql-mode=",
            "--gtid-mode=ON",
            "--enforce-gtid-consistency=ON",
            "--secure-file-priv=",
            "--plugin-load=semisync_source.so",
            "--rpl-semi-sync-source-timeout=600000")) {
      MysqlDatabase source = server.newDatabase();
      createAwkwardTables(source);
      Product product = product(source).setForTable(source.name() + ".emptied", "mode", "history");
      Function<String, List<String>> rows =
          table ->
              product.mirror().rows(source.name() + "." + table).values().stream()
                  .map(List::toString)
                  .toList();
      assertThat(product.runOnce().output()).contains(".child is left out", "cascading");

      source.execute(
          "insert into dates values (2, %s)".formatted(ZERO_DATES),
          "insert into dates values (3, '1970-01-01', '1970-01-01', 0)",
          "alter table readded drop v",
          "alter table readded add v int",
          "set binlog_row_value_options = partial_json; update docs set j = json_set(j, '$.a', 2)",
          "drop table remade; create table remade (id int primary key) select 5 as id",
          "alter table parts exchange partition p0 with table exchanged",
          "truncate emptied");
      product.runOnce();

      assertThat(rows.apply("dates"))
          .containsExactlyInAnyOrder(
              "[1, null, null, null]",
              "[2, null, null, null]",
              "[3, 1970-01-01, 1970-01-01T00:00, null]");
      assertThat(rows.apply("readded")).containsExactly("[1, null]");
      assertThat(rows.apply("docs")).singleElement().asString().containsPattern("\"a\": ?2");
      assertThat(rows.apply("remade")).containsExactly("[5]");
      assertThat(rows.apply("parts")).containsExactly("[1, 1]");
      assertThat(rows.apply("exchanged")).isEmpty();

      source.execute("alter table remade add w int");
      product.runOnce();
      assertThat(product.mirror().rows(source.name() + ".emptied").column("_op"))
          .containsExactlyInAnyOrder("copy", "truncate");

      Command daemon = product.start();
      source.execute(
          "insert into remade values (6, 6); create view seen as select * from stated",
          "set binlog_format = statement; replace into seen values (1, 2)");
      daemon.await("the view's row", () -> rows.apply("stated").contains("[1, 2]"));
      source.execute(
          "select 7, 7 into outfile 'rows'",
          "set binlog_format = statement; load data infile 'rows' into table remade");
      daemon.await("the loaded row", () -> rows.apply("remade").contains("[7, 7]"));
      daemon.terminate().assertExit(0);
      product.runOnce();

      daemon = product.start();
      source.execute("set sql_log_bin = 0; update stated set v = 3; set sql_log_bin = 1");
      assertThat(product.command("verify").assertExit(1).out())
          .contains("id=1 in v", "8 equal, 1 different");

      aCopyWaitsForAStalledReplica(source, product, daemon, rows);

      source.execute(
          "xa start 'x'; update xa set v = 2; xa end 'x'; xa prepare 'x'; xa rollback 'x'");
      daemon.awaitOutput("An XA transaction changed it");
      assertThat(rows.apply("xa")).containsExactly("[1, 1]");
      assertThat(daemon.output()).doesNotContain("The connector failed");
    }
  }

  private static void createAwkwardTables(MysqlDatabase source) {
    source.execute(
        """
          create table dates (id int primary key, d date not null default '0000-00-00',
            dt datetime(6) not null, ts timestamp not null)""",
        "insert into dates values (1, %s)".formatted(ZERO_DATES),
        "create table child (id int primary key, foreign key (id) references dates (id) on delete cascade)",
        "create table docs (id int primary key, j json)",
        "insert into docs values (1, json_object('a', 1, 'b', repeat('x', 200)))",
        "create table parts (id int primary key, v int) partition by hash (id)");
    for (String table : List.of("readded", "stated", "exchanged", "xa", "remade", "emptied")) {
      source.execute(
          "create table %s (id int primary key, v int)".formatted(table),
          "insert into %s values (1, 1)".formatted(table));
    }
  }

  private static void aCopyWaitsForAStalledReplica(
      MysqlDatabase source, Product product, Command daemon, Function<String, List<String>> rows)
      throws Exception {
    source.execute("set global rpl_semi_sync_source_enabled = 1");
    CompletableFuture<Void> stalled =
        CompletableFuture.runAsync(() -> source.execute("insert into stated values (2, 2)"));
    daemon.await("the row", () -> rows.apply("stated").size() == 2);
    Command resync = product.command("resync", source.name() + ".stated");
    daemon.awaitOutput("wait for a synchronous replica");
    source.execute("set global rpl_semi_sync_source_enabled = 0");
    stalled.get();
    resync.assertExit(0);
    daemon.await("the copy", () -> rows.apply("stated").contains("[1, 3]"));
    assertThat(rows.apply("stated")).containsExactlyInAnyOrder("[1, 3]", "[2, 2]");
  }

  private Product product(MysqlDatabase source) {
    source.urlOfReader();
    source.execute("grant reload on *.* to " + source.name() + "@'127.0.0.1'");
    return Plugins.use(
        harness.product(),
        source.name(),
        "mysql",
        Map.of(
            "database.hostname", "127.0.0.1",
            "database.port", Integer.toString(source.server().port()),
            "database.user", source.name(),
            "database.password", "secret",
            "database.server.id", "5401",
            "database.connectionTimeZone", "+05:45",
            "database.include.list", source.name()));
  }
}
