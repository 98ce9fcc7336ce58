package io.icewake.writer.files;

import static io.icewake.writer.WriterErrorCode.FOREIGN_FILE_UNSUPPORTED;
import static java.util.Objects.requireNonNull;

import io.icewake.writer.TableStateException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;
import java.util.function.ObjIntConsumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.data.parquet.InternalReader;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.parquet.ParquetValueReader;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.conf.HadoopParquetConfiguration;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.hadoop.metadata.BlockMetaData;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.IntIterator;
import org.roaringbitmap.RoaringBitmap;

/**
 * Reads the rows of one Parquet file forwards, with their positions and whether or not they are
 * deleted. Columns are matched by field id and come in Iceberg's internal form.
 */
public final class RowReader implements AutoCloseable {
  private final String location;
  private final ParquetFileReader file;
  private final List<BlockMetaData> groups;
  private final boolean[] skipped;
  private final ParquetValueReader<StructLike> model;
  private final int width;
  private @Nullable StructLike record;
  private int nextGroup;
  private long groupEnd;
  private long position = -1;

  private RowReader(
      String location, ParquetFileReader file, Schema projection, Map<Integer, ?> constants) {
    this.location = location;
    this.file = file;
    MessageType stored = file.getFileMetaData().getSchema();
    file.setRequestedSchema(ParquetSchemaUtil.pruneColumns(stored, projection));
    this.groups = file.getRowGroups();
    this.skipped = new boolean[groups.size()];
    this.model = InternalReader.create(projection, stored, constants);
    this.width = projection.columns().size();
  }

  public static RowReader open(FileIO io, ContentFile<?> file, Schema projection) {
    return open(io, file, projection, Map.of());
  }

  /**
   * Opens a file whose projection has metadata columns.
   *
   * @param constants by field id, as {@code PartitionUtil.constantsMap} gives them
   */
  public static RowReader open(
      FileIO io, ContentFile<?> file, Schema projection, Map<Integer, ?> constants) {
    String location = file.location();
    if (file.format() != FileFormat.PARQUET) {
      throw new TableStateException(
          FOREIGN_FILE_UNSUPPORTED,
          "Another engine wrote " + location + ", which is not Parquet.",
          "Rewrite it as Parquet.");
    }
    long length = file.fileSizeInBytes();
    // Without a configuration of its own, Parquet parses Hadoop's default XML for every file.
    ParquetReadOptions options =
        ParquetReadOptions.builder(new HadoopParquetConfiguration(new Configuration(false)))
            .build();
    try {
      return new RowReader(
          location,
          ParquetFileReader.open(
              new ParquetInput(io.newInputFile(location, length), length), options),
          projection,
          constants);
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot read " + location, e);
    }
  }

  /** Reads the rows at these positions, each into a new array, and opens nothing for none. */
  public static void forEach(
      FileIO io,
      ContentFile<?> file,
      Schema projection,
      RoaringBitmap positions,
      ObjIntConsumer<@Nullable Object[]> action) {
    if (!positions.isEmpty()) {
      try (RowReader reader = open(io, file, projection)) {
        for (IntIterator each = positions.getIntIterator(); each.hasNext(); ) {
          int position = each.next();
          reader.seek(position);
          action.accept(reader.row(), position);
        }
      }
    }
  }

  /** Skips the row groups whose bounds or Bloom filter rule out all of these values. */
  public void narrowTo(ColumnProbe probe) {
    narrowTo(List.of(probe), firstRow -> false);
  }

  /**
   * Skips the row groups that every probe rules out, if there is any probe.
   *
   * @param known says by its first row whether to skip a group in any case
   */
  public void narrowTo(List<ColumnProbe> probes, LongPredicate known) {
    long first = 0;
    for (int group = 0; group < skipped.length; group++) {
      BlockMetaData block = groups.get(group);
      skipped[group] =
          known.test(first)
              || (!probes.isEmpty() && probes.stream().noneMatch(one -> one.mayMatch(file, block)));
      first += block.getRowCount();
    }
  }

  /** Moves to the next row, and tells whether there is one. */
  public boolean next() {
    if (position + 1 == groupEnd && !enterGroup(groupEnd)) {
      return false;
    }
    if (record != null) {
      // A reader overwrites the lists and buffers that it finds in the record, and callers keep
      // them.
      for (int field = 0; field < width; field++) {
        record.set(field, null);
      }
    }
    record = model.read(record);
    position++;
    return true;
  }

  /** Moves to a row at or after the present one, without reading the row groups between. */
  public void seek(long target) {
    boolean found = target < groupEnd || enterGroup(target);
    while (found && position < target) {
      found = next();
    }
    if (!found || position != target) {
      throw new IllegalStateException("Cannot reach row " + target + " of " + location);
    }
  }

  public long position() {
    return position;
  }

  /** The present row, in a new array. */
  public @Nullable Object[] row() {
    return row(new Object[width]);
  }

  /** The present row, in the given array. */
  public @Nullable Object[] row(@Nullable Object[] into) {
    StructLike values = requireNonNull(record);
    for (int field = 0; field < width; field++) {
      into[field] = values.get(field, Object.class);
    }
    return into;
  }

  private boolean enterGroup(long wanted) {
    while (nextGroup < groups.size()) {
      int group = nextGroup++;
      position = groupEnd - 1;
      groupEnd += groups.get(group).getRowCount();
      if (groupEnd > wanted && !skipped[group]) {
        try {
          model.setPageSource(file.readRowGroup(group));
        } catch (IOException e) {
          throw new UncheckedIOException("Cannot read " + location, e);
        }
        return true;
      }
    }
    position = groupEnd - 1;
    return false;
  }

  @Override
  public void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot close " + location, e);
    }
  }
}
