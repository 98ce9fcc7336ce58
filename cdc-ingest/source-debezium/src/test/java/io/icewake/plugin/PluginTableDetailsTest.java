package io.icewake.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.text.Json;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class PluginTableDetailsTest {
  private static final String STORED =
      """
      {"fields":[{"id":5,"name":"id","type":["decimal(9, 2)"],"filled":true},\
      {"id":6,"name":"tags","type":["list","string"],"filled":false},\
      {"id":7,"name":"sums","type":["map","string","long"],"filled":false}],\
      "key":[0],"identity":"u"}\
      """;

  @Test
  void theStoredFormIsFixed() {
    Types.StringType text = Types.StringType.get();
    List<Column> columns =
        List.of(
            new Column(5, "id", Types.DecimalType.of(9, 2)),
            new Column(6, "tags", Types.ListType.ofOptional(1, text)),
            new Column(7, "sums", Types.MapType.ofOptional(1, 2, text, Types.LongType.get())));
    ConnectorSchema schema = new ConnectorSchema(new TableShape(columns, List.of(0)), Set.of("id"));
    PluginTableDetails read = Json.read(STORED, PluginTableDetails.class, "it");

    assertThat(PluginTableDetails.of(schema, "u").toJson()).isEqualTo(STORED);
    assertThat(read).isEqualTo(PluginTableDetails.of(schema, "u"));
    assertThat(read.schema()).isEqualTo(schema);
  }
}
