package io.icewake.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.debezium.data.Bits;
import io.debezium.data.VariableScaleDecimal;
import io.debezium.data.geometry.Geometry;
import io.debezium.data.geometry.Point;
import io.debezium.data.vector.DoubleVector;
import io.debezium.data.vector.SparseDoubleVector;
import io.debezium.time.IsoDate;
import io.debezium.time.IsoTimestamp;
import io.debezium.time.MicroDuration;
import io.debezium.time.MicroTime;
import io.debezium.time.MicroTimestamp;
import io.debezium.time.NanoTimestamp;
import io.debezium.time.StructuredZonedTimestamp;
import io.debezium.time.ZonedTimestamp;
import io.icewake.source.RejectedValue;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.data.Timestamp;
import org.junit.jupiter.api.Test;

/** Debezium's own builders make the schemas, so a name that is misspelt in the product shows. */
class ConnectTypesTest {
  private static final long FIRST_MICRO = -62_135_596_800_000_000L;
  private static final long LAST_MICRO = 253_402_300_799_999_999L;

  @Test
  void numbersKeepEveryDigit() {
    expect(Schema.INT8_SCHEMA, (byte) -3, "int", -3);
    expect(decimal(5, 2), new BigDecimal("1.5"), "decimal(5, 2)", new BigDecimal("1.50"));
    expect(decimal(5, -2), new BigDecimal("1E+2"), "decimal(7, 0)", new BigDecimal("100"));
    expect(decimal(39, 0), new BigDecimal("1E+38"), "string", "1" + "0".repeat(38));
    expect(
        Decimal.builder(0).parameter("__debezium.source.column.type", "BIGINT UNSIGNED").build(),
        BigDecimal.TEN,
        "decimal(20, 0)",
        BigDecimal.TEN);
    Schema variable = VariableScaleDecimal.schema();
    expect(
        variable,
        VariableScaleDecimal.fromLogical(variable, new BigDecimal("-1E-9")),
        "string",
        "-0.000000001");
    expectRejected(decimal(5, 2), new BigDecimal("1.234"), "1.234");
    expectRejected(decimal(5, 2), new BigDecimal("1234"), "1234");
  }

  @Test
  void timesAreTheSameInEveryPrecisionMode() {
    Schema structured = StructuredZonedTimestamp.schema();
    String time = "1970-01-01T01:59:59.999+02:00";

    expect(MicroTimestamp.schema(), -1000L, "timestamp", -1000L);
    expect(io.debezium.time.Timestamp.schema(), -1L, "timestamp", -1000L);
    expect(Timestamp.SCHEMA, Date.from(Instant.ofEpochMilli(-1)), "timestamp", -1000L);
    expect(ZonedTimestamp.schema(), time, "timestamptz", -1000L);
    expect(
        structured,
        StructuredZonedTimestamp.from(OffsetDateTime.parse(time)),
        "timestamptz",
        -1000L);
    expect(NanoTimestamp.schema(), 100L, "string", "1970-01-01T00:00:00.0000001");
    expect(IsoDate.schema(), "1969-12-31Z", "date", -1);
    expect(MicroTime.schema(), -3_020_399_500_000L, "string", "-838:59:59.5");
    expect(MicroTime.schema(), 0L, "string", "00:00:00");
    expect(MicroDuration.schema(), 1_500_000L, "string", "PT1.5S");
    expectRejected(ZonedTimestamp.schema(), "yesterday", "yesterday");
  }

  @Test
  void aFractionInPicosecondsIsKept() {
    Schema time =
        SchemaBuilder.struct()
            .name("io.debezium.time.StructuredTime")
            .field("picoseconds", Schema.OPTIONAL_INT64_SCHEMA)
            .build();

    expect(time, new Struct(time).put("picoseconds", 5L), "string", "{\"picoseconds\":5}");
  }

