package io.icewake.writer.files;

import io.icewake.writer.files.PackedRow.Tag;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.DoubleFieldMetrics;
import org.apache.iceberg.FieldMetrics;
import org.apache.iceberg.FloatFieldMetrics;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.data.parquet.InternalWriter;
import org.apache.iceberg.parquet.ParquetValueWriter;
import org.apache.iceberg.parquet.TripleWriter;
import org.apache.iceberg.types.Type.TypeID;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.parquet.column.ColumnWriteStore;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;

/**
 * Gives Parquet's columns a packed row's numbers and bytes. Iceberg's own writer of each field
 * takes what has no packed bytes, and what does not fit the column, which it then refuses.
 */
final class PackedRowWriter implements ParquetValueWriter<PackedRow> {
  private final List<FieldWriter> fields = new ArrayList<>();

  PackedRowWriter(Schema schema, MessageType parquet) {
    for (int at = 0; at < schema.columns().size(); at++) {
      NestedField field = schema.columns().get(at);
      // Parquet has no column for this type.
      if (field.type().typeId() != TypeID.UNKNOWN) {
        fields.add(new FieldWriter(at, field, parquet.getType(fields.size())));
      }
    }
  }

  @Override
  public void write(int repetitionLevel, PackedRow row) {
    for (FieldWriter field : fields) {
      field.write(row);
    }
  }

  @Override
  public List<TripleWriter<?>> columns() {
    return fields.stream().flatMap(field -> field.iceberg.columns().stream()).toList();
  }

  @Override
  public void setColumnStore(ColumnWriteStore store) {
    fields.forEach(field -> field.iceberg.setColumnStore(store));
  }

  @Override
  public Stream<FieldMetrics<?>> metrics() {
    return fields.stream().flatMap(field -> field.iceberg.metrics().map(field::withPackedValues));
  }

  private static final class FieldWriter {
    private final int at;
    private final ParquetValueWriter<StructLike> iceberg;
    private final StructLike unpacked = new ArrayStruct().wrap(new Object[1]);
    private final TripleWriter<?> column;
    private final @Nullable Tag packedTag;
    private final Types.@Nullable DecimalType decimal;
    private final @Nullable PrimitiveTypeName physical;
    private final byte[] fixed;
    private final FloatFieldMetrics.Builder floats;
    private final DoubleFieldMetrics.Builder doubles;

    FieldWriter(int at, NestedField field, Type parquet) {
      this.at = at;
      iceberg = InternalWriter.create(Types.StructType.of(field), new MessageType("row", parquet));
      column = iceberg.columns().get(0);
      packedTag =
          switch (field.type().typeId()) {
            case BOOLEAN -> Tag.BOOLEAN;
            case INTEGER, DATE -> Tag.INT;
            case LONG, TIME, TIMESTAMP -> Tag.LONG;
            case FLOAT -> Tag.FLOAT;
            case DOUBLE -> Tag.DOUBLE;
            case DECIMAL -> Tag.DECIMAL;
            case STRING -> Tag.TEXT;
            case BINARY -> Tag.BINARY;
            default -> null;
          };
      decimal = field.type() instanceof Types.DecimalType type ? type : null;
      physical = decimal == null ? null : parquet.asPrimitiveType().getPrimitiveTypeName();
      fixed = new byte[decimal == null ? 0 : parquet.asPrimitiveType().getTypeLength()];
      floats = new FloatFieldMetrics.Builder(field.fieldId());
      doubles = new DoubleFieldMetrics.Builder(field.fieldId());
    }

    void write(PackedRow row) {
      Tag tag = row.tag(at);
      if (tag != packedTag) {
        writeUnpacked(row);
        return;
      }
      byte[] bytes = row.bytes;
      int start = row.start(at);
      if (tag == Tag.LONG) {
        column.writeLong(0, (long) PackedRow.LONGS.get(bytes, start));
      } else if (tag == Tag.TEXT || tag == Tag.BINARY) {
        // As "reused", Parquet copies the bounds and dictionary entries and so pins no whole row.
        column.writeBinary(0, Binary.fromReusedByteArray(bytes, start, row.end(at) - start));
      } else if (tag == Tag.INT) {
        column.writeInteger(0, (int) PackedRow.INTS.get(bytes, start));
      } else if (tag == Tag.BOOLEAN) {
        column.writeBoolean(0, bytes[start] != 0);
      } else if (decimal != null) {
        writeDecimal(row, decimal);
      } else if (tag == Tag.FLOAT) {
        float value = Float.intBitsToFloat(row.intAt(at));
        column.writeFloat(0, value);
        floats.addValue(value);
      } else {
        double value = Double.longBitsToDouble(row.longAt(at));
        column.writeDouble(0, value);
        doubles.addValue(value);
      }
    }

    private void writeUnpacked(PackedRow row) {
      unpacked.set(0, row.get(at));
      iceberg.write(0, unpacked);
      unpacked.set(0, null);
    }

    private void writeDecimal(PackedRow row, Types.DecimalType type) {
      if (row.scale(at) != type.scale() || row.precision(at) > type.precision()) {
        writeUnpacked(row);
      } else if (physical == PrimitiveTypeName.INT32) {
        column.writeInteger(0, (int) row.longAt(at));
      } else if (physical == PrimitiveTypeName.INT64) {
        column.writeLong(0, row.longAt(at));
      } else {
        int length = row.length(at) - 2;
        Arrays.fill(fixed, (byte) (row.bytes[row.start(at)] >> 7));
        System.arraycopy(row.bytes, row.start(at), fixed, fixed.length - length, length);
        column.writeBinary(0, Binary.fromReusedByteArray(fixed));
      }
    }

    /** Of a float or a double, Iceberg's writer has seen only the nulls. */
    FieldMetrics<?> withPackedValues(FieldMetrics<?> seen) {
      if (packedTag != Tag.FLOAT && packedTag != Tag.DOUBLE) {
        return seen;
      }
      FieldMetrics<?> packed = packedTag == Tag.FLOAT ? floats.build() : doubles.build();
      return new FieldMetrics<>(
          seen.id(),
          seen.valueCount() + packed.valueCount(),
          seen.nullValueCount(),
          packed.nanValueCount(),
          packed.lowerBound(),
          packed.upperBound(),
          packed.originalType());
    }
  }
}
