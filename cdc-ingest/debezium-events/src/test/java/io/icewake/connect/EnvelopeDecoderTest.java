package io.icewake.connect;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.source.TableName;
import io.icewake.writer.RowChange;
import io.icewake.writer.Unchanged;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.junit.jupiter.api.Test;

class EnvelopeDecoderTest {
  private static final String MARK = EnvelopeDecoder.DEFAULT_PLACEHOLDER;
  private static final Schema KEY = SchemaBuilder.struct().field("id", Schema.INT32_SCHEMA).build();
  private static final Schema ROW =
      row(SchemaBuilder.string().optional().defaultValue("x").build());
  private static final Schema SOURCE =
      SchemaBuilder.struct()
          .field("db", Schema.STRING_SCHEMA)
          .field("table", Schema.STRING_SCHEMA)
          .field("ts_ms", Schema.INT64_SCHEMA)
          .build();

  @Test
  void nullStaysNullWhateverTheDefault() {
    ChangeEnvelope envelope = open(record("c", key(1), null, row(ROW, 1, null)));

    assertThat(((RowChange.Insert) decode(envelope)).row()).containsExactly(1, null);
    assertThat(envelope.table()).isEqualTo(new TableName("shop", "t"));
    assertThat(envelope.timeMicros()).isEqualTo(7000);
  }

  @Test
  void aDeleteTakesNoMadeUpValueFromTheOldRow() {
    RowChange change = decode(open(record("d", key(1), row(ROW, 1, ""), null)));

    assertThat(((RowChange.Delete) change).before()).containsExactly(1, null);
  }

  @Test
  void withoutAKeyTheOldRowIsRequired() {
    RowChange change = decode(open(record("u", null, row(ROW, 1, "a"), row(ROW, 1, "b"))));

    assertThat(((RowChange.Update) change).before()).containsExactly(1, "a");
    assertThatThrownBy(() -> decode(open(record("u", null, null, row(ROW, 1, "b")))))
        .isInstanceOf(UnreadableRecordException.class)
        .hasMessageContaining("neither a key nor the old row");
  }

  @Test
  void eachFormOfThePlaceholderIsUnchangedInAnUpdate() {
    byte[] bytes = MARK.getBytes(UTF_8);
    List<Integer> numbers = IntStream.range(0, bytes.length).mapToObj(i -> +bytes[i]).toList();
    Map<Schema, Object> forms =
        Map.of(
            Schema.STRING_SCHEMA,
            MARK,
            Schema.BYTES_SCHEMA,
            ByteBuffer.wrap(bytes),
            SchemaBuilder.array(Schema.STRING_SCHEMA).build(),
            List.of(MARK),
            SchemaBuilder.array(Schema.OPTIONAL_STRING_SCHEMA).build(),
            List.of(UUID.nameUUIDFromBytes(bytes).toString()),
            SchemaBuilder.array(Schema.BYTES_SCHEMA).build(),
            List.of(bytes),
            SchemaBuilder.array(Schema.INT32_SCHEMA).build(),
            numbers,
            SchemaBuilder.array(Schema.INT64_SCHEMA).build(),
            numbers.stream().map(Integer::longValue).toList(),
            SchemaBuilder.map(Schema.STRING_SCHEMA, Schema.STRING_SCHEMA).build(),
            Map.of(MARK, MARK));

    forms.forEach(
        (schema, form) -> {
          RowChange change = decode(open(record("u", key(1), null, row(row(schema), 1, form))));
          assertThat(((RowChange.Update) change).row()).containsExactly(1, Unchanged.VALUE);
        });
    assertThat(
            ((RowChange.Insert) decode(open(record("c", key(1), null, row(ROW, 1, MARK))))).row())
        .containsExactly(1, MARK);
  }

  @Test
  void aKeyChangeMarksAValueThatWasNotSent() {
    SourceRecord record = record("c", key(2), null, row(ROW, 2, MARK));
    record.headers().add("__debezium.oldkey", key(1), KEY);
    ChangeEnvelope create = open(record);

    RowChange.Update joined =
        (RowChange.Update) EnvelopeDecoder.of(create, MARK, List.of()).decodeKeyChange(create);
    assertThat(joined.before()).containsExactly(1, null);
    assertThat(joined.row()).containsExactly(2, Unchanged.VALUE);
    assertThat(((RowChange.Insert) decode(create)).row()).containsExactly(2, Unchanged.VALUE);
  }

