package io.icewake.writer.files;

import io.icewake.writer.files.FileRanges.Range;
import io.icewake.writer.files.ParquetFile.Group;
import io.icewake.writer.files.ParquetFile.StoredField;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.types.Comparators;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.UUIDUtil;
import org.apache.parquet.column.values.bloomfilter.BlockSplitBloomFilter;
import org.apache.parquet.column.values.bloomfilter.XxHash;
import org.apache.parquet.format.BloomFilterHeader;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnIndex;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.PageLocation;
import org.apache.parquet.format.Statistics;
import org.apache.parquet.format.Util;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * The values that a look-up seeks in one column, for ruling out files, row groups and pages.
 * Iceberg's own filters give up on bounds past 200 values.
 */
public final class ColumnProbe {
  private static final int BLOOM_BLOCK_BYTES = 32;

  /** One read of a local disk takes about as long as so many more bytes would. */
  private static final int BYTES_PER_READ = 4096;

  /** So many values touch most pages of a row group, and the rest are not worth hashing. */
  private static final int MOST_PASSED = 64;

  /** A row group's part of the column, and the values that it may have. */
  private record Candidate(Group group, ColumnChunk chunk, List<Object> values) {}

  private final NestedField field;
  private final boolean matchesAll;
  private final List<Object> sorted;

  /** Whether {@link #sorted} only stands for the values from {@link #least} to {@link #most}. */
  private final boolean isRange;

  private final @Nullable Object least;
  private final @Nullable Object most;

  /** Seeks all values between two, both included. Null is no bound. */
  public ColumnProbe(NestedField field, @Nullable Object least, @Nullable Object most) {
    this.field = field;
    this.isRange = true;
    this.least = least;
    this.most = most;
    this.sorted = Stream.of(least, most).filter(Objects::nonNull).toList();
    this.matchesAll =
        sorted.isEmpty() || !hasBounds(field.type()) || field.type().typeId() == Type.TypeID.UUID;
  }

  public ColumnProbe(NestedField field, Collection<? extends @Nullable Object> values) {
    this.field = field;
    this.isRange = false;
    this.least = null;
    this.most = null;
    this.sorted = new ArrayList<>(values.size());
    for (Object value : values) {
      if (value != null) {
        sorted.add(value);
      }
    }
    this.matchesAll = sorted.size() < values.size() || !hasBounds(field.type());
    if (!matchesAll) {
      sorted.sort(order());
    }
  }

  /** Whether bounds on this type cover every value but null. Those of floats leave out NaN. */
  public static boolean hasBounds(Type type) {
    return type.isPrimitiveType()
        && type.typeId() != Type.TypeID.FLOAT
        && type.typeId() != Type.TypeID.DOUBLE;
  }

  public boolean mayMatch(ContentFile<?> file) {
    return matchesAll
        || !between(sorted, bound(file.lowerBounds(), field), bound(file.upperBounds(), field))
            .isEmpty();
  }

  /**
   * One of a file's bounds, in Iceberg's internal form, or null if the file has none. Those of a
   * uuid are of no use, since Parquet finds them unsigned and Iceberg merges them as signed.
   */
  public static @Nullable Object bound(
      @Nullable Map<Integer, ByteBuffer> bounds, NestedField field) {
    ByteBuffer bytes =
        bounds == null || field.type().typeId() == Type.TypeID.UUID
            ? null
            : bounds.get(field.fieldId());
    Object value = bytes == null ? null : Conversions.fromByteBuffer(field.type(), bytes);
    return value instanceof CharSequence text ? text.toString() : value;
  }

  /** Each step reads what it needs of all row groups together, for the sake of a remote store. */
  RoaringBitmap mayMatch(ParquetFile file) {
    RoaringBitmap rows = new RoaringBitmap();
    StoredField stored = matchesAll ? null : file.field(field.fieldId());
    StoredValue form = stored == null ? null : StoredValue.of(field, stored.element());
    if (stored == null || form == null) {
      file.groups.forEach(group -> rows.add(group.first(), group.end()));
      return rows;
    }
    boolean ordered = file.hasOrderedBounds(stored);
    List<Candidate> candidates = new ArrayList<>();
    List<Candidate> filtered = new ArrayList<>();
    for (Group group : file.groups) {
      ColumnChunk chunk = group.chunks().get(stored.firstLeaf());
      Statistics bounds = ordered ? chunk.meta_data.statistics : null;
      Object lower = bounds == null ? null : form.bound(bounds.min_value);
      Object upper = bounds == null ? null : form.bound(bounds.max_value);
      List<Object> values = between(sorted, lower, upper);
      // Serial keys fill their range, so their filter would rule out next to nothing.
      boolean dense =
          lower instanceof Number least
              && upper instanceof Number greatest
              && greatest.doubleValue() - least.doubleValue() < 2.0 * (group.end() - group.first())
              && chunk.column_index_length > 0;
      if (!values.isEmpty()) {
        (chunk.meta_data.bloom_filter_offset > 0 && form.isHashable() && !dense && !isRange
                ? filtered
                : candidates)
            .add(new Candidate(group, chunk, values));
      }
    }
    candidates.addAll(passBloomFilters(file.ranges, form, filtered));
    List<Candidate> indexed = new ArrayList<>();
    for (Candidate each : candidates) {
      if (ordered && each.chunk.column_index_length > 0 && each.chunk.offset_index_length > 0) {
        indexed.add(each);
      } else {
        rows.add(each.group.first(), each.group.end());
      }
    }
    addPages(file, form, indexed, rows);
    return rows;
  }

