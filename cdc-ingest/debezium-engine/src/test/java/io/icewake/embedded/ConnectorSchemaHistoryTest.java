package io.icewake.embedded;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ConnectorSchemaHistoryTest {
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
}
