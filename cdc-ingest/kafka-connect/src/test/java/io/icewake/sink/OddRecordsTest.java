package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.connect.EnvelopeDecoder;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OddRecordsTest extends SinkFixture {
  @Test
  void aFaultInTheSettingsDoesNotAskForANewTopic() {
    cluster.properties.put("tables", "public.items: {columns: {id: drop}}");
    source.insert(1);
    cluster.start(0, 1);

    assertThatThrownBy(cluster::runAll)
        .hasMessageContaining("keep or hash")
        .hasMessageNotContaining("delete the topic");
  }

  @Test
  void aKeyThatIcebergCannotHoldCanGoToTheDeadLetterQueue() {
    Schema digit = Decimal.builder(0).parameter("connect.decimal.precision", "1").build();
    Schema keys = SchemaBuilder.struct().field("id", digit).build();
    source.setColumn("id", digit);
    for (BigDecimal id : List.of(BigDecimal.TEN, BigDecimal.ONE)) {
      topic.send(0, new Struct(keys).put("id", id), source.value("c", Map.of("id", id)), null);
    }
    CompletableFuture<Long> queued = new CompletableFuture<>();
    cluster.reporter =
        (record, cause) -> {
          queued.complete(record.kafkaOffset());
          return CompletableFuture.completedFuture(null);
        };

    cluster.run(cluster.start(0, 1));

    assertThat(queued).isCompletedWithValue(0L);
    assertThat(cluster.records())
        .extracting(row -> row.getField("id"))
        .containsExactly(BigDecimal.ONE);
  }

  @Test
  void aKeyChangeCarriesAShortValueThatAWideRowPushedOut() {
    int from = keyIn(0, 0);
    int to = keyIn(1, 0);
    String text = "y".repeat(40);
    Map<String, Object> row = new HashMap<>(Map.of("id", from, "body", text));
    for (int column = 0; column < 60; column++) {
      source.setColumn("c" + column, Schema.OPTIONAL_STRING_SCHEMA);
      row.put("c" + column, text);
    }
    topic.send(0, FakeSource.key(from), source.value("c", row), null);
    topic.send(0, FakeSource.key(from), source.value("d", null), "__debezium.newkey");
    row.putAll(Map.of("id", to, "body", EnvelopeDecoder.DEFAULT_PLACEHOLDER));
    topic.send(1, FakeSource.key(to), source.value("c", row), "__debezium.oldkey");

    cluster.run(cluster.start(0, 1));

    assertThat(bodyOf(to)).isEqualTo(text);
  }

  @Test
  void aHistoryTellsARowThatReturnsWithinOneBinaryLogEventFromARepeatedOne() {
    cluster.properties.put("tables", "public.items: {mode: history}");
    for (int row : new int[] {0, 1, 2, 1, 2}) {
      topic.send(0, FakeSource.key(keyIn(0, 0)), rowOfOneEvent(row, row % 2), null);
    }

    cluster.run(cluster.start(0, 1));

    assertThat(cluster.records())
        .extracting(row -> row.getField("n"))
        .containsExactlyInAnyOrder(0, 1, 0);
  }

  private Struct rowOfOneEvent(int row, int n) {
    Struct after = source.value("u", Map.of("id", keyIn(0, 0), "n", n)).getStruct("after");
    Schema origin =
        SchemaBuilder.struct()
            .field("db", Schema.STRING_SCHEMA)
            .field("table", Schema.STRING_SCHEMA)
            .field("file", Schema.STRING_SCHEMA)
            .field("pos", Schema.INT64_SCHEMA)
            .field("row", Schema.INT32_SCHEMA)
            .build();
    Struct place =
        new Struct(origin)
            .put("db", "public")
            .put("table", "items")
            .put("file", "binlog.000001")
            .put("pos", 400L)
            .put("row", row);
    Schema envelope =
        SchemaBuilder.struct()
            .field("after", after.schema())
            .field("source", origin)
            .field("op", Schema.STRING_SCHEMA)
            .build();
    return new Struct(envelope).put("after", after).put("source", place).put("op", "u");
  }

  @ParameterizedTest(name = "{0} with {1}")
  @CsvSource({
    ", score, a floating-point 0",
    "org.apache.kafka.connect.json.JsonConverter, score, a floating-point 0",
    "Json, scores, a floating-point 0",
    ", state, its default",
    "JsonConverter, state, its default"
  })
  void aValueThatConnectsConverterMayHaveMadeUpWaitsForTheExactOne(
      String converter, String column, String words) {
    source.setColumn("score", Schema.OPTIONAL_FLOAT64_SCHEMA);
    source.setColumn("scores", SchemaBuilder.array(Schema.FLOAT32_SCHEMA).optional().build());
    source.setColumn("state", SchemaBuilder.string().optional().defaultValue("new").build());
    if (converter != null) {
      cluster.properties.put("value.converter", converter);
    }
    Map<String, Object> row =
        new HashMap<>(Map.of("id", keyIn(0, 0), "score", 1.5, "state", "old"));
    topic.send(0, FakeSource.key(keyIn(0, 0)), source.value("r", row), null);
    cluster.run(cluster.start(0, 1));

    row.put(column, Map.of("score", 0.0, "scores", List.of(1f, 0f), "state", "new").get(column));
    row.put("id", keyIn(1, 0));
    topic.send(1, FakeSource.key(keyIn(1, 0)), source.value("r", row), null);
    assertStops(
        column + " of public.items has " + words,
        "value.converter=" + ExactJsonConverter.class.getName());
    assertThat(cluster.records()).hasSize(1);

    restartWith("value.converter", ExactJsonConverter.class.getName());
    assertThat(cluster.records()).hasSize(2);
  }

  @ParameterizedTest(name = "row 0 exists {0}, and is the one that was deleted {1}")
  @CsvSource({"true, true", "true, false", "false, false"})
  void aDeleteWhoseKeyDebeziumMadeUpStopsTheTable(boolean hasZero, boolean isZero) {
    source.setColumn("n", Schema.INT32_SCHEMA);
    source.insert(hasZero ? 0 : 1);
    source.insert(7);
    cluster.run(cluster.start(0, 1));
    Struct delete = source.value("d", null);
    Object indexed = source.rows.get(isZero ? 0 : 7).get("n");
    delete.put(
        "before",
        new Struct(delete.schema().field("before").schema()).put("id", 0).put("n", indexed));
    topic.send(topic.partitionOf(FakeSource.key(0)), FakeSource.key(0), delete, null);

    if (isZero) {
      cluster.runAll();
      source.rows.remove(0);
    } else {
      assertStops("Debezium made up its id", "REPLICA IDENTITY FULL");
    }
    cluster.assertMirrored();
  }

  @Test
  void aFirstSnapshotThatIsTakenAgainStopsTheTableUnlessNoRowIsGone() {
    source.preload(1, 2, 3, 4, 5, 6);
    source.snapshot();
    cluster.run(cluster.start(0, 1));
    source.preload(7);
    source.snapshot();

    String status = failure();
    assertThat(status).contains("first snapshot of public.items twice", "To build the table anew");
    assertThat(cluster.records()).hasSize(6);

    follow(status, "source.resent");
    cluster.assertMirrored();
  }
}
