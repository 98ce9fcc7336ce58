package io.icewake.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.embedded.ConnectorOffset;
import io.icewake.text.Json;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ConnectorPositionTest {
  private static final String STORED =
      """
      {"stream":{"connector":"c","began":1,"filters":2},"changes":3,"trail":4,\
      "offset":{"partition":{"server":"s"},"values":{"lsn":5}}}\
      """;

  @Test
  void theStoredFormIsFixedAndLacksTheWatermark() {
    ConnectorPosition.StreamId stream = new ConnectorPosition.StreamId("c", 1, 2);
    ConnectorOffset offset = new ConnectorOffset(Map.of("server", "s"), Map.of("lsn", 5));

    assertThat(new ConnectorPosition(stream, 3, 4, offset, 99).text()).isEqualTo(STORED);
    assertThat(Json.read(STORED, ConnectorPosition.class, "it"))
        .isEqualTo(new ConnectorPosition(stream, 3, 4, offset, 0));
  }
}
