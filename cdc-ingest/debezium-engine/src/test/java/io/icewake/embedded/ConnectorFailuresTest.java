package io.icewake.embedded;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.failure.OutageException;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class ConnectorFailuresTest {
  private final ConnectorFailures failures =
      new ConnectorFailures(text -> text.replace("s3cret", "***"));

  @Test
  void aSqlServerThatCannotBeFoundIsAnOutage() {
    String unknownHost = "The TCP/IP connection to the host db, port 1433 has failed. Error: db";

    assertThat(failures.classifyValidation(List.of("database.hostname: " + unknownHost)))
        .isInstanceOf(OutageException.class);
  }

  @Test
  void aFailureIsAnOutageOnlyIfItMayPassAndCarriesNoSecretOrValue() {
    Exception lost = new IllegalStateException("stopped", new IOException("reset by s3cret"));
    Exception login = new IOException("Access denied for user");
    Exception value =
        new IllegalStateException(
            "Failed to properly convert data value for 's.t.c' of type numeric for row [4111]",
            new NumberFormatException("4111"));

    assertThat(failures.classify(lost, false))
        .isInstanceOf(OutageException.class)
        .hasMessage("The connector failed: reset by ***.")
        .hasNoCause();
    assertThat(failures.classify(login, true)).isInstanceOf(ConnectorSetupException.class);
    assertThat(failures.classify(value, true))
        .isInstanceOf(ConnectorSetupException.class)
        .hasMessageContaining("s.t.c")
        .hasMessageNotContaining("4111");
    Exception change =
        new IllegalStateException(
            "Error while processing event at offset {}", new NumberFormatException("4111"));
    assertThat(failures.classify(change, true))
        .hasMessageContaining("NumberFormatException")
        .hasMessageNotContaining("4111");
    assertThat(failures.classify(new IllegalStateException(new OutOfMemoryError()), true))
        .isNotInstanceOf(OutageException.class)
        .hasMessageContaining("ICEWAKE_HEAP");
  }
}
