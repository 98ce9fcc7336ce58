package io.icewake.plugin.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.OutageException;
import java.io.IOException;
import java.net.URL;
import org.apache.kafka.connect.data.Struct;
import org.junit.jupiter.api.Test;

class HostTest {
  private final Diagnosis diagnosis = new Diagnosis(text -> text.replace("s3cret", "***"));

  @Test
  void aPluginSharesTheConnectApiAndSeesNeitherIcewakeNorItsDebezium() throws Exception {
    try (PluginLoader loader = new PluginLoader(new URL[0])) {
      assertThat(loader.loadClass(Struct.class.getName())).isSameAs(Struct.class);
      assertThat(loader.getResource("META-INF/services/io.debezium.spi.snapshot.Snapshotter"))
          .isNull();
      for (String name : new String[] {"io.debezium.data.Envelope", Plugin.class.getName()}) {
        assertThatThrownBy(() -> loader.loadClass(name)).isInstanceOf(ClassNotFoundException.class);
      }
    }
  }

  @Test
  void theHistoryKeepsEachDefinitionOnceAndNoPassword() {
    History history = new History();
    history.add(
        "{\"ddl\": \"create table t (a int) connection='mysql://u:s3cret@h/d'\", \"ts_ms\": 1}");
    history.add("{\"ddl\": \"/* x */ ALTER USER u IDENTIFIED BY 's3cret'\"}");
    history.add("{\"ddl\": \"-- x\\n# y\\ncreate user u identified by 's3cret'\"}");
    History restored = History.of(history.stored().orElseThrow());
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

    assertThat(diagnosis.of(lost, false))
        .isInstanceOf(OutageException.class)
        .hasMessage("The connector failed: reset by ***.")
        .hasNoCause();
    assertThat(diagnosis.of(login, true)).isInstanceOf(ConnectorRefusal.class);
    assertThat(diagnosis.of(value, true))
        .isInstanceOf(ConnectorRefusal.class)
        .hasMessageContaining("s.t.c")
        .hasMessageNotContaining("4111");
    Exception change =
        new IllegalStateException(
            "Error while processing event at offset {}", new NumberFormatException("4111"));
    assertThat(diagnosis.of(change, true))
        .hasMessageContaining("NumberFormatException")
        .hasMessageNotContaining("4111");
    assertThat(diagnosis.of(new IllegalStateException(new OutOfMemoryError()), true))
        .isNotInstanceOf(OutageException.class)
        .hasMessageContaining("ICEWAKE_HEAP");
  }
}
