package io.icewake.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.config.TargetSettings;
import io.icewake.failure.SetupException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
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
  void theGlueClientIsCompleteEnoughToAskForATable() throws Exception {
    try (ServerSocket glue = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      FutureTask<List<String>> asked = new FutureTask<>(() -> answerNotFound(glue));
      new Thread(asked).start();
      Map<String, String> properties =
          Map.of(
              "type", "glue",
              "glue.endpoint", "http://127.0.0.1:" + glue.getLocalPort(),
              "client.region", "us-east-1",
              "client.credentials-provider",
                  "software.amazon.awssdk.auth.credentials.AnonymousCredentialsProvider");
      Catalog catalog = Catalogs.open(new TargetSettings("s3://lake", properties, "x", 2));

      assertThat(InternalTables.find(catalog, InternalTables.state("shop"))).isEmpty();
      assertThat(asked.get()).contains("X-Amz-Target: AWSGlue.GetTable");
      Catalogs.close(catalog);
    }
  }

  /** Not the JDK's server, whose first use in a JVM fixes the limits that ServerTest checks. */
  private static List<String> answerNotFound(ServerSocket listener) throws IOException {
    try (Socket client = listener.accept()) {
      BufferedReader request =
          new BufferedReader(
              new InputStreamReader(client.getInputStream(), StandardCharsets.UTF_8));
      List<String> head = request.lines().takeWhile(line -> !line.isEmpty()).toList();
      // Closing with the request's body unread would reset the connection.
      for (String line : head) {
        if (line.startsWith("Content-Length: ")) {
          request.skip(Long.parseLong(line.substring("Content-Length: ".length())));
        }
      }
      String body = "{\"__type\":\"EntityNotFoundException\"}";
      String reply = "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: ";
      client
          .getOutputStream()
          .write((reply + body.length() + "\r\n\r\n" + body).getBytes(StandardCharsets.UTF_8));
      return head;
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
    try (Stream<Path> files = Files.list(Path.of("../src/main/examples"))) {
      return files.filter(file -> file.toString().endsWith(".yaml")).sorted().toList();
    }
  }
}
