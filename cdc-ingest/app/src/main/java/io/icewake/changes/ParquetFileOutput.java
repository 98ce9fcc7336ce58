package io.icewake.changes;

import static io.icewake.app.AppErrorCode.OUTPUT_FAILED;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;

import io.icewake.failure.Failures;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.writer.feed.Change;
import io.icewake.writer.feed.ChangeSet;
import io.icewake.writer.files.ArrayStruct;
import io.icewake.writer.files.FileStore;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.LocalFileIO;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RollingRowWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Writes each set as Parquet files, which get their names only once all are on the disk. A name
 * depends on the range alone, so a set that is written again replaces itself.
 */
public final class ParquetFileOutput implements ChangeOutput {
  private static final Map<String, String> PROPERTIES =
      Map.of(
          TableProperties.PARQUET_COMPRESSION, "zstd",
          TableProperties.PARQUET_COMPRESSION_LEVEL, "1",
          TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, Integer.toString(8 << 20),
          TableProperties.WRITE_TARGET_FILE_SIZE_BYTES, Integer.toString(128 << 20),
          TableProperties.DEFAULT_WRITE_METRICS_MODE, "none");

  private final Path folder;
  private final String table;
  private final Consumer<Path> published;

  /**
   * Makes the folder if need be.
   *
   * @param table begins the files' names
   */
  public ParquetFileOutput(Path folder, String table, Consumer<Path> published) {
    this.folder = folder;
    this.table = table.replaceAll("[^\\p{L}\\p{N}_.]", "_");
    this.published = published;
    // The store makes folders durably, as it does for any file.
    FileStore probe = store();
    try {
      probe.newFile("").create().close();
    } catch (IOException | UncheckedIOException e) {
      throw new SetupException(
          OUTPUT_FAILED,
          "Cannot write to %s.".formatted(folder),
          "Give --output a folder that this user can make and write.",
          e);
    } finally {
      probe.discardAll();
    }
  }

  @Override
  public void write(ChangeSet set, RowStream stream) {
    FileStore store = store();
    ParquetColumnNames names = new ParquetColumnNames();
    List<Path> temporaries = new ArrayList<>();
    try (RollingRowWriter files =
        new RollingRowWriter(
            new FileWriters(store, schema(set, names), PROPERTIES),
            PartitionSpec.unpartitioned(),
            (file, full) -> temporaries.add(LocalFileIO.path(file.location())))) {
      stream.read(set, change -> files.add(row(set, change)));
      files.finishFile();
      for (Path temporary : temporaries) {
        names.restore(temporary);
      }
      publish(temporaries, name(set, stream));
    } catch (IOException e) {
      String cause = "Cannot write to " + folder + ": " + Failures.describe(e);
      throw new OutageException(OUTPUT_FAILED, cause, "", e);
    } finally {
      store.discardAll();
    }
  }

  /** Each set is on the disk when it has been written. */
  @Override
  public void sync() {}

  private void publish(List<Path> temporaries, String name) throws IOException {
    List<Path> files = new ArrayList<>();
    for (Path temporary : temporaries) {
      Path file = folder.resolve("%s-%05d.parquet".formatted(name, files.size() + 1));
      files.add(Files.move(temporary, file, ATOMIC_MOVE));
    }
    if (!files.isEmpty()) {
      try (FileChannel names = FileChannel.open(folder)) {
        names.force(true);
      }
    }
    files.forEach(published);
  }

  /** In the order of their names, a consumer's files are in the order in which to apply them. */
  private String name(ChangeSet set, RowStream stream) {
    Snapshot from = set.from();
    return "%s-%s-%010d-%010d"
        .formatted(
            table,
            stream.name().toLowerCase(Locale.ROOT),
            from == null ? 0 : from.sequenceNumber(),
            set.to().sequenceNumber());
  }

  private FileStore store() {
    return new FileStore(
        new LocalFileIO(), new TemporaryLocations(folder.toAbsolutePath().toString()));
  }

  /** Hidden, and by another extension, so that no reader of the folder takes them. */
  private record TemporaryLocations(String folder) implements LocationProvider {
    @Override
    public String newDataLocation(String name) {
      return "file:" + folder + "/." + name + ".tmp";
    }

    @Override
    public String newDataLocation(PartitionSpec spec, StructLike partition, String name) {
      return newDataLocation(name);
    }
  }

  private static Schema schema(ChangeSet set, ParquetColumnNames names) {
    return new Schema(
        required(1, "op", Types.StringType.get()),
        optional(2, "before", names.placeholders(set.beforeSchema())),
        optional(3, "after", names.placeholders(set.schema())),
        required(4, "snapshot", Types.LongType.get()),
        required(5, "sequence", Types.LongType.get()),
        required(6, "ts_ms", Types.LongType.get()),
        required(7, "schema_id", Types.IntegerType.get()));
  }

  private static PackedRow row(ChangeSet set, Change change) {
    @Nullable Object[] values = {
      ChangeOutput.code(change.op()),
      struct(change.before()),
      struct(change.after()),
      set.to().snapshotId(),
      set.to().sequenceNumber(),
      set.to().timestampMillis(),
      set.schema().schemaId()
    };
    return PackedRow.of(values);
  }

  private static @Nullable ArrayStruct struct(@Nullable List<@Nullable Object> values) {
    return values == null ? null : new ArrayStruct().wrap(values.toArray());
  }
}
