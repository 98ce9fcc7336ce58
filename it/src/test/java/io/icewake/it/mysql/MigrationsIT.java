package io.icewake.it.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each migration has a table of its own, and all run at once. */
class MigrationsIT {
  private static final String TABLE =
      "create table %1$s (id int primary key, v varchar(10), n int)%2$s; insert into %1$s values (1, 'a', 1), (2, 'b', null), (30, 'c', 3)";
  private static final String PARTITIONS =
      " partition by range (id) (partition low values less than (10), partition high values less than (99))";

  /** Those that need no new copy. */
  private static final Map<String, String> FOLLOWED =
      Map.of(
          "defaulted",
          "alter table $ add c int not null default 7 after id; alter table $ alter c set default 9; insert into $ values (4, 8, 'd', 4)",
          "added",
          "alter table $ add c text first; insert into $ values ('x', 4, 'd', 4)",
          "added_last",
          "alter table $ add c datetime(3) null",
          "renamed",
          "alter table $ rename column v to n, rename column n to v; update $ set v = 7 where id = 1",
          "readded",
          "alter table $ drop v, add v int; insert into $ values (4, 4, 4)",
          "widened",
          "alter table $ modify id bigint, change v w text after n; insert into $ values (5000000000, 4, 'd')",
          "indexed",
          "create index i on $ (v); drop index i on $; optimize table $; alter table $ alter n set default 5; insert into $ (id) values (4)",
          "truncated",
          "insert into $ values (4, 'd', 4); truncate $; insert into $ values (1, 'z', 9)",
          "not_created",
          "create table if not exists $ (other text); delete from $ where id = 1",
          "grown_parts",
          "alter table $ add partition (partition more values less than (999)); insert into $ values (500, 'd', 4)");

  private static final Map<String, String> COPIED =
      Map.of(
          "computed",
          "alter table $ add c int not null default (id + 7) after id; insert into $ values (4, 8, 'd', 4)",
          "retyped",
          "alter table $ modify n varchar(9); update $ set n = 'x' where id = 1",
          "rekeyed",
          "alter table $ drop primary key; insert into $ values (1, 'a', 1)",
          "converted",
          "alter table $ convert to character set latin1; insert into $ values (4, 'é', 4)",
          "ghosted",
          "create table _$_gho like $; alter table _$_gho add c int default 3; insert into _$_gho (id, v, n) select * from $; rename table $ to _$_del, _$_gho to $; drop table _$_del; update $ set c = 4 where id = 1",
          "recreated",
          "drop table $; create table if not exists $ (id int primary key, v varchar(10), n int); insert into $ values (9, 'z', 9)",
          "selected",
          "drop table $; create table $ (primary key (id)) as select 8 as id, 'z' as other");

  /** Those that replace only a partition's rows. */
  private static final Map<String, String> SLICED =
      Map.of(
          "dropped_parts",
          "alter table $ drop partition low",
          "emptied_parts",
          "alter table $ truncate partition high",
          "exchanged_parts",
          "create table _$_x like $; alter table _$_x remove partitioning; alter table $ exchange partition low with table _$_x; drop table _$_x");

