package io.icewake.failure;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SecretsInFailuresTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "jdbc:postgresql://db:5432/catalog?user=a&password=s3cret",
        "jdbc:postgresql://db:5432/catalog?user=a&password=p@s3cret",
        "jdbc:sqlserver://db:5432;password=s3cret",
        "jdbc:mysql://a:p@s3cret@db:5432/catalog",
        "https://db:5432/v1?token=s3cret"
      })
  void anAddressThatALibraryQuotesLosesItsSecrets(String address) {
    Exception failure =
        new IllegalStateException(
            "Failed to connect: " + address, new SQLException("No driver for " + address));

    assertThat(Failures.describe(failure))
        .contains("db:5432", "No driver")
        .doesNotContain("s3cret");
  }
}
