package io.icewake.sink;

import io.icewake.connect.EnvelopeDecoder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntSupplier;
import java.util.stream.Stream;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;

/** A PostgreSQL table, and the records that Debezium sends for it. Each change is a transaction. */
final class FakeSource {
  static final String LARGE = "x".repeat(300);

  private static final Schema KEY = SchemaBuilder.struct().field("id", Schema.INT32_SCHEMA).build();
  private static final Schema SOURCE =
      SchemaBuilder.struct()
          .field("db", Schema.STRING_SCHEMA)
          .field("schema", Schema.STRING_SCHEMA)
          .field("table", Schema.STRING_SCHEMA)
          .field("ts_us", Schema.INT64_SCHEMA)
          .field("lsn", Schema.INT64_SCHEMA)
          .field("sequence", Schema.STRING_SCHEMA)
          .build();

  private record Sent(Struct key, Struct value, String header) {}

  /** The rows that the table has, and the last values of those that it has had. */
  final Map<Integer, Map<String, Object>> rows = new TreeMap<>();

  final Map<Integer, Map<String, Object>> gone = new TreeMap<>();

  /** Each change as a history has it: operation, id and large value. */
  final List<String> events = new ArrayList<>();

  String table = "items";
  IntSupplier partitionOfTruncate = () -> 0;

  private final FakeTopic topic;
  private final Map<String, Schema> columns = new LinkedHashMap<>();
  private final List<Sent> sent = new ArrayList<>();
  private Schema envelope;
  private long lsn = 1000;

  FakeSource(FakeTopic topic) {
    this.topic = topic;
    columns.put("id", Schema.INT32_SCHEMA);
    columns.put("n", Schema.OPTIONAL_INT32_SCHEMA);
    setColumn("body", Schema.OPTIONAL_STRING_SCHEMA);
  }

  /** Adds a column, changes its type, or with null drops it. */
  void setColumn(String name, Schema type) {
    columns.compute(name, (same, old) -> type);
    Stream.concat(rows.values().stream(), gone.values().stream())
        .forEach(row -> row.keySet().retainAll(columns.keySet()));
    if (type != null && type.defaultValue() != null) {
      rows.values().forEach(row -> row.putIfAbsent(name, type.defaultValue()));
    }
    describe();
  }

  /** Renames columns all at once. Each keeps its place and its values. */
  void rename(Map<String, String> names) {
    rename(columns, names);
    Stream.concat(rows.values().stream(), gone.values().stream())
        .forEach(row -> rename(row, names));
    describe();
  }

  private static <V> void rename(Map<String, V> named, Map<String, String> names) {
    Map<String, V> old = new LinkedHashMap<>(named);
    named.clear();
    old.forEach((name, value) -> named.put(names.getOrDefault(name, name), value));
  }

  /** Sends every row as it is. */
  void snapshot() {
    lsn += 10;
    rows.forEach((id, row) -> send("r", id, row, null));
  }

  /** Adds rows that only a snapshot will bring. */
  void preload(int... ids) {
    for (int id : ids) {
      rows.put(id, newValues(id));
    }
  }

  private void describe() {
    SchemaBuilder row = SchemaBuilder.struct().optional();
    columns.forEach(row::field);
    envelope =
        SchemaBuilder.struct()
            .field("before", row.build())
            .field("after", row.build())
            .field("source", SOURCE)
            .field("op", Schema.STRING_SCHEMA)
            .build();
  }

  void insert(int... ids) {
    // As in a COPY, the rows share one place in the log.
    lsn += 10;
    for (int id : ids) {
      Map<String, Object> row = newValues(id);
      keep(id, row, "insert");
      send("c", id, row, null);
    }
  }

  /** Changes every column but the large one, which is then not sent. */
  void touch(int id) {
    lsn += 10;
    send("u", id, touched(id, rows.get(id), "update"), null);
  }

  void rewrite(int id) {
    lsn += 10;
    keep(id, newValues(id), "update");
    send("u", id, rows.get(id), null);
  }

  void delete(int id) {
    lsn += 10;
    remove(id, null);
  }

  void changeKey(int from, int to) {
    lsn += 10;
    Map<String, Object> old = remove(from, "__debezium.newkey");
    send("c", to, touched(to, old, "insert"), "__debezium.oldkey");
  }

  void truncate() {
    lsn += 10;
    gone.putAll(rows);
    rows.clear();
    events.add("truncate null null");
    send(new Sent(null, value("t", null), null));
  }

  /** Sends its last records again, as after its worker was killed. */
  void repeat(int count) {
    int from = Math.max(0, sent.size() - count);
    // A delete and its tombstone have one source offset.
    while (from > 0 && sent.get(from).value() == null) {
      from--;
    }
    sent.subList(from, sent.size()).forEach(this::deliver);
  }

  private Map<String, Object> touched(int id, Map<String, Object> old, String event) {
    Map<String, Object> row = newValues(id);
    row.put("body", old.get("body"));
    keep(id, row, event);
    Map<String, Object> logged = new LinkedHashMap<>(row);
    logged.put("body", EnvelopeDecoder.DEFAULT_PLACEHOLDER);
    return logged;
  }

  private void keep(int id, Map<String, Object> row, String event) {
    rows.put(id, row);
    gone.remove(id);
    events.add(event + " " + id + " " + row.get("body"));
  }

  private Map<String, Object> remove(int id, String header) {
    Map<String, Object> old = rows.remove(id);
    gone.put(id, old);
    events.add("delete " + id + " null");
    send("d", id, null, header);
    send(new Sent(key(id), null, header));
    return old;
  }

  private Map<String, Object> newValues(int id) {
    Map<String, Object> row = new LinkedHashMap<>();
    columns.forEach(
        (name, type) ->
            row.put(
                name,
                switch (type.type()) {
                  case INT32 -> (Object) (int) lsn;
                  case INT64 -> (Object) lsn;
                  case FLOAT64 -> (Object) (double) lsn;
                  default -> name + lsn + LARGE;
                }));
    row.put("id", id);
    return row;
  }

  private void send(String operation, int id, Map<String, Object> row, String header) {
    send(new Sent(key(id), value(operation, row), header));
  }

  private void send(Sent record) {
    sent.add(record);
    deliver(record);
  }

  private void deliver(Sent record) {
    int partition =
        record.key() == null ? partitionOfTruncate.getAsInt() : topic.partitionOf(record.key());
    topic.send(partition, record.key(), record.value(), record.header());
  }

  static Struct key(int id) {
    return new Struct(KEY).put("id", id);
  }

  Struct value(String operation, Map<String, Object> row) {
    Struct source =
        new Struct(SOURCE)
            .put("db", "shop")
            .put("schema", "public")
            .put("table", table)
            .put("ts_us", lsn)
            .put("lsn", lsn)
            .put("sequence", "[\"%d\",\"%d\"]".formatted(lsn - 5, lsn));
    Struct value = new Struct(envelope).put("source", source).put("op", operation);
    if (row != null) {
      Struct after = new Struct(envelope.field("after").schema());
      row.forEach(after::put);
      value.put("after", after);
    }
    return value;
  }
}
