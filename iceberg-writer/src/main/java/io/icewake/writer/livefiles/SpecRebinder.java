package io.icewake.writer.livefiles;

import io.icewake.writer.files.ArrayStruct;
import java.util.List;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileMetadata;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Rebuilds a pending file's metadata under the table's own copy of its partition spec. When the
 * file was written, the spec may have had no id yet, and a partition column may since have been
 * widened.
 */
public final class SpecRebinder {
  private SpecRebinder() {}

  static DataFile of(DataFile file, PartitionSpec spec) {
    return of(file, spec, file.partition());
  }

  /** The same with other partition values. */
  public static DataFile of(DataFile file, PartitionSpec spec, StructLike values) {
    List<NestedField> fields = spec.partitionType().fields();
    @Nullable Object[] partition = new Object[fields.size()];
    for (int i = 0; i < partition.length; i++) {
      partition[i] = values.get(i, Object.class);
      if (partition[i] instanceof Number number) {
        if (fields.get(i).type().typeId() == Type.TypeID.LONG) {
          partition[i] = number.longValue();
        } else if (fields.get(i).type().typeId() == Type.TypeID.DOUBLE) {
          partition[i] = number.doubleValue();
        }
      }
    }
    return DataFiles.builder(spec)
        .withPath(file.location())
        .withFormat(file.format())
        .withPartition(new ArrayStruct().wrap(partition))
        .withFileSizeInBytes(file.fileSizeInBytes())
        .withMetrics(metrics(file))
        .withSplitOffsets(file.splitOffsets())
        .build();
  }

  static DeleteFile of(DeleteFile file, PartitionSpec unpartitioned) {
    return FileMetadata.deleteFileBuilder(unpartitioned)
        .ofEqualityDeletes(file.equalityFieldIds().stream().mapToInt(Integer::intValue).toArray())
        .withPath(file.location())
        .withFormat(file.format())
        .withFileSizeInBytes(file.fileSizeInBytes())
        .withMetrics(metrics(file))
        .withSplitOffsets(file.splitOffsets())
        .build();
  }

  private static Metrics metrics(ContentFile<?> file) {
    return new Metrics(
        file.recordCount(),
        file.columnSizes(),
        file.valueCounts(),
        file.nullValueCounts(),
        file.nanValueCounts(),
        file.lowerBounds(),
        file.upperBounds());
  }
}
