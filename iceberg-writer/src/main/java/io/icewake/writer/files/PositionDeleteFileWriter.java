package io.icewake.writer.files;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.io.DeleteSchemaUtil;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.column.Encoding;
import org.apache.parquet.column.ParquetProperties;
import org.apache.parquet.column.page.DictionaryPage;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.compression.CompressionCodecFactory;
import org.apache.parquet.compression.CompressionCodecFactory.BytesInputCompressor;
import org.apache.parquet.hadoop.CodecFactory;
import org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.parquet.hadoop.codec.ZstandardCodec;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.MessageType;
import org.roaringbitmap.IntIterator;
import org.roaringbitmap.RoaringBitmap;

/**
 * Writes the position delete file of one data file, a page at a time.
 *
 * <p>Each commit writes such a file anew, with all its older positions. Parquet's row-wise writer
 * would encode, hash and compare the data file's path for each of them, which costs more than
 * writing a data row. Here the path is one dictionary entry and one run.
 */
final class PositionDeleteFileWriter {
  private static final Schema SCHEMA = DeleteSchemaUtil.pathPosSchema();
  private static final MessageType COLUMNS = ParquetSchemaUtil.convert(SCHEMA, "table");
  private static final int PAGE_ROWS = 1 << 15;

  /** Built once: Parquet chooses encodings for all files by the properties that were built last. */
  private static final ParquetProperties PROPERTIES = ParquetProperties.builder().build();

  private final ParquetFileWriter file;
  private final BytesInputCompressor compressor;
  private final RoaringBitmap positions;
  private final int rows;

  private PositionDeleteFileWriter(
      ParquetFileWriter file, BytesInputCompressor compressor, RoaringBitmap positions) {
    this.file = file;
    this.compressor = compressor;
    this.positions = positions;
    this.rows = positions.getCardinality();
  }

  /** Writes at least one position, and returns the file's length. */
  static long write(
      OutputFile output, CompressionCodecName codec, String dataFile, RoaringBitmap positions)
      throws IOException {
    Configuration settings = new Configuration(false);
    settings.setInt(ZstandardCodec.PARQUET_COMPRESS_ZSTD_LEVEL, 1);
    CompressionCodecFactory codecs = new CodecFactory(settings, PAGE_ROWS);
    ParquetOutput target = new ParquetOutput(output);
    try (ParquetFileWriter file =
        new ParquetFileWriter(
            target,
            COLUMNS,
            ParquetFileWriter.Mode.CREATE,
            Integer.MAX_VALUE,
            0,
            null,
            PROPERTIES)) {
      new PositionDeleteFileWriter(file, codecs.getCompressor(codec), positions).write(dataFile);
    } finally {
      codecs.release();
    }
    return target.length();
  }

  /** Equal bounds on the path tell older readers that the file speaks of one data file. */
  static Metrics metrics(String dataFile, RoaringBitmap positions) {
    return new Metrics(
        positions.getLongCardinality(),
        null,
        null,
        null,
        null,
        bounds(dataFile, positions.first()),
        bounds(dataFile, positions.last()));
  }

  private static Map<Integer, ByteBuffer> bounds(String dataFile, long position) {
    NestedField path = MetadataColumns.DELETE_FILE_PATH;
    NestedField row = MetadataColumns.DELETE_FILE_POS;
    return Map.of(
        path.fieldId(), Conversions.toByteBuffer(path.type(), dataFile),
        row.fieldId(), Conversions.toByteBuffer(row.type(), position));
  }

  private void write(String dataFile) throws IOException {
    file.start();
    file.startBlock(rows);
    writePaths(COLUMNS.getColumns().get(0), Binary.fromString(dataFile));
    writePositions(COLUMNS.getColumns().get(1));
    file.endBlock();
    file.end(Map.of("iceberg.schema", SchemaParser.toJson(SCHEMA), "delete-type", "position"));
  }

  private void writePaths(ColumnDescriptor column, Binary path) throws IOException {
    file.startColumn(column, rows, compressor.getCodecName());
    BytesInput entry =
        BytesInput.concat(BytesInput.fromInt(path.length()), BytesInput.from(path.getBytes()));
    file.writeDictionaryPage(
        new DictionaryPage(compressor.compress(entry), (int) entry.size(), 1, Encoding.PLAIN));
    Statistics<?> statistics = Statistics.createStats(column.getPrimitiveType());
    statistics.updateStats(path);
    for (int left = rows; left > 0; left -= PAGE_ROWS) {
      int count = Math.min(left, PAGE_ROWS);
      // Dictionary ids of one bit each, then a run of this many, all 0.
      BytesInput run =
          BytesInput.concat(
              BytesInput.from(new byte[] {1}),
              BytesInput.fromUnsignedVarInt(count << 1),
              BytesInput.from(new byte[] {0}));
      writePage(run, count, statistics, Encoding.RLE_DICTIONARY);
    }
    file.endColumn();
  }

  private void writePositions(ColumnDescriptor column) throws IOException {
    file.startColumn(column, rows, compressor.getCodecName());
    ByteBuffer page =
        ByteBuffer.allocate(Math.min(rows, PAGE_ROWS) * Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    for (IntIterator each = positions.getIntIterator(); each.hasNext(); page.clear()) {
      while (each.hasNext() && page.hasRemaining()) {
        page.putLong(each.next());
      }
      int bytes = page.position();
      Statistics<?> statistics = Statistics.createStats(column.getPrimitiveType());
      statistics.updateStats(page.getLong(0));
      statistics.updateStats(page.getLong(bytes - Long.BYTES));
      writePage(
          BytesInput.from(page.array(), 0, bytes), bytes / Long.BYTES, statistics, Encoding.PLAIN);
    }
    file.endColumn();
  }

  /** Both columns are required, so a page has no levels. */
  private void writePage(BytesInput values, int count, Statistics<?> statistics, Encoding encoding)
      throws IOException {
    file.writeDataPage(
        count,
        (int) values.size(),
        compressor.compress(values),
        statistics,
        count,
        Encoding.RLE,
        Encoding.RLE,
        encoding);
  }
}
