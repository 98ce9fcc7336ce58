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
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A connector that cannot read its log without its schema history. */
class MysqlPluginIT {
  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void theSchemaHistoryInTheStateTableReadsRowsOfEveryAge() {
    MysqlDatabase source = MysqlServer.shared(MysqlServer.Flavour.MYSQL_8).newDatabase();
    source.execute(
        "create table t (id bigint unsigned primary key, a varchar(20))",
        "create table swapped (id int primary key)",
        "insert into t values (18446744073709551615, 'copied')",
        "insert into swapped values (1)");
    source.urlOfReader();
    source.execute("grant reload on *.* to " + source.name() + "@'127.0.0.1'");
    String table = source.name() + ".t";
    String swapped = source.name() + ".swapped";
    Product product =
        Plugins.use(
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
                    "database.include.list", source.name()))
            .setForTable(table, "mode", "history");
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
}