  @RegisterExtension final TestHarness harness = new TestHarness();

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void mirrorsFollowMigrationsWhileRunningAndAfterAStop(Flavour flavour) {
    MysqlDatabase source = MysqlServer.shared(flavour).newDatabase();
    Product product = harness.product().set("source.url", source.url());
    Oracle oracle = new Oracle(source, product);
    Map<String, String> all = new TreeMap<>(FOLLOWED);
    all.putAll(COPIED);
    all.putAll(SLICED);
    for (String prefix : List.of("live_", "stopped_")) {
      all.keySet()
          .forEach(
              name ->
                  source.execute(
                      TABLE.formatted(prefix + name, name.endsWith("parts") ? PARTITIONS : "")));
    }
    Command daemon = product.start();
    oracle.awaitMirrored(daemon, oracle.tables());

    all.forEach((name, sql) -> source.execute(sql.replace("$", "live_" + name)));
    oracle.awaitMirrored(daemon, all.keySet().stream().map(name -> "live_" + name).toList());
    daemon.kill();
    all.forEach((name, sql) -> source.execute(sql.replace("$", "stopped_" + name)));
    List<String> verify = new ArrayList<>(List.of("verify"));
    FOLLOWED.keySet().forEach(name -> verify.add(source.name() + ".stopped_" + name));
    product.command(verify.toArray(String[]::new)).assertExit(0);
    String output = daemon.output() + product.runOnce().output();

    oracle.assertMirrored(oracle.tables());
    Stream.concat(FOLLOWED.keySet().stream(), SLICED.keySet().stream())
        .forEach(
            name ->
                assertThat(output)
                    .doesNotContain(
                        "live_" + name + " is copied again",
                        "stopped_" + name + " is copied again"));
    COPIED
        .keySet()
        .forEach(name -> assertThat(output).contains("stopped_" + name + " is copied again"));
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL_8", "MARIADB"})
  void tablesThatKeepThePastOrHideColumnsDoSoThroughMigrations(Flavour flavour) {
    MysqlDatabase source = MysqlServer.shared(flavour).newDatabase();
    String in = source.name() + ".";
    Stream.of("history", "shifted", "soft", "secret", "unsure", "reused", "gone", "discarded")
        .forEach(name -> source.execute(TABLE.formatted(name, "")));
    source.execute(
        "create table names (k varchar(9) collate utf8mb4_general_ci primary key) engine MyISAM",
        "insert into names values ('ann'), ('bob')");
    Product product =
        harness
            .product()
            .set("source.url", source.url())
            .setForTable(in + "history", "mode", "history")
            .setForTable(in + "history", "columns", Map.of("*", "keep"))
            .setForTable(in + "shifted", "mode", "history")
            .setForTable(in + "reused", "columns", Map.of("v", "drop"))
            .setForTable(in + "soft", "mode", "soft-delete")
            .setForTable(in + "secret", "columns", Map.of("v", "drop"))
            .setForTable(in + "unsure", "columns", Map.of("v", "drop"));
    Oracle oracle = new Oracle(source, product);
    product.runOnce();

    source.execute(
        "delete from history where id = 1; create table ghost like history; alter table ghost add c int first",
        "insert into ghost (id, v, n) select * from history; rename table history to old, ghost to history",
        "drop table old; insert into history values (5, 4, 'd', 4)",
        "alter table history add index (n)",
        "alter table shifted drop primary key, add c int; insert into shifted values (4, 'd', 5, 6)",
        "alter table shifted drop n",
        "alter table reused add c int default (id + 1); alter table reused rename column v to old_v",
        "alter table reused add v varchar(10)",
        "update soft set v = 'last' where id = 1; delete from soft where id = 1",
        "alter table soft add c int default (id + 1); alter table soft rename column v to w",
        "alter table secret rename column v to w, add c int default (id + 1)",
        "alter table unsure rename column v to w, drop primary key",
        "delete from gone where id = 1; drop table gone",
        "update names set k = 'ANN' where k = 'ann'; replace into names values ('BOB')");
    Command run = product.command("run", "--once").assertExit(2);

    assertThat(oracle.mirrored("history").select("_op", "id", "c").values())
        .hasSize(6)
        .contains(
            Arrays.asList("delete", "1", null),
            List.of("insert", "4", "5"),
            Arrays.asList("gap", null, null));
    assertThat(oracle.mirrored("soft").where("id", "1").select("w", "_deleted").values())
        .containsExactly(List.of("last", "true"));
    assertThat(oracle.mirrored("secret").columns()).containsExactly("id", "n");
    assertThat(oracle.mirrored("unsure").columns()).containsExactly("id", "n");
    assertThat(oracle.mirrored("reused").columns()).containsExactly("id", "n");
    assertThat(oracle.mirrored("shifted").column("id")).doesNotContain("4");
    assertThat(run.output()).contains("shifted is suspended", "reused has a column held back: c ");
    assertThat(run.output()).contains("unsure has a column held back: w ", "gone is ended");
    assertThat(oracle.mirrored("gone").column("id")).containsExactlyInAnyOrder("2", "30");
    oracle.assertMirrored(List.of("names"));

    source.execute("alter table discarded discard tablespace", "insert into names values ('cy')");
    assertThat(product.command("run", "--once").assertExit(2).output())
        .contains("discarded is suspended");
    oracle.assertMirrored(List.of("names"));
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void renamedTablesKeepTheirMirrorsAndTheAuditRepairsUnloggedWrites(Flavour flavour) {
    harness.expectRepairs();
    MysqlDatabase source = MysqlServer.shared(flavour).newDatabase();
    String in = source.name() + ".";
    Stream.of("live", "stopped", "quiet")
        .forEach(name -> source.execute(TABLE.formatted(name, "")));
    source.execute(TABLE.formatted("kept", PARTITIONS));
    Product product =
        harness
            .product()
            .set("source.url", source.url())
            .set("audit.every", "3s")
            .setForTable(in + "live", "columns", Map.of("v", "drop"))
            .setForTable(in + "stopped", "mode", "history")
            .setForTable(in + "kept", "on-partition-drop", "keep");
    Oracle oracle = new Oracle(source, product);
    product.runOnce();
    source.execute(
        "update stopped set n = 5 where id = 1; rename table stopped to stopped2",
        "delete from stopped2 where id = 2");

    Command daemon = product.start();
    daemon.awaitOutput("Mirroring");
    source.execute(
        "alter table kept drop partition low",
        "rename table live to live2; insert into live2 values (4, 'd', 4)",
        "set sql_log_bin = 0; update quiet set n = 8 where id = 2; delete from kept where id = 30; set sql_log_bin = 1");
    oracle.awaitMirrored(daemon, List.of("quiet"));
    daemon.await("the repair", () -> oracle.mirrored("kept").column("id").size() == 2);
    daemon.terminate().assertExit(0);
    source.execute("delete from live2 where id = 1");
    String output = daemon.output() + product.runOnce().output();

    assertThat(output).doesNotContain("copied again", "copy published");
    assertThat(oracle.mirrored("kept").column("id")).containsExactlyInAnyOrder("1", "2");
    assertThat(oracle.mirrored("live2").columns()).containsExactly("id", "n");
    assertThat(oracle.mirrored("live2").column("id")).containsExactlyInAnyOrder("2", "4", "30");
    assertThat(oracle.mirrored("stopped2").column("_op"))
        .containsExactlyInAnyOrder("copy", "copy", "copy", "update", "delete");
    product.command("verify").assertExit(0);
  }
}