  private static List<Candidate> passBloomFilters(
      FileRanges ranges, StoredValue form, List<Candidate> candidates) {
    List<Range> filters = new ArrayList<>();
    for (Candidate each : candidates) {
      ColumnMetaData column = each.chunk.meta_data;
      if (ranges.remote && column.bloom_filter_length > 0) {
        filters.add(ParquetFile.range(column.bloom_filter_offset, column.bloom_filter_length));
      }
    }
    ranges.prefetchMetadata(filters);
    List<Candidate> passed = new ArrayList<>();
    for (Candidate each : candidates) {
      List<Object> values = passBloomFilter(ranges, form, each);
      if (!values.isEmpty()) {
        passed.add(new Candidate(each.group, each.chunk, values));
      }
    }
    return passed;
  }

  /** A value's bits lie in one block, so a few values need only their blocks to be read. */
  private static List<Object> passBloomFilter(FileRanges ranges, StoredValue form, Candidate each) {
    BloomFilterHeader header =
        ranges.parse(each.chunk.meta_data.bloom_filter_offset, Util::readBloomFilterHeader);
    long start = ranges.parsedEnd();
    long blocks = header.numBytes / BLOOM_BLOCK_BYTES;
    if (blocks <= 0
        || !header.algorithm.isSetBLOCK()
        || !header.hash.isSetXXHASH()
        || !header.compression.isSetUNCOMPRESSED()) {
      return each.values;
    }
    boolean few = !ranges.remote && each.values.size() < header.numBytes / BYTES_PER_READ;
    BlockSplitBloomFilter whole = few ? null : filter(ranges.read(start, header.numBytes));
    XxHash function = new XxHash();
    List<Object> passed = new ArrayList<>();
    for (Object value : each.values) {
      long hash = function.hashBytes(form.hashed(value));
      long block = start + BLOOM_BLOCK_BYTES * (((hash >>> 32) * blocks) >>> 32);
      if ((whole != null ? whole : filter(ranges.read(block, BLOOM_BLOCK_BYTES))).findHash(hash)) {
        passed.add(value);
      }
      if (passed.size() > MOST_PASSED) {
        return each.values;
      }
    }
    return passed;
  }

  private static BlockSplitBloomFilter filter(ByteBuffer bits) {
    return new BlockSplitBloomFilter(ByteBuffers.toByteArray(bits));
  }

  private void addPages(
      ParquetFile file, StoredValue form, List<Candidate> candidates, RoaringBitmap rows) {
    List<ColumnChunk> chunks = candidates.stream().map(Candidate::chunk).toList();
    file.locatePages(chunks);
    file.ranges.prefetchMetadata(
        chunks.stream()
            .map(chunk -> ParquetFile.range(chunk.column_index_offset, chunk.column_index_length))
            .toList());
    for (Candidate each : candidates) {
      List<PageLocation> pages = file.pages(each.chunk);
      ColumnIndex index = file.ranges.parse(each.chunk.column_index_offset, Util::readColumnIndex);
      if (index.null_pages.size() != pages.size()) {
        throw file.damaged("its two page indexes disagree", null);
      }
      for (int page = 0; page < pages.size(); page++) {
        if (!index.null_pages.get(page)
            && !between(
                    each.values,
                    form.bound(index.min_values.get(page)),
                    form.bound(index.max_values.get(page)))
                .isEmpty()) {
          rows.add(
              ParquetFile.firstRow(each.group, pages, page),
              ParquetFile.firstRow(each.group, pages, page + 1));
        }
      }
    }
  }

  private List<Object> between(
      List<Object> values, @Nullable Object lower, @Nullable Object upper) {
    if (lower == null || upper == null) {
      return values;
    }
    Comparator<Object> order = order();
    if (isRange) {
      boolean overlaps =
          (least == null || order.compare(least, upper) <= 0)
              && (most == null || order.compare(most, lower) >= 0);
      return overlaps ? values : List.of();
    }
    // Neither search ever finds a match, so each ends where its bound would go.
    int from = ~Collections.binarySearch(values, lower, (a, b) -> order.compare(a, b) < 0 ? -1 : 1);
    int to = ~Collections.binarySearch(values, upper, (a, b) -> order.compare(a, b) > 0 ? 1 : -1);
    return values.subList(from, Math.max(from, to));
  }

  /** Parquet's order. */
  private Comparator<Object> order() {
    return field.type().typeId() == Type.TypeID.UUID
        ? Comparator.comparing(id -> UUIDUtil.convert((UUID) id), Arrays::compareUnsigned)
        : Comparators.forType(field.type().asPrimitiveType());
  }
}
