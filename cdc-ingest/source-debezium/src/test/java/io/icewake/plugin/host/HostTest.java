package io.icewake.plugin.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.OutageException;
import java.io.IOException;
import java.net.URL;
import org.apache.kafka.connect.data.Struct;
import org.junit.jupiter.api.Test;

class HostTest {
  private final ConnectorFailures failures =
      new ConnectorFailures(text -> text.replace("s3cret", "***"));

  @Test
  void aPluginSharesTheConnectApiAndSeesNeitherIcewakeNorItsDebezium() throws Exception {
    try (PluginClassLoader loader = new PluginClassLoader(new URL[0])) {
      assertThat(loader.loadClass(Struct.class.getName())).isSameAs(Struct.class);
      assertThat(loader.getResource("META-INF/services/io.debezium.spi.snapshot.Snapshotter"))
          .isNull();
      for (String name :
          new String[] {"io.debezium.data.Envelope", ConnectorPlugin.class.getName()}) {
        assertThatThrownBy(() -> loader.loadClass(name)).isInstanceOf(ClassNotFoundException.class);
      }
    }
  }

  @Test
  void theHistoryKeepsEachDefinitionOnceAndNoPassword() {
    ConnectorSchemaHistory history = new ConnectorSchemaHistory();
    history.add(
        "{\"ddl\": \"create table t (a int) connection='mysql://u:s3cret@h/d'\", \"ts_ms\": 1}");
    history.add("{\"ddl\": \"/* x */ ALTER USER u IDENTIFIED BY 's3cret'\"}");
    history.add("{\"ddl\": \"-- x\\n# y\\ncreate user u identified by 's3cret'\"}");
    ConnectorSchemaHistory restored = ConnectorSchemaHistory.of(history.stored().orElseThrow());
    restored.add(
        "{\"ddl\": \"create table t (a int) connection='mysql://u:s3cret@h/d'\", \"ts_ms\": 2}");

    assertThat(restored.entries()).singleElement().asString().contains("mysql://u@h/d");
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
