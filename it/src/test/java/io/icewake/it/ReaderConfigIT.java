package io.icewake.it;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Comparison;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.QueryEngine;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import io.icewake.testing.Tools;
import java.io.IOException;
import java.io.StringReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Each reader is given what {@code reader-config} prints, and nothing else. */
class ReaderConfigIT {
  private static final String READ =
      """
      import json
      from pyiceberg.catalog import load_catalog
      rows = load_catalog("icewake").load_table("public.items").scan().to_arrow()
      print(json.dumps({"columns": rows.column_names, "values": [list(map(str, row.values())) for row in rows.to_pylist()]}))
      """;
  private static final String DROP =
      "from pyiceberg.catalog import load_catalog; load_catalog('icewake').drop_table('public.items')";
  private static final String CHANGE =
      "update items set name = name || 'é' where id % 3 = 0; delete from items where id = (select min(id) from items)";

  @RegisterExtension final TestHarness harness = new TestHarness();
  private Database source;
  private Product product;

  @BeforeEach
  void createTable() throws IOException {
    source = harness.database();
    source.execute(
        "create table items (id int primary key, name text)",
        "insert into items select g, 'item ' || g from generate_series(1, 50) g");
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      product = harness.product(source).set("http.listen", free.getLocalPort());
    }
  }

  @Test
  void allThreeFollowTheEmbeddedCatalogAndCannotWriteToIt() throws IOException {
    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.items");
    QueryEngine.Session spark = QueryEngine.spark().on(properties("spark"));
    QueryEngine.Session trino = QueryEngine.trino().on(properties("trino"));
    assertThat(spark.sql("show tables in icewake.public").column("tableName"))
        .containsExactly("items");
    assertThat(trino.sql("show tables").column("Table")).containsExactly("items");
    assertThat(spark.sql("select count(*) from icewake.public.items").value()).isEqualTo("50");

    assertThatThrownBy(() -> spark.sql("insert into icewake.public.items values (0, 'x')"))
        .hasMessageContaining("read-only");
    assertThatThrownBy(() -> spark.sql("drop table icewake.public.items purge"))
        .hasMessageContaining("read-only");
    assertThatThrownBy(() -> trino.sql("delete from items")).hasMessageContaining("Access Denied");
    assertThat(python(DROP, Map.of()).assertExit(1).err()).contains("read-only");

    source.execute(CHANGE);
    product.awaitMirrored(daemon, "public.items");
    assertAllRead(Map.of());
  }

  @Test
  void serveNeedsNoSourceAndItsTokenIsNotPrinted() throws IOException {
    assertThat(product.command("serve").assertExit(2).err()).contains("icewake run --once");
    product.set("http.token", QueryEngine.SECRET).set("target.format-version", 3).runOnce();
    source.execute(CHANGE);
    product.runOnce();

    Command serve =
        product
            .set("name", source.name())
            .set("source.url", source.url("nobody", "wrong"))
            .command("serve");
    serve.awaitOutput("catalog at");

    assertAllRead(Map.of("PYICEBERG_CATALOG__ICEWAKE__TOKEN", QueryEngine.SECRET));
    assertThat(python(READ, Map.of()).assertExit(1).err()).contains("http.token");
    serve.terminate().assertExit(0);
  }

  @Test
  void allThreeAreSentToTheUsersOwnCatalog() throws IOException {
    Database catalog = harness.database();
    String role = catalog.name();
    catalog.execute(
        "create role %s login password '%s'".formatted(role, QueryEngine.SECRET),
        "grant create on schema public to " + role);
    String uri =
        "jdbc:postgresql://127.0.0.1:%d/%s".formatted(catalog.server().port(), catalog.name());
    product
        .set(
            "target.catalog",
            Map.of(
                "type", "jdbc", "uri", uri, "jdbc.user", role, "jdbc.password", QueryEngine.SECRET))
        .runOnce();

    assertAllRead(Map.of("PGPASSWORD", QueryEngine.SECRET));
  }

  private void assertAllRead(Map<String, String> pythonSecrets) throws IOException {
    List<Rows> all =
        List.of(
            QueryEngine.spark().on(properties("spark")).sql("table icewake.public.items"),
            QueryEngine.trino().on(properties("trino")).sql("table public.items"),
            new ObjectMapper()
                .readValue(python(READ, pythonSecrets).assertExit(0).out(), Rows.class));
    all.forEach(rows -> Comparison.assertSameRows(source, "public.items", rows));
  }

  private Command python(String script, Map<String, String> secrets) throws IOException {
    Path python = Tools.folder("pyiceberg").resolve("bin/python");
    if (!Files.isExecutable(python)) {
      throw Tools.missing("PyIceberg");
    }
    Path folder = harness.folder("python");
    String settings = printed("pyiceberg");
    assertThat(secrets.keySet()).allMatch(settings::contains);
    Files.writeString(folder.resolve(".pyiceberg.yaml"), settings);
    ProcessBuilder builder =
        new ProcessBuilder(python.toString(), "-c", script).directory(folder.toFile());
    builder.environment().put("HOME", folder.toString());
    builder.environment().put("AWS_EC2_METADATA_DISABLED", "true");
    builder.environment().putAll(secrets);
    return harness.start(builder);
  }

  private Map<String, String> properties(String engine) throws IOException {
    Properties file = new Properties();
    file.load(new StringReader(printed(engine)));
    return file.stringPropertyNames().stream().collect(toMap(name -> name, file::getProperty));
  }

  private String printed(String engine) {
    Command command = product.command("reader-config", engine).assertExit(0);
    assertThat(command.output()).doesNotContain(QueryEngine.SECRET);
    return command.out();
  }
}
