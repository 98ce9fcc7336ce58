package io.icewake.plugin;

import io.icewake.connect.ChangeEnvelope;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/** Records what a transaction framer tells the log. An offset goes by its field {@code at}. */
abstract class FramerFixture implements ConnectorDialect.StreamListener {
  final List<String> said = new ArrayList<>();
  private Object offset = "none";
  long reached;

  @Override
  public void change(ChangeEnvelope change) {
    said.add("change");
  }

  @Override
  public void rewrite(TableName table) {
    said.add("rewrite");
  }

  @Override
  public void signal(SchemaChangeEvent event) {
    said.add("signal");
  }

  @Override
  public void resumeAfter(SourceRecord record) {
    offset = record.sourceOffset().get("at");
  }

  @Override
  public void advanceWatermark(long time) {
    reached = Math.max(reached, time);
  }

  @Override
  public void commit() {
    said.add("commit " + offset);
  }

  void feed(ConnectorDialect.TransactionFramer framer, SourceRecord... records) {
    for (SourceRecord record : records) {
      framer.accept(record, ChangeEnvelope.of(record).orElse(null), this);
    }
  }

  static Struct envelope() {
    Struct source = struct("Source", Map.of("ts_ms", 1L));
    return struct("Envelope", Map.of("op", "c", "source", source, "after", ""));
  }

  static Struct struct(String name, Map<String, Object> fields) {
    SchemaBuilder schema = SchemaBuilder.struct().name("io.debezium." + name);
    fields.forEach(
        (field, value) ->
            schema.field(
                field,
                value instanceof Struct inner
                    ? inner.schema()
                    : value instanceof Long ? Schema.INT64_SCHEMA : Schema.STRING_SCHEMA));
    Struct struct = new Struct(schema.build());
    fields.forEach(struct::put);
    return struct;
  }
}
