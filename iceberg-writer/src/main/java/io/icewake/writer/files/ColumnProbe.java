package io.icewake.writer.files;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.types.Comparators;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.column.values.bloomfilter.BloomFilter;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.jspecify.annotations.Nullable;

/**
 * The values that a look-up seeks in one column, for ruling out files and row groups. Iceberg's own
 * filters give up on bounds past 200 values.
 */
public final class ColumnProbe {
  private final NestedField field;
  private final boolean matchesAll;
  private final List<Object> sorted;

  public ColumnProbe(NestedField field, Collection<? extends @Nullable Object> values) {
    this.field = field;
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
    if (matchesAll) {
      return true;
    }
    return !between(bound(file.lowerBounds(), field), bound(file.upperBounds(), field)).isEmpty();
  }

  /** One of a file's bounds, in Iceberg's internal form, or null if the file has none. */
  public static @Nullable Object bound(
      @Nullable Map<Integer, ByteBuffer> bounds, NestedField field) {
    ByteBuffer bytes = bounds == null ? null : bounds.get(field.fieldId());
    Object value = bytes == null ? null : Conversions.fromByteBuffer(field.type(), bytes);
    return value instanceof CharSequence text ? text.toString() : value;
  }

  boolean mayMatch(ParquetFileReader file, BlockMetaData group) {
    if (matchesAll) {
      return true;
    }
    for (ColumnChunkMetaData column : group.getColumns()) {
      PrimitiveType type = column.getPrimitiveType();
      if (type.getId() != null && type.getId().intValue() == field.fieldId()) {
        Statistics<?> statistics = column.getStatistics();
        List<Object> candidates =
            statistics == null || !statistics.hasNonNullValue()
                ? sorted
                : between(read(statistics.genericGetMin()), read(statistics.genericGetMax()));
        return !candidates.isEmpty() && mayContain(file, group, column, candidates);
      }
    }
    return true;
  }

  private boolean mayContain(
      ParquetFileReader file,
      BlockMetaData group,
      ColumnChunkMetaData column,
      List<Object> values) {
    BloomFilter filter =
        column.getBloomFilterOffset() <= 0
            ? null
            : file.getBloomFilterDataReader(group).readBloomFilter(column);
    if (filter == null) {
      return true;
    }
    PrimitiveTypeName stored = column.getPrimitiveType().getPrimitiveTypeName();
    for (Object value : values) {
      long hash;
      if (value instanceof String text && stored == PrimitiveTypeName.BINARY) {
        hash = filter.hash(Binary.fromString(text));
      } else if (value instanceof ByteBuffer bytes && stored == PrimitiveTypeName.BINARY) {
        hash = filter.hash(Binary.fromConstantByteBuffer(bytes.duplicate()));
      } else if (value instanceof BigDecimal || !(value instanceof Number number)) {
        return true;
      } else if (stored == PrimitiveTypeName.INT32) {
        hash = filter.hash(number.intValue());
      } else if (stored == PrimitiveTypeName.INT64) {
        hash = filter.hash(number.longValue());
      } else {
        return true;
      }
      if (filter.findHash(hash)) {
        return true;
      }
    }
    return false;
  }

  /** A Parquet bound as a value of the field, or null where the two differ in form. */
  private @Nullable Object read(Object bound) {
    return switch (field.type().typeId()) {
      case INTEGER, DATE -> bound instanceof Integer ? bound : null;
      case LONG, TIMESTAMP -> bound instanceof Number number ? number.longValue() : null;
      case BINARY -> bound instanceof Binary bytes ? bytes.toByteBuffer() : null;
      case STRING -> bound instanceof Binary bytes ? wellFormed(bytes.toStringUsingUTF8()) : null;
      default -> null;
    };
  }

  /** Another engine may cut a bound in the middle of a character. */
  private static @Nullable String wellFormed(String text) {
    return text.indexOf(0xFFFD) < 0 ? text : null;
  }

  private List<Object> between(@Nullable Object lower, @Nullable Object upper) {
    if (lower == null || upper == null) {
      return sorted;
    }
    Comparator<Object> order = order();
    // Neither search ever finds a match, so each ends where its bound would go.
    int from = ~Collections.binarySearch(sorted, lower, (a, b) -> order.compare(a, b) < 0 ? -1 : 1);
    int to = ~Collections.binarySearch(sorted, upper, (a, b) -> order.compare(a, b) > 0 ? 1 : -1);
    return sorted.subList(from, Math.max(from, to));
  }

  private Comparator<Object> order() {
    return Comparators.forType(field.type().asPrimitiveType());
  }
}
