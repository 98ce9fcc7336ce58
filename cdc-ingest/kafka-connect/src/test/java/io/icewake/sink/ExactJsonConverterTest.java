package io.icewake.sink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Arrays;
import java.util.Map;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.json.JsonConverter;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExactJsonConverterTest {
  private static final Schema ROW =
      SchemaBuilder.struct()
          .field("wide", Schema.FLOAT64_SCHEMA)
          .field("single", Schema.FLOAT32_SCHEMA)
          .field("many", SchemaBuilder.array(Schema.OPTIONAL_FLOAT64_SCHEMA).build())
          .field("text", Schema.STRING_SCHEMA)
          .field("absent", SchemaBuilder.float64().optional().defaultValue(7.0).build())
          .optional()
          .build();
  private static final Schema ENVELOPE =
      SchemaBuilder.struct().field("before", ROW).field("after", ROW).build();

  private final JsonConverter source = new JsonConverter();
  private final ExactJsonConverter sink = new ExactJsonConverter();

  @BeforeEach
  void configure() {
    source.configure(Map.of("replace.null.with.default", "false"), false);
    sink.configure(Map.of(), false);
  }

  @ParameterizedTest
  @ValueSource(
      doubles = {Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, -0.0, 0, -0.05})
  void readsWhatConnectsOwnConverterWrote(double number) {
    Struct row =
        new Struct(ROW)
            .put("wide", number)
            .put("single", (float) number)
            .put("many", Arrays.asList(0.0, null, number))
            .put("text", "Infinity of");
    Struct envelope = new Struct(ENVELOPE).put("after", row);

    SchemaAndValue read = sink.toConnectData("t", source.fromConnectData("t", ENVELOPE, envelope));

    assertThat(read.value()).isEqualTo(envelope);
    assertThat(((Struct) read.value()).getStruct("after").getWithoutDefault("absent")).isNull();
  }

  @Test
  void aTombstoneStaysOne() {
    assertThat(sink.toConnectData("t", null)).isEqualTo(SchemaAndValue.NULL);
  }

  @Test
  void textThatIsNoNumberIsRefusedWithoutBeingQuoted() {
    String json = "{\"schema\": {\"type\": \"double\"}, \"payload\": \"secret Infinity\"}";

    assertThatThrownBy(() -> sink.toConnectData("t", json.getBytes(UTF_8)))
        .isInstanceOf(DataException.class)
        .hasMessageNotContaining("secret")
        .hasNoCause();
  }
}
