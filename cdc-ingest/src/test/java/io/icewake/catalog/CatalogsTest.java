package io.icewake.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.config.TargetSettings;
import io.icewake.failure.SetupException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.catalog.Catalog;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class CatalogsTest {
  @ParameterizedTest
  @CsvSource({
    "gs://lake, type, rest, org.apache.iceberg.gcp.gcs.GCSFileIO",
    "abfss://lake@account/shop, type, rest, org.apache.iceberg.azure.adlsv2.ADLSFileIO",
    "s3://lake, type, nessie, org.apache.iceberg.nessie.NessieCatalog",
    "s3://lake, catalog-impl, org.example.Lake, org.example.Lake",
    "s3://lake, uri, jdbc:absent://db/lake?password=hush, JDBC driver that takes this absent"
  })
  void whatIsNotInThePackageIsNamedWithThePlaceForItsJar(
      String warehouse, String key, String value, String missing) {
    assertThatThrownBy(
            () -> Catalogs.open(new TargetSettings(warehouse, Map.of(key, value), "x", 2)))
        .isInstanceOf(SetupException.class)
        .hasMessageContainingAll(missing, "is missing", "put its jar")
        .hasMessageNotContaining("hush");
  }

  @Test
  void theGlueClientIsCompleteEnoughToAskForATable() throws IOException {
    List<String> asked = new CopyOnWriteArrayList<>();
    HttpServer glue =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    glue.createContext(
        "/",
        exchange -> {
          asked.add(exchange.getRequestHeaders().getFirst("X-Amz-Target"));
          byte[] reply =
              "{\"__type\":\"EntityNotFoundException\"}".getBytes(StandardCharsets.UTF_8);
          exchange.sendResponseHeaders(400, reply.length);
          exchange.getResponseBody().write(reply);
          exchange.close();
        });
    glue.start();
    try {
      Map<String, String> properties =
          Map.of(
              "type", "glue",
              "glue.endpoint", "http://127.0.0.1:" + glue.getAddress().getPort(),
              "client.region", "us-east-1",
              "client.credentials-provider",
                  "software.amazon.awssdk.auth.credentials.AnonymousCredentialsProvider");
      Catalog catalog = Catalogs.open(new TargetSettings("s3://lake", properties, "x", 2));

      assertThat(OwnTables.find(catalog, OwnTables.state("shop"))).isEmpty();
      assertThat(asked).containsExactly("AWSGlue.GetTable");
      Catalogs.close(catalog);
    } finally {
      glue.stop(0);
    }
  }

  @ParameterizedTest
  @MethodSource("examples")
  void eachExampleIsValidAndIsNamedAfterItsCatalog(Path example) throws IOException {
    Map<String, String> environment = new HashMap<>();
    Pattern.compile("\\$\\{(\\w+)}")
        .matcher(Files.readString(example))
        .results()
        .forEach(variable -> environment.put(variable.group(1), "a-value-that-is-long-enough"));

    Settings settings = SettingsFile.read(example, environment, 1L << 30);

    assertThat(example)
        .hasFileName(settings.target().catalog().getOrDefault("type", "local") + ".yaml");
  }

  static List<Path> examples() throws IOException {
    try (Stream<Path> files = Files.list(Path.of("src/main/examples"))) {
      return files.filter(file -> file.toString().endsWith(".yaml")).sorted().toList();
    }
  }
}
