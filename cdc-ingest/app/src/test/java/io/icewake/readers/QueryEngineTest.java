package io.icewake.readers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.config.TargetSettings;
import io.icewake.failure.SetupException;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QueryEngineTest {
  private static final String S3 =
      "s3.access-key-id: hunter2, s3.secret-access-key: hunter2, s3.endpoint: 'http://store:9000', s3.path-style-access: true";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "type: rest, uri: 'https://me:hunter2@lake/api?key=hunter2', credential: 'id:hunter2', header.X-Own: hunter2",
        "type: jdbc, uri: 'jdbc:postgresql://lake/c?user=me&password=hunter2&sslpassword=hunter2'",
        "type: jdbc, uri: 'jdbc:sqlserver://lake;password=hunter2'",
        "type: hive, uri: 'thrift://lake:9083', anything: hunter2",
        "type: glue, client.credentials-provider.x: hunter2",
        "catalog-impl: com.example.Own, pin: hunter2"
      })
  void noSecretIsPrinted(String catalog) {
    for (QueryEngine engine : QueryEngine.values()) {
      assertThat(
              text(engine, "s3://lake/w, catalog: {" + catalog + ", " + S3 + "}", "token: hunter2"))
          .contains("store:9000", "environment")
          .doesNotContain("hunter2");
    }
  }

  @Test
  void readersAreSentToTheUsersOwnCatalog() {
    String target =
        "s3://lake/w, catalog: {type: rest, uri: 'https://lake/api', warehouse: sales, token: hunter2, "
            + S3
            + "}";

    assertThat(text(QueryEngine.SPARK, target, "listen: off"))
        .contains(
            "icewake.uri=https://lake/api",
            "icewake.warehouse=sales",
            "icewake.token=env:ICEWAKE_TOKEN",
            "iceberg-aws-bundle");
    assertThat(text(QueryEngine.TRINO, target, "listen: off"))
        .contains(
            "rest-catalog.uri=https://lake/api",
            "s3.aws-secret-key=${ENV:ICEWAKE_S3_SECRET_ACCESS_KEY}")
        .doesNotContain("READ_ONLY");
    assertThat(text(QueryEngine.PYICEBERG, target, "listen: off"))
        .contains("uri: https://lake/api", "PYICEBERG_CATALOG__ICEWAKE__S3__SECRET_ACCESS_KEY");
  }

  @Test
  void aCatalogThatAReaderLacksIsReadThroughIcewake() {
    assertThat(text(QueryEngine.SPARK, "/w, catalog: {type: hadoop}", "")).contains("type=hadoop");
    assertThat(text(QueryEngine.TRINO, "/w, catalog: {type: hadoop}", "listen: '[::1]:9'"))
        .contains("rest-catalog.uri=http://[::1]:9");
  }

  @Test
  void anUnknownPortIsRefusedWithTheFix() {
    assertThatThrownBy(() -> text(QueryEngine.TRINO, "/w", "listen: off"))
        .isInstanceOf(SetupException.class)
        .hasMessageContaining("--url");
    assertThatThrownBy(() -> text(QueryEngine.TRINO, "/w", "listen: 0"))
        .isInstanceOf(SetupException.class);
    assertThat(QueryEngine.TRINO.lines(settings("/w", "listen: 0"), Optional.of("https://lake/a/")))
        .contains("iceberg.rest-catalog.uri=https://lake/a");
    assertThatThrownBy(
            () ->
                QueryEngine.TRINO.lines(settings("/w", ""), Optional.of("http://me:hunter2@lake")))
        .isInstanceOf(SetupException.class)
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void aValueStaysOneValue() throws IOException {
    Properties read = new Properties();
    read.load(
        new StringReader(
            text(
                QueryEngine.SPARK,
                "/w, catalog: {type: rest, uri: 'http://lake', warehouse: \"\u00e9\\\\a\\nb=c\"}",
                "")));

    assertThat(read)
        .containsEntry("spark.sql.catalog.icewake.warehouse", "\u00e9\\a\nb=c")
        .doesNotContainKey("b");
  }

  @Test
  void aCredentialThatAnErrorQuotesIsMasked() {
    TargetSettings target =
        settings(
                "/w, catalog: {type: rest, uri: 'http://lake', credential: 'id:hunter2', token-refresh-enabled: true}",
                "")
            .target();

    assertThat(CatalogSecrets.mask("http://lake: hunter2 is not true", target))
        .isEqualTo("http://lake: *** is not true");
  }

  private static String text(QueryEngine engine, String target, String http) {
    return String.join("\n", engine.lines(settings(target, http), Optional.empty()));
  }

  private static Settings settings(String target, String http) {
    return SettingsFile.parse(
        "source: {url: 'postgresql://db/shop'}\ntarget: {warehouse: %s}\nhttp: {%s}"
            .formatted(target, http),
        Path.of("/"),
        Map.of(),
        1L << 32);
  }
}
