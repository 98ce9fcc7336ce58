package io.icewake.writer.files;

import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.writer.TableStateException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.parquet.InternalReader;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.Util;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.roaringbitmap.RoaringBitmap;

/** Holds every way of reading to Iceberg's own reader, on our files and other engines'. */
class RowReaderTest {
  private static final List<Type> TYPES =
      List.of(
          Types.LongType.get(),
          Types.BooleanType.get(),
          Types.IntegerType.get(),
          Types.DateType.get(),
          Types.TimeType.get(),
          Types.TimestampType.withZone(),
          Types.TimestampNanoType.withoutZone(),
          Types.FloatType.get(),
          Types.DoubleType.get(),
          Types.DecimalType.of(9, 2),
          Types.DecimalType.of(18, 0),
          Types.DecimalType.of(30, 4),
          Types.MapType.ofOptional(101, 102, Types.StringType.get(), Types.LongType.get()),
          Types.StringType.get(),
          Types.BinaryType.get(),
          Types.ListType.ofOptional(103, Types.ListType.ofOptional(104, Types.IntegerType.get())),
          Types.StructType.of(
              optional(105, "a", Types.StringType.get()),
              optional(106, "b", Types.ListType.ofOptional(107, Types.DoubleType.get()))),
          Types.FixedType.ofLength(3),
          Types.UUIDType.get());

  private final CountingStore store = new CountingStore();
  private final List<String> locations = new ArrayList<>();

  @AfterEach
  void deleteFiles() {
    locations.forEach(store::deleteFile);
  }