  @Test
  void infinityIsClampedButNeverInAKey() {
    Schema structured = StructuredZonedTimestamp.schema();

    expect(ZonedTimestamp.schema(), "infinity", "timestamptz", LAST_MICRO);
    expect(MicroTimestamp.schema(), 9_223_372_036_825_200_000L, "timestamp", LAST_MICRO);
    expect(io.debezium.time.Timestamp.schema(), 9_223_372_036_825_200L, "timestamp", LAST_MICRO);
    expect(io.debezium.time.Timestamp.schema(), -9_223_372_036_832_400L, "timestamp", FIRST_MICRO);
    expect(
        IsoTimestamp.schema(),
        Instant.ofEpochMilli(9_223_372_036_825_200L).toString(),
        "timestamp",
        LAST_MICRO);
    expect(
        structured,
        StructuredZonedTimestamp.positiveInfinity(structured),
        "timestamptz",
        LAST_MICRO);
    assertThat(ConnectTypes.of(ZonedTimestamp.schema()).convert("infinity", true))
        .isInstanceOf(RejectedValue.class);
  }

  @Test
  void otherTypesAreTextThatTheSourceReadsBack() {
    Schema sparse = SparseDoubleVector.schema();

    expect(Bits.schema(10), new byte[] {5}, "string", "0000000101");
    expect(
        sparse,
        SparseDoubleVector.fromLogical(sparse, "{3:2,1:1.5}/5"),
        "string",
        "{1:1.5,3:2.0}/5");
    expect(
        Point.builder().build(),
        Point.createValue(Point.builder().build(), 1, 2.5),
        "string",
        "(1.0,2.5)");
    expect(
        Geometry.schema(),
        Geometry.createValue(Geometry.schema(), new byte[] {1, -1}, 4326),
        "string",
        "SRID=4326;01FF");
    expect(
        Geometry.schema(),
        Geometry.createValue(Geometry.schema(), new byte[] {1}, null, Map.of("closed", "true")),
        "string",
        "CLOSED;01");
  }

  @Test
  void containersHoldPrimitivesAndAnythingDeeperIsJson() {
    Schema numbers = SchemaBuilder.array(Schema.OPTIONAL_INT16_SCHEMA).build();
    Schema map = SchemaBuilder.map(Schema.STRING_SCHEMA, Schema.INT64_SCHEMA).build();
    Schema struct = SchemaBuilder.struct().field("a\"", numbers).field("m", map).build();

    expect(numbers, Arrays.asList((short) 1, null), "list<int>", Arrays.asList(1, null));
    expect(DoubleVector.schema(), List.of(0.1), "list<float>", List.of(0.1f));
    expect(map, Map.of("k", 1L), "map<string, long>", Map.of("k", 1L));
    expect(
        SchemaBuilder.array(numbers).build(),
        List.of(List.of((short) 1)),
        "list<string>",
        List.of("[1]"));
    expect(
        struct,
        new Struct(struct).put("a\"", List.of()).put("m", Map.of("k", 1L)),
        "string",
        "{\"a\\\"\":[],\"m\":{\"k\":1}}");
    expectRejected(
        SchemaBuilder.array(decimal(1, 0)).build(),
        List.of(BigDecimal.ONE, BigDecimal.TEN),
        "[1,\"10\"]");
  }

  private static Schema decimal(int digits, int scale) {
    return Decimal.builder(scale).parameter("connect.decimal.precision", "" + digits).build();
  }

  private static void expect(Schema schema, Object value, String type, Object converted) {
    assertThat(ConnectTypes.of(schema).iceberg()).hasToString(type);
    assertThat(ConnectTypes.of(schema).convert(value, false)).isEqualTo(converted);
  }

  private static void expectRejected(Schema schema, Object value, String original) {
    assertThat(ConnectTypes.of(schema).convert(value, false))
        .isInstanceOfSatisfying(
            RejectedValue.class, rejected -> assertThat(rejected.original()).isEqualTo(original));
  }
}
