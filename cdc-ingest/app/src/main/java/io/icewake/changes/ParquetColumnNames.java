package io.icewake.changes;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StructType;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.Util;

/**
 * Gives a Parquet file its columns' true names. Iceberg's writer spells "order id" as
 * "order_x20id", since its readers go by id. These files are for readers that go by name, so they
 * are written under placeholders, which are then replaced in the footer.
 */
final class ParquetColumnNames {
  /** The footer's length, and the four letters that end every Parquet file. */
  private static final int TAIL_BYTES = 8;

  private final Map<String, String> names = new HashMap<>();
  private final AtomicInteger ids = new AtomicInteger(100);

  /** A row type with placeholder names, with field ids above 100 that no other has. */
  StructType placeholders(Schema schema) {
    List<NestedField> fields = new ArrayList<>();
    for (NestedField column : schema.columns()) {
      int id = ids.incrementAndGet();
      names.put("field" + id, column.name());
      fields.add(
          NestedField.optional(
              id, "field" + id, TypeUtil.assignFreshIds(column.type(), ids::incrementAndGet)));
    }
    return StructType.of(fields);
  }

  /** Rewrites the footer of a finished file, and forces it to the disk. */
  void restore(Path path) throws IOException {
    try (FileChannel file = FileChannel.open(path, READ, WRITE)) {
      long end = file.size() - TAIL_BYTES;
      ByteBuffer tail = ByteBuffer.wrap(read(file, end, TAIL_BYTES)).order(ByteOrder.LITTLE_ENDIAN);
      long start = end - tail.getInt(0);
      FileMetaData footer =
          Util.readFileMetaData(new ByteArrayInputStream(read(file, start, tail.getInt(0))));
      footer.unsetKey_value_metadata();
      footer.getSchema().forEach(element -> element.setName(trueName(element.getName())));
      footer.getRow_groups().stream()
          .flatMap(group -> group.getColumns().stream())
          .forEach(column -> column.getMeta_data().getPath_in_schema().replaceAll(this::trueName));
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      Util.writeFileMetaData(footer, bytes);
      OutputStream out = Channels.newOutputStream(file.truncate(start).position(start));
      bytes.writeTo(out);
      out.write(tail.putInt(0, bytes.size()).array());
      file.force(true);
    }
  }

  private String trueName(String stored) {
    return names.getOrDefault(stored, stored);
  }

  private static byte[] read(FileChannel file, long position, int length) throws IOException {
    return Channels.newInputStream(file.position(position)).readNBytes(length);
  }
}