  static IntStream seeds() {
    return IntStream.range(0, Integer.getInteger("seeds", 20));
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void anyRowsOfAnyFileAreThoseThatIcebergReads(int seed) throws IOException {
    Random random = new Random(seed * 0x9E3779B97F4A7C15L);
    List<NestedField> fields = new ArrayList<>();
    for (Type type : TYPES) {
      int id = fields.size() + 1;
      fields.add(
          random.nextInt(4) == 0 ? required(id, "c" + id, type) : optional(id, "c" + id, type));
    }
    byte[] bytes = write(new Schema(fields), random, seed);
    if (seed / 2 % 2 == 1) {
      bytes = withFooter(bytes, RowReaderTest::dropIndexes);
    }
    DataFile file = put(random.nextBoolean() ? "s3://bucket/" : "/", bytes);
    Schema projection = evolved(fields, random);
    List<List<Object>> expected = icebergReads(bytes, projection);

    try (RowReader reader = RowReader.open(store, file, projection)) {
      for (List<Object> row : expected) {
        assertThat(reader.next()).isTrue();
        assertThat(Arrays.asList(reader.row())).isEqualTo(row);
        PackedRow packed = reader.packed();
        assertThat(IntStream.range(0, row.size()).mapToObj(packed::get).toList()).isEqualTo(row);
      }
      assertThat(reader.next()).isFalse();
    }
    for (int share : new int[] {2, 30, 400}) {
      readSome(file, projection, expected, random, share);
    }
    for (int column = 0; column < projection.columns().size(); column++) {
      probe(file, projection.columns().get(column), expected, column, random);
    }
    assertThat(store.unbounded).hasValue(0);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theDictionaryOfAListIsReadOnceForAllItsPages(boolean narrowed) throws IOException {
    Schema schema =
        new Schema(optional(1, "c1", Types.ListType.ofOptional(2, Types.LongType.get())));
    Random random = new Random(1);
    long[] tags = random.longs(5000).toArray();
    List<Object[]> rows =
        random
            .ints(100_000, 0, tags.length)
            .mapToObj(at -> new Object[] {List.of(tags[at])})
            .toList();
    byte[] bytes = bytes(WrittenFile.packed(schema, Map.of(), rows));
    try (RowReader reader = RowReader.open(store, put("/", bytes), schema)) {
      if (narrowed) {
        reader.narrowTo(RoaringBitmap.bitmapOfRange(1, rows.size()));
      }
      List<Object> read = new ArrayList<>();
      while (reader.next()) {
        read.add(reader.get(0));
      }
      assertThat(read).isEqualTo(rows.stream().skip(narrowed ? 1 : 0).map(row -> row[0]).toList());
    }
    assertThat(store.bytes.get()).isLessThan(bytes.length * 11L / 10);
  }

  private void readSome(
      DataFile file, Schema projection, List<List<Object>> expected, Random random, int share) {
    RoaringBitmap rows = new RoaringBitmap();
    IntStream.range(0, expected.size()).filter(at -> random.nextInt(share) == 0).forEach(rows::add);
    boolean narrowed = random.nextInt(4) > 0;
    try (RowReader reader = RowReader.open(store, file, projection)) {
      if (narrowed) {
        reader.narrowTo(rows);
      }
      for (int position : rows) {
        if (narrowed && random.nextBoolean()) {
          assertThat(reader.next()).isTrue();
        } else {
          reader.seek(position);
        }
        assertThat(reader.position()).isEqualTo(position);
        int field = random.nextInt(projection.columns().size());
        assertThat(reader.get(field)).isEqualTo(expected.get(position).get(field));
        if (random.nextInt(4) > 0) {
          assertThat(Arrays.asList(reader.row())).isEqualTo(expected.get(position));
        }
      }
      assertThat(narrowed && reader.next()).isFalse();
    }
  }

  private void probe(
      DataFile file, NestedField field, List<List<Object>> rows, int column, Random random) {
    List<Object> sought = new ArrayList<>();
    for (int count = 1 + random.nextInt(3); count > 0; count--) {
      sought.add(rows.get(random.nextInt(rows.size())).get(column));
    }
    int[] matching =
        IntStream.range(0, rows.size())
            .filter(at -> sought.contains(rows.get(at).get(column)))
            .toArray();
    try (RowReader reader = RowReader.open(store, file, new Schema(field))) {
      RoaringBitmap allowed = reader.mayMatch(new ColumnProbe(field, sought));
      assertThat(allowed.contains(RoaringBitmap.bitmapOf(matching))).as("%s", field).isTrue();
    }
  }

  @Test
  void aDamagedFileIsNamedWithItsFix() throws IOException {
    Schema schema = new Schema(required(1, "c1", Types.LongType.get()));
    byte[] bytes = write(schema, new Random(1), 0);
    for (int flipped : new int[] {40, bytes.length - 1}) {
      byte[] damaged = bytes.clone();
      damaged[flipped] ^= 1;
      DataFile file = put("/", damaged);

      assertThatThrownBy(
              () ->
                  RowReader.forEach(store, file, schema, RoaringBitmap.bitmapOf(0), (r, at) -> {}))
          .isInstanceOf(UncheckedIOException.class)
          .hasMessageContainingAll(file.location(), "is damaged", "resync");
    }
  }

  @Test
  void aFileWithoutFieldIdsIsRefused() throws IOException {
    Schema schema = new Schema(optional(1, "c1", Types.LongType.get()));
    byte[] bytes = write(schema, new Random(1), 0);
    DataFile file = put("/", withFooter(bytes, footer -> footer.schema.get(1).unsetField_id()));

    assertThatThrownBy(() -> RowReader.open(store, file, schema))
        .isInstanceOf(TableStateException.class)
        .hasMessageContaining("no field ids");
  }

  private static byte[] write(Schema schema, Random random, int seed) throws IOException {
    Map<String, String> settings = new HashMap<>();
    settings.put(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, "" + (30_000 << random.nextInt(5)));
    settings.put(TableProperties.PARQUET_PAGE_SIZE_BYTES, "" + (200 << random.nextInt(6)));
    settings.put(TableProperties.PARQUET_DICT_SIZE_BYTES, "" + (600 << random.nextInt(8)));
    settings.put(TableProperties.PARQUET_BLOOM_FILTER_MAX_BYTES, "" + (1024 << random.nextInt(6)));
    settings.put(
        TableProperties.PARQUET_COMPRESSION,
        List.of("zstd", "uncompressed", "snappy", "gzip", "lz4_raw").get(seed / 4 % 5));
    settings.put(TableProperties.PARQUET_PAGE_VERSION, seed % 2 == 0 ? "v1" : "v2");
    for (NestedField field : schema.columns()) {
      if (field.type().isPrimitiveType() && random.nextBoolean()) {
        settings.put(
            TableProperties.PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX + field.name(), "true");
      }
      if (field.type().isPrimitiveType() && random.nextInt(8) == 0) {
        settings.put(TableProperties.PARQUET_COLUMN_STATS_ENABLED_PREFIX + field.name(), "false");
      }
    }
    int nulls = List.of(0, 10, 90).get(random.nextInt(3));
    int[] distinct = random.ints(schema.columns().size(), 1, 14).map(bits -> 1 << bits).toArray();
    List<Object[]> rows = new ArrayList<>();
    for (int count = 200 + random.nextInt(1500); rows.size() < count; ) {
      Object[] row = new Object[distinct.length];
      row[0] = 3L * rows.size();
      for (int at = 1; at < distinct.length; at++) {
        NestedField field = schema.columns().get(at);
        Random drawn = new Random(random.nextInt(distinct[at]) * 0x9E3779B97F4A7C15L);
        boolean absent = field.isOptional() && random.nextInt(100) < nulls;
        row[at] = absent ? null : value(field.type(), drawn);
      }
      rows.add(row);
    }
    return bytes(
        seed % 3 == 2
            ? WrittenFile.packed(schema, settings, rows)
            : WrittenFile.byIceberg(schema, settings, rows));
  }

  private static byte[] bytes(WrittenFile file) throws IOException {
    try (InputStream in = file.input().newStream()) {
      return in.readAllBytes();
    }
  }

  private static Object value(Type type, Random random) {
    return switch (type.typeId()) {
      case BOOLEAN -> random.nextBoolean();
      case INTEGER, DATE -> random.nextInt() >> random.nextInt(32);
      case FLOAT -> random.nextInt(20) == 0 ? Float.NaN : random.nextFloat();
      case DOUBLE -> random.nextGaussian();
      case DECIMAL -> {
        Types.DecimalType decimal = (Types.DecimalType) type;
        BigInteger digits = new BigInteger(3 * decimal.precision(), random);
        yield new BigDecimal(random.nextBoolean() ? digits : digits.negate(), decimal.scale());
      }
      case STRING ->
          List.of("", "a", "é", "€", "😀")
                  .get(random.nextInt(5))
                  .repeat(random.nextInt(100) == 0 ? 5000 : random.nextInt(30))
              + random.nextInt(100);
      case BINARY, FIXED -> {
        byte[] bytes = new byte[type.typeId() == Type.TypeID.FIXED ? 3 : random.nextInt(80)];
        random.nextBytes(bytes);
        yield ByteBuffer.wrap(bytes);
      }
      case UUID -> new UUID(random.nextLong(), random.nextLong());
      case LIST ->
          IntStream.range(0, random.nextInt(4))
              .mapToObj(at -> valueOrNull(type.asListType().elementType(), random))
              .toList();
      case MAP -> {
        Map<Object, Object> map = new HashMap<>();
        for (int left = random.nextInt(3); left > 0; left--) {
          map.put("k" + random.nextInt(), valueOrNull(type.asMapType().valueType(), random));
        }
        yield map;
      }
      case STRUCT -> {
        GenericRecord record = GenericRecord.create(type.asStructType());
        for (NestedField field : type.asStructType().fields()) {
          record.setField(field.name(), valueOrNull(field.type(), random));
        }
        yield record;
      }
      default -> random.nextLong() >> random.nextInt(64);
    };
  }

  private static Object valueOrNull(Type type, Random random) {
    return random.nextInt(5) == 0 ? null : value(type, random);
  }

  /** Columns dropped, renamed, moved, widened and added. */
  private static Schema evolved(List<NestedField> fields, Random random) {
    Map<Type, Type> wider =
        Map.of(
            Types.IntegerType.get(), Types.LongType.get(),
            Types.FloatType.get(), Types.DoubleType.get(),
            Types.DecimalType.of(9, 2), Types.DecimalType.of(25, 2));
    List<NestedField> later = new ArrayList<>();
    for (NestedField field : fields) {
      Type type =
          random.nextBoolean() ? wider.getOrDefault(field.type(), field.type()) : field.type();
      if (random.nextInt(6) > 0) {
        later.add(optional(field.fieldId(), "renamed " + field.name(), type));
      }
    }
    later.add(optional(50, "c1", Types.StringType.get()));
    Collections.shuffle(later, random);
    return new Schema(later);
  }

  private static List<List<Object>> icebergReads(byte[] bytes, Schema projection)
      throws IOException {
    List<List<Object>> rows = new ArrayList<>();
    try (CloseableIterable<StructLike> records =
        Parquet.read(new InMemoryInputFile(bytes))
            .project(projection)
            .createReaderFunc(stored -> InternalReader.create(projection, stored))
            .build()) {
      for (StructLike row : records) {
        rows.add(IntStream.range(0, row.size()).mapToObj(at -> row.get(at, Object.class)).toList());
      }
    }
    return rows;
  }

  private static void dropIndexes(FileMetaData footer) {
    for (ColumnChunk chunk : footer.row_groups.stream().flatMap(g -> g.columns.stream()).toList()) {
      chunk.unsetOffset_index_offset();
      chunk.unsetOffset_index_length();
      chunk.unsetColumn_index_offset();
      chunk.unsetColumn_index_length();
      chunk.meta_data.unsetBloom_filter_length();
    }
  }

  private static byte[] withFooter(byte[] bytes, Consumer<FileMetaData> change) throws IOException {
    int size = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt(bytes.length - 8);
    int start = bytes.length - 8 - size;
    FileMetaData footer = Util.readFileMetaData(new ByteArrayInputStream(bytes, start, size));
    change.accept(footer);
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(bytes, 0, start);
    Util.writeFileMetaData(footer, out);
    out.write(ByteBuffer.allocate(4).putInt(Integer.reverseBytes(out.size() - start)).array());
    out.write(bytes, bytes.length - 4, 4);
    return out.toByteArray();
  }

  private DataFile put(String folder, byte[] bytes) {
    String location = folder + UUID.randomUUID() + ".parquet";
    locations.add(location);
    store.addFile(location, bytes);
    return DataFiles.builder(PartitionSpec.unpartitioned())
        .withPath(location)
        .withFormat(FileFormat.PARQUET)
        .withFileSizeInBytes(bytes.length)
        .withRecordCount(1)
        .build();
  }
}
