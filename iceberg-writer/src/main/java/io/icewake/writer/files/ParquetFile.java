package io.icewake.writer.files;

import static io.icewake.writer.WriterErrorCode.FOREIGN_FILE_UNSUPPORTED;

import com.github.luben.zstd.ZstdDecompressCtx;
import com.github.luben.zstd.ZstdException;
import io.icewake.writer.DamagedFileException;
import io.icewake.writer.TableStateException;
import io.icewake.writer.files.FileRanges.Range;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.io.IOUtil;
import org.apache.parquet.bytes.BytesInput;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.PageLocation;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.format.Util;
import org.apache.parquet.format.converter.ParquetMetadataConverter;
import org.apache.parquet.hadoop.CodecFactory;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;

/**
 * An open Parquet file: its footer, its offset indexes and its codecs. Parquet's own reader fetches
 * whole row groups, and runs far more code to open a small file than to read it.
 */
final class ParquetFile implements AutoCloseable {
  private static final int MAGIC = 'P' | ('A' << 8) | ('R' << 16) | ('1' << 24);
  private static final int TRAILER_BYTES = 8;

  /**
   * A top-level field.
   *
   * @param firstLeaf the index of its first column chunk in each row group
   */
  record StoredField(SchemaElement element, int ordinal, int firstLeaf) {}

  /** A row group, with the positions of its rows in the file. */
  record Group(List<ColumnChunk> chunks, long first, long end) {}

  final FileRanges ranges;
  final List<Group> groups = new ArrayList<>();
  private final FileMetaData footer;
  private final Map<Integer, StoredField> fields = new HashMap<>();
  private final IdentityHashMap<ColumnChunk, List<PageLocation>> pages = new IdentityHashMap<>();
  private @Nullable MessageType schema;
  private @Nullable ZstdDecompressCtx zstd;
  private @Nullable CodecFactory codecs;

  ParquetFile(FileRanges ranges) {
    this.ranges = ranges;
    ranges.holdTail(TRAILER_BYTES);
    ByteBuffer trailer =
        ranges.read(ranges.length - TRAILER_BYTES, TRAILER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    long size = Integer.toUnsignedLong(trailer.getInt()) + TRAILER_BYTES;
    if (trailer.getInt() != MAGIC || size > ranges.length) {
      throw damaged("it does not end in a plain Parquet footer", null);
    }
    ranges.holdTail(size);
    footer = ranges.parse(ranges.length - size, Util::readFileMetaData);
    long first = 0;
    for (RowGroup group : footer.row_groups) {
      groups.add(new Group(group.columns, first, first + group.num_rows));
      first += group.num_rows;
    }
    findFields();
  }

  private void findFields() {
    int ordinal = 0;
    int leaves = 0;
    int descendants = 0;
    for (SchemaElement element : footer.schema.subList(1, footer.schema.size())) {
      if (descendants == 0 && element.isSetField_id()) {
        fields.put(element.field_id, new StoredField(element, ordinal, leaves));
      }
      ordinal += descendants == 0 ? 1 : 0;
      descendants = Math.max(descendants - 1, 0) + element.num_children;
      leaves += element.isSetType() ? 1 : 0;
    }
    if (fields.isEmpty()) {
      throw new TableStateException(
          FOREIGN_FILE_UNSUPPORTED,
          "Another engine added " + ranges.location + ", whose columns have no field ids.",
          "Compact the table with that engine.");
    }
  }

  @Nullable StoredField field(int id) {
    return fields.get(id);
  }

  /** Without this, the format leaves the meaning of bounds open. */
  boolean hasOrderedBounds(StoredField field) {
    return footer.isSetColumn_orders()
        && footer.column_orders.get(field.firstLeaf).isSetTYPE_ORDER();
  }

  Type typeOf(StoredField field) {
    try {
      if (schema == null) {
        FileMetaData bare = new FileMetaData(footer.version, footer.schema, 0, List.of());
        schema =
            new ParquetMetadataConverter().fromParquetMetadata(bare).getFileMetaData().getSchema();
      }
      return schema.getType(field.ordinal);
    } catch (IOException e) {
      throw ranges.failure(e);
    }
  }

  /** Reads the offset indexes of those of these chunks that have one. */
  void locatePages(List<ColumnChunk> chunks) {
    List<ColumnChunk> unread = new ArrayList<>(chunks);
    unread.removeIf(chunk -> chunk.offset_index_length <= 0 || pages.containsKey(chunk));
    ranges.prefetchMetadata(
        unread.stream()
            .map(one -> range(one.offset_index_offset, one.offset_index_length))
            .toList());
    for (ColumnChunk chunk : unread) {
      pages.put(
          chunk, ranges.parse(chunk.offset_index_offset, Util::readOffsetIndex).page_locations);
    }
  }

  /** Empty unless {@link #locatePages} has found them. */
  List<PageLocation> pages(ColumnChunk chunk) {
    return pages.getOrDefault(chunk, List.of());
  }

  /** The position of a page's first row, or after the last page that of the next group's. */
  static long firstRow(Group group, List<PageLocation> pages, int page) {
    return page < pages.size() ? group.first + pages.get(page).first_row_index : group.end;
  }

  static Range range(long start, long count) {
    return new Range(start, start + count);
  }

  /** Fills all that remains of the second buffer. */
  @SuppressWarnings("ByteBufferBackingArray") // Each buffer wraps a whole array.
  void decompress(CompressionCodec codec, ByteBuffer from, ByteBuffer to) {
    int size = to.remaining();
    if (size == 0 || codec == CompressionCodec.UNCOMPRESSED) {
      from.get(to.array(), to.position(), size);
      return;
    }
    try {
      if (codec == CompressionCodec.ZSTD) {
        zstd = zstd == null ? new ZstdDecompressCtx() : zstd;
        if (size
            != zstd.decompressByteArray(
                to.array(), to.position(), size, from.array(), from.position(), from.remaining())) {
          throw damaged("a page is too short", null);
        }
      } else {
        // Without a configuration of its own, Parquet parses Hadoop's default XML.
        codecs = codecs == null ? new CodecFactory(new Configuration(false), 0) : codecs;
        BytesInput packed = BytesInput.from(from.array(), from.position(), from.remaining());
        BytesInput plain =
            codecs
                .getDecompressor(CompressionCodecName.fromParquet(codec))
                .decompress(packed, size);
        IOUtil.readFully(plain.toInputStream(), to.array(), to.position(), size);
      }
    } catch (IOException | ZstdException e) {
      throw damaged("a page cannot be decompressed", e);
    }
  }

  DamagedFileException damaged(String sign, @Nullable Throwable cause) {
    String message =
        "The file %s is damaged: %s. Restore the file, or run resync."
            .formatted(ranges.location, sign);
    return new DamagedFileException(message, cause);
  }

  @Override
  public void close() {
    if (zstd != null) {
      zstd.close();
    }
    if (codecs != null) {
      codecs.release();
    }
    ranges.close();
  }
}
