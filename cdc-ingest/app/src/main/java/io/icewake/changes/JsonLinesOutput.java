package io.icewake.changes;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.util.ByteBufferBackedInputStream;
import io.icewake.writer.feed.Change;
import io.icewake.writer.feed.ChangeSet;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** One line of ASCII for each change, from which every value can be read back exactly. */
public final class JsonLinesOutput implements ChangeOutput {
  private static final JsonFactory JSON =
      new JsonFactoryBuilder()
          .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
          .enable(JsonWriteFeature.WRITE_NAN_AS_STRINGS)
          .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
          .disable(StreamWriteFeature.FLUSH_PASSED_TO_STREAM)
          .rootValueSeparator((String) null)
          .build();
  private static final DateTimeFormatter TIMESTAMP =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS", Locale.ROOT);

  private final OutputStream out;
  private final JsonGenerator json;
  private final @Nullable FileDescriptor file;

  JsonLinesOutput(OutputStream stream, @Nullable FileDescriptor file) {
    this.out = new BufferedOutputStream(stream, 64 << 10);
    this.file = file;
    try {
      this.json = JSON.createGenerator(out);
    } catch (IOException e) {
      throw new OutputException(e);
    }
  }

  /** Not through {@code System.out}, which keeps its errors to itself. */
  public static JsonLinesOutput onStandardOutput() {
    Path target = Path.of("/dev/stdout");
    boolean redirected = Files.isRegularFile(target);
    OutputStream out = new FileOutputStream(FileDescriptor.out);
    try {
      if (redirected && endsInsideLine(target)) {
        out.write('\n');
      }
    } catch (IOException e) {
      throw new OutputException(e);
    }
    return new JsonLinesOutput(out, redirected ? FileDescriptor.out : null);
  }

  /** As a killed run may leave a file. The next line must not be spoilt by joining that one. */
  private static boolean endsInsideLine(Path file) {
    try (FileChannel channel = FileChannel.open(file)) {
      ByteBuffer last = ByteBuffer.allocate(1);
      return channel.size() > 0
          && channel.read(last, channel.size() - 1) > 0
          && last.get(0) != '\n';
    } catch (IOException e) {
      // The file may be open for writing alone.
      return false;
    }
  }

  @Override
  public void write(ChangeSet set, RowStream stream) {
    stream.read(set, change -> line(set, change));
    try {
      out.flush();
    } catch (IOException e) {
      throw new OutputException(e);
    }
  }

  @Override
  public void sync() {
    try {
      if (file != null) {
        file.sync();
      }
    } catch (IOException e) {
      throw new OutputException(e);
    }
  }

  private void line(ChangeSet set, Change change) {
    try {
      json.writeStartObject();
      json.writeStringField("op", ChangeOutput.code(change.op()));
      row("before", set.beforeSchema(), change.before());
      row("after", set.schema(), change.after());
      json.writeStringField("snapshot", Long.toString(set.to().snapshotId()));
      json.writeNumberField("sequence", set.to().sequenceNumber());
      json.writeNumberField("ts_ms", set.to().timestampMillis());
      json.writeNumberField("schema_id", set.schema().schemaId());
      json.writeEndObject();
      json.writeRaw('\n');
      // The buffer then empties between lines, and a killed process seldom leaves half of one.
      json.flush();
    } catch (IOException e) {
      throw new OutputException(e);
    }
  }

  private void row(String name, Schema schema, @Nullable List<@Nullable Object> values)
      throws IOException {
    json.writeFieldName(name);
    if (values == null) {
      json.writeNull();
      return;
    }
    json.writeStartObject();
    for (int i = 0; i < values.size(); i++) {
      Types.NestedField column = schema.columns().get(i);
      json.writeFieldName(column.name());
      value(column.type(), values.get(i));
    }
    json.writeEndObject();
  }

  private void value(Type type, @Nullable Object value) throws IOException {
    if (value == null) {
      json.writeNull();
      return;
    }
    switch (type.typeId()) {
      case BOOLEAN -> json.writeBoolean((Boolean) value);
      case INTEGER, LONG -> json.writeNumber(((Number) value).longValue());
      case FLOAT -> json.writeNumber((Float) value);
      case DOUBLE -> json.writeNumber((Double) value);
      case BINARY, FIXED -> {
        ByteBuffer bytes = ((ByteBuffer) value).duplicate();
        json.writeBinary(new ByteBufferBackedInputStream(bytes), bytes.remaining());
      }
      case LIST -> {
        json.writeStartArray();
        for (Object element : (List<?>) value) {
          value(type.asListType().elementType(), element);
        }
        json.writeEndArray();
      }
      case MAP -> {
        json.writeStartObject();
        for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
          json.writeFieldName(text(type.asMapType().keyType(), entry.getKey()));
          value(type.asMapType().valueType(), entry.getValue());
        }
        json.writeEndObject();
      }
      default -> json.writeString(text(type, value));
    }
  }

  private static String text(Type type, Object value) {
    return switch (type.typeId()) {
      case DECIMAL -> ((BigDecimal) value).toPlainString();
      case DATE -> DateTimeUtil.dateFromDays((Integer) value).toString();
      case TIME -> DateTimeUtil.microsToIsoTime((Long) value);
      case TIMESTAMP ->
          TIMESTAMP.format(DateTimeUtil.timestampFromMicros((Long) value))
              + (((Types.TimestampType) type).shouldAdjustToUTC() ? "Z" : "");
      case BINARY, FIXED ->
          Base64.getEncoder().encodeToString(ByteBuffers.toByteArray((ByteBuffer) value));
      default -> value.toString();
    };
  }
}
