package io.icewake.sink;

import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.Map;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.sink.SinkRecord;
import org.jspecify.annotations.Nullable;

/** Estimates the heap that a record holds, less its schemas, which converters share. */
final class RecordSize {
  private static final int RECORD_BYTES = 200;
  private static final int VALUE_BYTES = 32;

  private RecordSize() {}

  static long of(SinkRecord record) {
    return RECORD_BYTES + ofValue(record.key()) + ofValue(record.value());
  }

  private static long ofValue(@Nullable Object value) {
    long bytes = VALUE_BYTES;
    if (value instanceof Struct struct) {
      for (Field field : struct.schema().fields()) {
        bytes += ofValue(struct.get(field));
      }
    } else if (value instanceof String text) {
      bytes += 2L * text.length();
    } else if (value instanceof byte[] array) {
      bytes += array.length;
    } else if (value instanceof ByteBuffer buffer) {
      bytes += buffer.remaining();
    } else if (value instanceof Collection<?> elements) {
      bytes += elements.stream().mapToLong(RecordSize::ofValue).sum();
    } else if (value instanceof Map<?, ?> map) {
      bytes += ofValue(map.keySet()) + ofValue(map.values());
    }
    return bytes;
  }
}
