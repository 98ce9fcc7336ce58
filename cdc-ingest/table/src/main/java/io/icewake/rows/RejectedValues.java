package io.icewake.rows;

import io.icewake.catalog.InternalTables;
import io.icewake.source.RejectedValue;
import io.icewake.source.TableName;
import io.icewake.writer.commit.EncryptionGuard;
import io.icewake.writer.retention.RetentionSchedule;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotChanges;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.iceberg.util.JsonUtil;
import org.apache.iceberg.util.SnapshotUtil;

/**
 * Takes one table's rejected values to {@code icewake.rejected_values}, each exactly once.
 *
 * <p>The values go to files first. The mirror's commit stores a list of those files, and then they
 * are appended together with a mark, so that after a crash the mirror's last list can simply be
 * published again.
 */
public final class RejectedValues implements RowMapper.Rejections {
  private static final Schema SCHEMA =
      new Schema(
          Types.NestedField.required(1, "pipeline", Types.StringType.get()),
          Types.NestedField.required(2, "source_table", Types.StringType.get()),
          Types.NestedField.required(3, "row_key", Types.StringType.get()),
          Types.NestedField.required(4, "column_name", Types.StringType.get()),
          Types.NestedField.required(5, "value", Types.StringType.get()),
          Types.NestedField.required(6, "reason", Types.StringType.get()),
          Types.NestedField.required(7, "source_time", Types.TimestampType.withZone()));
  private static final String BATCH = "icewake.batch";
  private static final long BUFFER_BYTES = 4 << 20;
  private static final int RECORD_OVERHEAD = 250;

  private final Supplier<Table> loader;
  private final String pipeline;
  private final TableName source;
  private final List<Record> buffer = new ArrayList<>();
  private final List<String> files = new ArrayList<>();
  private volatile List<String> lastStaged = List.of();
  private long bufferedBytes;
  private long count;

  /**
   * Starts with nothing to publish.
   *
   * @param count how many values the table has had rejected before
   */
  public RejectedValues(Catalog catalog, String pipeline, TableName source, long count) {
    this(() -> table(catalog), pipeline, source, count);
  }

  /** The same, with what calls {@link #table} each time that it is needed. */
  public RejectedValues(Supplier<Table> loader, String pipeline, TableName source, long count) {
    this.loader = loader;
    this.pipeline = pipeline;
    this.source = source;
    this.count = count;
  }

  @Override
  public synchronized void add(
      String key, String column, RejectedValue value, long sourceTimeMicros) {
    Record record = GenericRecord.create(SCHEMA);
    record.setField("pipeline", pipeline);
    record.setField("source_table", source.toString());
    record.setField("row_key", key);
    record.setField("column_name", column);
    record.setField("value", value.original());
    record.setField("reason", value.reason());
    record.setField("source_time", DateTimeUtil.timestamptzFromMicros(sourceTimeMicros));
    buffer.add(record);
    count++;
    bufferedBytes += RECORD_OVERHEAD + key.length() + value.original().length();
    if (bufferedBytes > BUFFER_BYTES) {
      flush();
    }
  }

  public synchronized long count() {
    return count;
  }

  /** Writes out what was added since the last call, and lists it for {@link #publish}. */
  public synchronized List<String> stage() {
    if (!buffer.isEmpty()) {
      flush();
    }
    List<String> staged = List.copyOf(files);
    files.clear();
    lastStaged = staged;
    return staged;
  }

  /** Appends staged files, unless an earlier commit has done so. */
  public void publish(List<String> staged) {
    if (staged.isEmpty()) {
      return;
    }
    Table table = loader.get();
    List<DataFile> added = staged.stream().map(json -> dataFile(table, json)).toList();
    String batch = added.get(0).location();
    if (holds(table.snapshots(), batch)
        || (!staged.equals(lastStaged) && wasAppendedLongAgo(table, batch))) {
      return;
    }
    // A commit can land and still be reported as a conflict. It must then be neither repeated
    // nor cleaned up.
    AppendFiles append =
        table
            .newAppend()
            .set(BATCH, batch)
            .validateWith(ancestors -> !holds(ancestors, batch))
            .deleteWith(path -> {});
    added.forEach(append::appendFile);
    append.commit();
    RejectedValuesMaintenance.afterAppend(table, Clock.systemUTC());
  }

  private static DataFile dataFile(Table table, String json) {
    return (DataFile) JsonUtil.parse(json, node -> ContentFileParser.fromJson(node, table.specs()));
  }

  /**
   * Whether a file's append has expired: then the oldest snapshot has it, or it was merged away.
   */
  private static boolean wasAppendedLongAgo(Table table, String file) {
    Snapshot oldest = SnapshotUtil.oldestAncestor(table);
    if (oldest == null || oldest.parentId() == null) {
      return false;
    }
    // What the oldest snapshot merged away is deleted only when that snapshot expires.
    for (DataFile merged :
        SnapshotChanges.builderFor(table).snapshot(oldest).build().removedDataFiles()) {
      if (merged.location().equals(file)) {
        return true;
      }
    }
    for (ManifestFile manifest : oldest.dataManifests(table.io())) {
      try (CloseableIterable<String> paths =
          ManifestFiles.readPaths(manifest, table.io(), table.specs())) {
        for (String path : paths) {
          if (path.equals(file)) {
            return true;
          }
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    // The file may be deleted while the expired snapshots are searched, so it is looked for twice.
    return !exists(table, file)
        || RetentionSchedule.awaitsDeletion(((HasTableOperations) table).operations(), file)
        || !exists(table, file);
  }

  private static boolean exists(Table table, String file) {
    try {
      return table.io().newInputFile(file).exists();
    } catch (NotFoundException e) {
      return false;
    }
  }

  private static boolean holds(Iterable<Snapshot> snapshots, String batch) {
    for (Snapshot snapshot : snapshots) {
      if (batch.equals(snapshot.summary().get(BATCH))) {
        return true;
      }
    }
    return false;
  }

  private void flush() {
    Table table = loader.get();
    EncryptionGuard.requireNone(InternalTables.REJECTED_VALUES, table.properties());
    OutputFileFactory names =
        OutputFileFactory.builderFor(table, 0, 0).format(FileFormat.PARQUET).build();
    DataWriter<Record> writer =
        new GenericFileWriterFactory.Builder(table)
            .dataSchema(SCHEMA)
            .dataFileFormat(FileFormat.PARQUET)
            .build()
            .newDataWriter(names.newOutputFile(), table.spec(), null);
    try (writer) {
      writer.write(buffer);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    files.add(ContentFileParser.toJson(writer.toDataFile().copyWithoutStats(), table.spec()));
    buffer.clear();
    bufferedBytes = 0;
  }

  /** Loads the table, which the first rejected value creates. */
  public static Table table(Catalog catalog) {
    return InternalTables.findOrCreate(catalog, InternalTables.REJECTED_VALUES, SCHEMA);
  }
}
