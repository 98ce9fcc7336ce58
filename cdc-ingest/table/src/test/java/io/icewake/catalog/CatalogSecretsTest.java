package io.icewake.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.TargetSettings;
import java.sql.SQLException;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CatalogSecretsTest {
  @Test
  void aPasswordWithASpaceGoesWholeFromAnAddress() {
    String uri = "jdbc:postgresql://db/lake?password=open sesame";

    assertThat(describe("No answer from " + uri + " today", Map.of("uri", uri)))
        .isEqualTo("No answer from jdbc:postgresql://db/lake today");
  }

  @Test
  void aSecretThatHoldsAnotherGoesWhole() {
    Map<String, String> catalog =
        Map.of("token", "abc", "jdbc.password", "abcdef", "s3.secret-access-key", "abcdefghi");

    assertThat(describe("abcdefghi, abcdef, abc", catalog)).isEqualTo("***, ***, ***");
  }

  private static String describe(String message, Map<String, String> catalog) {
    return CatalogSecrets.describe(
        new SQLException(message), new TargetSettings("file:/lake", catalog, "{schema}", 2));
  }
}
