package io.icewake.writer.table;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.io.FanoutDataWriter;
import org.apache.iceberg.io.OutputFileFactory;

/** Does to a table what Spark or Trino would, with Iceberg's stock readers and writers. */
final class OtherEngine {
  private final TableFixture bench;

  OtherEngine(TableFixture bench) {
    this.bench = bench;
  }

  /** Rewrites all data files with their rows in another order, and leaves dead delete files. */
  void compact() {
    beginCompaction().run();
  }

  /** Writes the files of {@link #compact}, and leaves the commit to the caller. */
  Runnable beginCompaction() {
    Table table = bench.table();
    List<FileScanTask> tasks = bench.tasks();
    if (tasks.isEmpty()) {
      return () -> {};
    }
    List<Record> rows = new ArrayList<>(TableFixture.records(table));
    Collections.reverse(rows);
    RewriteFiles rewrite =
        table
            .newRewrite()
            .validateFromSnapshot(table.currentSnapshot().snapshotId())
            .dataSequenceNumber(table.currentSnapshot().sequenceNumber());
    tasks.forEach(task -> rewrite.deleteFile(task.file()));
    write(table, rows).forEach(rewrite::addFile);
    return rewrite::commit;
  }

  /** Keeps the head alone, and deletes all other files. */
  void expire() {
    bench.expiredElsewhere = true;
    bench
        .table()
        .expireSnapshots()
        .expireOlderThan(Long.MAX_VALUE)
        .cleanExpiredMetadata(true)
        .commit();
  }

  void appendCopyOfFirstRow() {
    Table table = bench.table();
    table
        .newAppend()
        .appendFile(write(table, TableFixture.records(table).subList(0, 1)).get(0))
        .commit();
  }

  /** Deletes by rewriting files. */
  void delete(Predicate<Record> doomed) {
    merge(doomed, row -> {});
  }

  /** Deletes some rows and changes the others, by rewriting files. */
  void merge(Predicate<Record> doomed, Consumer<Record> update) {
    Table table = bench.table();
    var overwrite = table.newOverwrite();
    bench.tasks().forEach(task -> overwrite.deleteFile(task.file()));
    List<Record> kept = TableFixture.records(table).stream().filter(doomed.negate()).toList();
    kept.forEach(update);
    write(table, kept).forEach(overwrite::addFile);
    overwrite.commit();
  }

  /** Deletes by equality on one column, within the partition of the first data file. */
  void deleteEqual(String column, Object value) {
    Table table = bench.table();
    Schema key = table.schema().select(column);
    Record row = GenericRecord.create(key);
    row.set(0, value);
    DataFile first = firstFile();
    EqualityDeleteWriter<Record> writer =
        new GenericFileWriterFactory.Builder(table)
            .equalityFieldIds(new int[] {key.columns().get(0).fieldId()})
            .equalityDeleteRowSchema(key)
            .build()
            .newEqualityDeleteWriter(newFile(table), table.spec(), first.partition());
    try (writer) {
      writer.write(row);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
  }

  /** Deletes one position of every data file, with one delete file for them all. */
  void deleteInEveryFile(long position) {
    Table table = bench.table();
    PositionDeleteWriter<Record> writer =
        new GenericFileWriterFactory.Builder(table)
            .build()
            .newPositionDeleteWriter(newFile(table), table.spec(), null);
    try (writer) {
      bench.tasks().stream()
          .map(task -> task.file().location())
          .sorted()
          .forEach(file -> writer.write(PositionDelete.<Record>create().set(file, position)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
  }

  private DataFile firstFile() {
    return bench.tasks().stream()
        .map(FileScanTask::file)
        .min(Comparator.comparing(DataFile::dataSequenceNumber))
        .orElseThrow();
  }

  private static EncryptedOutputFile newFile(Table table) {
    return OutputFileFactory.builderFor(table, 0, 0).build().newOutputFile();
  }

  private static List<DataFile> write(Table table, List<Record> rows) {
    FanoutDataWriter<Record> writer =
        new FanoutDataWriter<>(
            new GenericFileWriterFactory.Builder(table).build(),
            OutputFileFactory.builderFor(table, 0, 0).build(),
            table.io(),
            Long.MAX_VALUE);
    PartitionKey key = new PartitionKey(table.spec(), table.schema());
    InternalRecordWrapper internal = new InternalRecordWrapper(table.schema().asStruct());
    try (writer) {
      for (Record row : rows) {
        key.partition(internal.wrap(row));
        writer.write(row, table.spec(), table.spec().isPartitioned() ? key : null);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return writer.result().dataFiles();
  }
}
