package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.connect.ChangeEnvelope;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.sink.SinkRecord;
import org.junit.jupiter.api.Test;

class SourceOffsetTest {
  private static final long DAY = 86_400_000_000L;

  private final RedeliveryFilter seen = new RedeliveryFilter(RedeliveryFilter.Stored.NONE);

  @Test
  void aLongTransactionsEarlyRowIsNewAlthoughItsPlaceInTheLogIsOld() {
    assertThat(isNew(postgres("null", 50, 1))).isTrue();
    assertThat(isNew(postgres("\"60\"", 90, 2))).isTrue();
    assertThat(isNew(postgres("\"100\"", 70, 2))).isTrue();

    assertThat(isNew(postgres("null", 50, 1))).isFalse();
    assertThat(isNew(postgres("\"60\"", 90, 2))).isFalse();
    assertThat(isNew(postgres("\"100\"", 70, 2))).isFalse();
  }

  @Test
  void aNewConnectorOrARestoredServerIsNotTakenForARepetition() {
    assertThat(isNew(postgres("\"100\"", 110, 5))).isTrue();
    assertThat(isNew(postgres("null", 200, 6))).isTrue();
    assertThat(isNew(postgres("\"10\"", 20, DAY))).isTrue();

    assertThat(
            SourceOffset.inLog(postgres("null", 20, DAY))
                .isAfter(SourceOffset.inLog(postgres("null", 110, 5))))
        .isTrue();
  }

  @Test
  void binaryLogsGoByNumberAndByTimeAfterAFailover() {
    SourceOffset old = SourceOffset.inLog(mysql("bin.999999", 500, 1, null, 10));

    assertThat(SourceOffset.inLog(mysql("bin.1000000", 4, 1, null, 10)).isAfter(old)).isTrue();
    assertThat(SourceOffset.inLog(mysql("bin.999999", 500, 0, null, 11)).isAfter(old)).isFalse();
    assertThat(SourceOffset.inLog(mysql("bin.000001", 4, 2, null, 11)).isAfter(old)).isTrue();
  }

  @Test
  void aGtidOrdersChangesAcrossReplicas() {
    assertThat(isNew(mysql("bin.000090", 500, 1, "3e11fa47:7", 10))).isTrue();
    assertThat(isNew(mysql("bin.000002", 100, 1, "3e11fa47:6", 9))).isFalse();
    assertThat(isNew(mysql("bin.000002", 300, 1, "3e11fa47:8", 10))).isTrue();
  }

  @Test
  void anotherSourceGivesNoPlace() {
    assertThat(SourceOffset.inLog(envelope(Map.of("scn", "17", "ts_us", 1L)))).isNull();
  }

  private boolean isNew(ChangeEnvelope envelope) {
    SourceOffset place = SourceOffset.inStream(envelope);
    boolean fresh = !seen.isRepeated(place, () -> 0);
    if (fresh) {
      seen.add(place, () -> 0);
    }
    return fresh;
  }

  private static ChangeEnvelope postgres(String lastCommit, long lsn, long time) {
    return envelope(
        Map.of("lsn", lsn, "sequence", "[%s,\"%d\"]".formatted(lastCommit, lsn), "ts_us", time));
  }

  private static ChangeEnvelope mysql(
      String file, long position, long server, String gtid, long time) {
    Map<String, Object> source =
        new HashMap<>(Map.of("file", file, "pos", position, "server_id", server, "ts_us", time));
    source.compute("gtid", (name, none) -> gtid);
    return envelope(source);
  }

  private static ChangeEnvelope envelope(Map<String, Object> fields) {
    SchemaBuilder schema = SchemaBuilder.struct();
    fields.forEach(
        (name, value) ->
            schema.field(name, value instanceof Long ? Schema.INT64_SCHEMA : Schema.STRING_SCHEMA));
    Struct source = new Struct(schema.build());
    fields.forEach(source::put);
    Struct value =
        new Struct(
            SchemaBuilder.struct()
                .field("op", Schema.STRING_SCHEMA)
                .field("source", source.schema())
                .field("after", SchemaBuilder.struct().optional().build())
                .build());
    value.put("op", "u").put("source", source);
    return ChangeEnvelope.of(new SinkRecord("topic", 0, null, null, value.schema(), value, 0))
        .orElseThrow();
  }
}
