package io.icewake.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.icewake.writer.Unchanged;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/** A row's values to and from bytes. Each starts with a text's length, or else a negative tag. */
public final class ValueCodec {
  private static final int NULL = -1;
  private static final int UNCHANGED = -2;
  private static final int BINARY = -3;
  private static final int BOOLEAN = -4;
  private static final int INT = -5;
  private static final int LONG = -6;
  private static final int FLOAT = -7;
  private static final int DOUBLE = -8;
  private static final int DECIMAL = -9;
  private static final int LIST = -10;
  private static final int MAP = -11;
  private static final int REJECTED = -12;

  private ValueCodec() {}

  public static void write(@Nullable Object value, DataOutputStream out) throws IOException {
    if (value == null) {
      out.writeInt(NULL);
    } else if (value instanceof String text) {
      writeBytes(text.getBytes(UTF_8), out);
    } else if (value instanceof Unchanged) {
      out.writeInt(UNCHANGED);
    } else if (value instanceof ByteBuffer bytes) {
      out.writeInt(BINARY);
      writeBytes(ByteBuffers.toByteArray(bytes), out);
    } else if (value instanceof Boolean flag) {
      out.writeInt(BOOLEAN);
      out.writeBoolean(flag);
    } else if (value instanceof Number number) {
      writeNumber(number, out);
    } else if (value instanceof List<?> list) {
      out.writeInt(LIST);
      out.writeInt(list.size());
      for (Object element : list) {
        write(element, out);
      }
    } else if (value instanceof Map<?, ?> map) {
      out.writeInt(MAP);
      out.writeInt(map.size());
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        write(entry.getKey(), out);
        write(entry.getValue(), out);
      }
    } else {
      out.writeInt(REJECTED);
      write(((RejectedValue) value).original(), out);
      write(((RejectedValue) value).reason(), out);
    }
  }

  public static byte[] toBytes(Object value) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try {
      write(value, new DataOutputStream(bytes));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  public static @Nullable Object read(DataInputStream in) throws IOException {
    int tag = in.readInt();
    return switch (tag) {
      case NULL -> null;
      case UNCHANGED -> Unchanged.VALUE;
      case BINARY -> ByteBuffer.wrap(readBytes(in.readInt(), in));
      case BOOLEAN -> in.readBoolean();
      case INT -> in.readInt();
      case LONG -> in.readLong();
      case FLOAT -> in.readFloat();
      case DOUBLE -> in.readDouble();
      case DECIMAL -> new BigDecimal(readText(in));
      case LIST -> readList(in);
      case MAP -> readMap(in);
      case REJECTED -> new RejectedValue(readText(in), readText(in));
      default -> new String(readBytes(tag, in), UTF_8);
    };
  }

  public static String readText(DataInputStream in) throws IOException {
    return (String) requireNonNull(read(in));
  }

  public static void writeTuple(@Nullable Object @Nullable [] tuple, DataOutputStream out)
      throws IOException {
    if (tuple == null) {
      out.writeInt(NULL);
      return;
    }
    out.writeInt(tuple.length);
    for (Object value : tuple) {
      ValueCodec.write(value, out);
    }
  }

  public static @Nullable Object @Nullable [] readTuple(DataInputStream in) throws IOException {
    int size = in.readInt();
    if (size == NULL) {
      return null;
    }
    @Nullable Object[] tuple = new Object[size];
    for (int i = 0; i < size; i++) {
      tuple[i] = ValueCodec.read(in);
    }
    return tuple;
  }

  private static void writeNumber(Number number, DataOutputStream out) throws IOException {
    if (number instanceof Integer) {
      out.writeInt(INT);
      out.writeInt(number.intValue());
    } else if (number instanceof Long) {
      out.writeInt(LONG);
      out.writeLong(number.longValue());
    } else if (number instanceof Float) {
      out.writeInt(FLOAT);
      out.writeFloat(number.floatValue());
    } else if (number instanceof Double) {
      out.writeInt(DOUBLE);
      out.writeDouble(number.doubleValue());
    } else {
      out.writeInt(DECIMAL);
      write(number.toString(), out);
    }
  }

  private static List<@Nullable Object> readList(DataInputStream in) throws IOException {
    List<@Nullable Object> list = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      list.add(read(in));
    }
    return list;
  }

  private static Map<Object, @Nullable Object> readMap(DataInputStream in) throws IOException {
    Map<Object, @Nullable Object> map = new LinkedHashMap<>();
    for (int left = in.readInt(); left > 0; left--) {
      map.put(requireNonNull(read(in)), read(in));
    }
    return map;
  }

  private static void writeBytes(byte[] bytes, DataOutputStream out) throws IOException {
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  private static byte[] readBytes(int length, DataInputStream in) throws IOException {
    byte[] bytes = new byte[length];
    in.readFully(bytes);
    return bytes;
  }
}
