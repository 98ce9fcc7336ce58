package io.icewake.rows;

import io.icewake.writer.MaintenanceOptions;
import io.icewake.writer.commit.EncryptionGuard;
import io.icewake.writer.files.DataFileWriter;
import io.icewake.writer.files.FileStore;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.retention.RetentionSchedule;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.util.SnapshotUtil;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps {@code icewake.rejected_values} from gathering a file and a snapshot for every commit. */
final class RejectedValuesMaintenance {
  private static final Logger LOG = LoggerFactory.getLogger(RejectedValuesMaintenance.class);
  private static final MaintenanceOptions LIMITS =
      new MaintenanceOptions(Duration.ofDays(3650), 200, 1);
  private static final int APPENDS_BETWEEN_MERGES = 16;

  /** A merge holds up the commit that it follows. */
  private static final long MOST_MERGED_BYTES = 16 << 20;

  private RejectedValuesMaintenance() {}

  /** Follows an append. What another writer of the table gets in the way of waits for the next. */
  static void afterAppend(Table table, Clock clock) {
    try {
      if (appendsInARow(table) % APPENDS_BETWEEN_MERGES == 0) {
        merge(table, smallest(table));
      }
      TableOperations operations = ((HasTableOperations) table).operations();
      RetentionSchedule retention = new RetentionSchedule(clock, name -> false);
      retention.deleteExpired(operations, true).ifPresent(deletion -> deletion.run(() -> {}));
      retention.expire(operations, LIMITS, Long.MAX_VALUE, false);
    } catch (CommitFailedException | ValidationException e) {
      LOG.debug("Another writer came first in {}", table.name(), e);
    }
  }

  private static int appendsInARow(Table table) {
    int count = 0;
    for (Snapshot snapshot : SnapshotUtil.currentAncestors(table)) {
      if (!DataOperations.APPEND.equals(snapshot.operation())) {
        break;
      }
      count++;
    }
    return count;
  }

  /** As far as none outweighs the smaller ones together, so that a row is seldom copied. */
  private static List<DataFile> smallest(Table table) {
    List<DataFile> files = new ArrayList<>();
    try (CloseableIterable<FileScanTask> tasks = table.newScan().planFiles()) {
      for (FileScanTask task : tasks) {
        if (task.deletes().isEmpty() && task.file().format() == FileFormat.PARQUET) {
          files.add(task.file());
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot list the files of " + table.name(), e);
    }
    files.sort(Comparator.comparingLong(DataFile::fileSizeInBytes));
    int tier = 0;
    long smaller = 0;
    for (int i = 0; i < files.size() && smaller < MOST_MERGED_BYTES / 2; i++) {
      long bytes = files.get(i).fileSizeInBytes();
      tier = bytes <= smaller ? i + 1 : tier;
      smaller += bytes;
    }
    return files.subList(0, tier);
  }

  private static void merge(Table table, List<DataFile> files) {
    if (files.isEmpty()
        || table.spec().isPartitioned()
        || table.properties().containsKey(EncryptionGuard.KEY_ID)) {
      return;
    }
    FileStore store = new FileStore(table.io(), table.locationProvider());
    // A commit can land and still be reported as a conflict, so nothing is cleaned up after one.
    RewriteFiles rewrite =
        table
            .newRewrite()
            .validateFromSnapshot(table.currentSnapshot().snapshotId())
            .deleteWith(path -> {});
    Schema schema =
        TableUtil.supportsRowLineage(table)
            ? MetadataColumns.schemaWithRowLineage(table.schema())
            : table.schema();
    try (DataFileWriter merged =
        new FileWriters(store, schema, table.properties())
            .withRowGroupsOfAtMost(MOST_MERGED_BYTES / 4)
            .data(table.spec(), null, false)) {
      for (DataFile file : files) {
        try (RowReader reader = RowReader.open(table.io(), file, schema, inheritedLineage(file))) {
          while (reader.next()) {
            merged.add(PackedRow.of(reader.row()));
          }
        }
        rewrite.deleteFile(file);
      }
      rewrite.addFile(merged.finish());
    }
    rewrite.commit();
  }

  private static Map<Integer, Object> inheritedLineage(DataFile file) {
    return file.firstRowId() == null
        ? Map.of()
        : Map.of(
            MetadataColumns.ROW_ID.fieldId(),
            file.firstRowId(),
            MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER.fieldId(),
            file.dataSequenceNumber());
  }
}