  @Test
  void aDecoderFitsTruncatesAndEqualSchemasOnly() {
    EnvelopeDecoder decoder =
        EnvelopeDecoder.of(open(record("c", key(1), null, row(ROW, 1, "a"))), MARK, List.of());
    ChangeEnvelope truncate = open(record("t", null, null, null));

    assertThat(decoder.fits(truncate)).isTrue();
    assertThat(decoder.decode(truncate)).isInstanceOf(RowChange.Truncate.class);
    assertThat(decoder.fits(open(record("d", key(1), null, null)))).isTrue();
    assertThat(decoder.fits(open(record("c", key(1), null, row(row(Schema.INT64_SCHEMA), 1, 1L)))))
        .isFalse();
  }

  @Test
  void tombstonesAndHeartbeatsAreNoChangeButAnUnwrappedRowIsRefused() {
    Schema beat = SchemaBuilder.struct().name("io.debezium.connector.common.Heartbeat").build();

    assertThat(ChangeEnvelope.of(new SourceRecord(null, null, "t", KEY, key(1), null, null)))
        .isEmpty();
    assertThat(ChangeEnvelope.of(new SourceRecord(null, null, "t", beat, new Struct(beat))))
        .isEmpty();
    assertThatThrownBy(
            () -> ChangeEnvelope.of(new SourceRecord(null, null, "t", ROW, row(ROW, 1, "a"))))
        .hasMessageContaining("not a Debezium change event");
  }

  @Test
  void idsAreEqualExactlyWhenMongoDbTakesThemForEqual() {
    List<List<String>> groups =
        List.of(
            List.of("1", "1.0", "{\"$numberLong\": \"1\"}", "{\"$numberDecimal\": \"1.00\"}"),
            List.of("\"1\""),
            List.of("0", "-0.0", "{\"$numberDecimal\": \"-0E+3\"}"),
            List.of("0.5", "{\"$numberDecimal\": \"0.50\"}"),
            List.of("0.1", "{\"$numberDouble\": \"0.1\"}"),
            List.of("{\"$numberDecimal\":\"0.1\"}", "{\"$numberDecimal\": \"0.10\"}"),
            List.of("9007199254740993"),
            List.of("9007199254740992", "9.007199254740992E15"),
            List.of("{\"$numberDouble\":\"NaN\"}", "{\"$numberDecimal\": \"NaN\"}", "NaN"),
            List.of("{\"a\":[1],\"b\":2}", "{\"a\": [1.0],\"b\": 2}"),
            List.of("{\"b\":2,\"a\":[1]}"),
            List.of("null"));

    for (List<String> group : groups) {
      assertThat(group.stream().map(ExtendedJson::id)).containsOnly(group.get(0));
    }
  }

  @Test
  void aDocumentsBareWordsBecomeJsonAndItsStringsStay() {
    assertThat(ExtendedJson.document("{\"a\\\\\": -Infinity,\"b\": \"\\\"NaN\"}"))
        .isEqualTo("{\"a\\\\\": {\"$numberDouble\":\"-Infinity\"},\"b\": \"\\\"NaN\"}");
  }

  @Test
  void aStringWithAMillionEscapesIsPassedOver() {
    String text = "\"" + "x\\\"NaN".repeat(1_000_000) + "\"";

    assertThat(ExtendedJson.document("[" + text + ",NaN]"))
        .isEqualTo("[" + text + ",{\"$numberDouble\":\"NaN\"}]");
  }

  private static RowChange decode(ChangeEnvelope envelope) {
    return EnvelopeDecoder.of(envelope, MARK, List.of()).decode(envelope);
  }

  private static ChangeEnvelope open(SourceRecord record) {
    return ChangeEnvelope.of(record).orElseThrow();
  }

  private static Struct key(int id) {
    return new Struct(KEY).put("id", id);
  }

  private static Schema row(Schema value) {
    return SchemaBuilder.struct()
        .optional()
        .field("id", Schema.INT32_SCHEMA)
        .field("v", value)
        .build();
  }

  private static Struct row(Schema schema, int id, Object value) {
    return new Struct(schema).put("id", id).put("v", value);
  }

  private static SourceRecord record(String op, Struct key, Struct before, Struct after) {
    Schema row = after == null ? ROW : after.schema();
    Schema schema =
        SchemaBuilder.struct()
            .field("before", row)
            .field("after", row)
            .field("source", SOURCE)
            .field("op", Schema.STRING_SCHEMA)
            .build();
    Struct source = new Struct(SOURCE).put("db", "shop").put("table", "t").put("ts_ms", 7L);
    Struct value = new Struct(schema);
    List<Object> values = Arrays.asList(before, after, source, op);
    schema.fields().forEach(field -> value.put(field, values.get(field.index())));
    return new SourceRecord(null, null, "t", key == null ? null : KEY, key, schema, value);
  }
}
