package io.icewake.it.mysql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Product;
import io.icewake.it.harness.QueryEngine;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TypesIT {
  private static final long SEED = Long.getLong("seed", 1);

  @RegisterExtension final TestHarness harness = new TestHarness();

  /** The server, the JVM and UTC are three different time zones. */
  @ParameterizedTest
  @EnumSource
  void everyValueIsTheSameByCopyAndByLog(Flavour flavour) {
    System.out.println("Seed " + SEED);
    MysqlDatabase source = MysqlServer.shared(flavour).newDatabase();
    List<Map.Entry<String, List<String>>> types =
        List.copyOf(new Samples(flavour, SEED).byType().entrySet());
    String columns =
        IntStream.range(0, types.size())
            .mapToObj(i -> "c" + i + " " + types.get(i).getKey())
            .collect(joining(", "));
    source.execute(
        "create table t (id int primary key, " + columns + ")",
        "create table bag (id int, " + columns + ")");
    insert(source, types, 0);
    Product product =
        harness.product().set("source.url", source.url()).environment("TZ", "America/St_Johns");
    Oracle oracle = new Oracle(source, product);
    product.runOnce();
    assertRows(oracle, source);

    insert(source, types, 100);
    // With no key, a row that came by the copy is found only if the log gives just the same values.
    source.execute("delete from bag where id < 100");
    assertThat(product.runOnce().output()).doesNotContain("copied again");

    assertRows(oracle, source);
    Rows rejected =
        product.mirror().tables().stream()
            .filter(table -> table.location().contains("rejected_values"))
            .map(WarehouseReader::rows)
            .findAny()
            .orElseThrow();
    assertThat(rejected.values().stream().flatMap(List::stream))
        .filteredOn(value -> value != null && value.matches("2024-00-10|2023-02-30"))
        .isNotEmpty();
    product.command("verify").assertExit(0);
    String all = "select * from " + source.name() + ".t";
    for (QueryEngine.Session engine : List.of(product.trino(), product.spark())) {
      assertThat(oracle.difference("t", engine.sql(all))).isEmpty();
    }
  }

  private static void assertRows(Oracle oracle, MysqlDatabase source) {
    assertThat(source.value("select count(*) from t")).isNotEqualTo("0");
    oracle.assertMirrored(List.of("t", "bag"));
  }

  private static void insert(
      MysqlDatabase source, List<Map.Entry<String, List<String>>> types, int firstId) {
    int rows = types.stream().mapToInt(type -> type.getValue().size()).max().orElseThrow();
    String values =
        IntStream.range(0, rows)
            .mapToObj(
                row ->
                    types.stream()
                        .map(type -> type.getValue().get(row % type.getValue().size()))
                        .collect(joining(", ", "(" + (firstId + row) + ", ", ")")))
            .collect(joining(", "));
    source.execute(
        "set sql_mode = 'ALLOW_INVALID_DATES'",
        "insert into t values " + values,
        "insert into bag select * from t where id >= " + firstId);
  }
}
