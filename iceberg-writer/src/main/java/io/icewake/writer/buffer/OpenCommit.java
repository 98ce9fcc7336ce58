package io.icewake.writer.buffer;

import io.icewake.index.TableIndex;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.lookup.KeyJoin;
import io.icewake.writer.lookup.LazyIndex;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.util.List;

/**
 * Where flushed changes go under one layout: to data files, pending deletes and the index. The
 * files and the index outlast it, so the layout can change in the middle of a commit.
 */
public final class OpenCommit implements AutoCloseable {
  private final TableLayout layout;
  private final RowKeys keys;

  private final TableFiles files;
  private final FileWriters writers;
  private final LazyIndex index;
  private final WriterCounters counters;
  private final RowAppender appender;
  private final RowDeleter deleter;

  public OpenCommit(
      TableLayout layout,
      TableFiles files,
      FileWriters writers,
      LazyIndex index,
      WriterCounters counters) {
    this.layout = layout;
    this.keys = new RowKeys(layout);

    this.files = files;
    this.writers = writers;
    this.index = index;
    this.counters = counters;
    this.appender = new RowAppender(this, writers);
    this.deleter = new RowDeleter(this, writers);
  }

  public TableLayout layout() {
    return layout;
  }

  public RowKeys keys() {
    return keys;
  }

  public FileWriters writers() {
    return writers;
  }

  public boolean hasChanges() {
    return files.hasChanges() || !deleter.equalityDeletes().isEmpty();
  }

  /** Frees what a flush has left in memory, but for a few dozen kilobytes. */
  public void spill() {
    appender.output().finishFileUnlessTiny();
    deleter.equalityDeletes().writeUnlessTiny();
    deleter.removedKeys().writeUnlessTiny();
  }

  /** Writes out all that a commit would publish, so that it can be read. */
  public void seal() {
    appender.output().finishFile();
    deleter.equalityDeletes().write();
  }

  /** Writes out everything, before another layout takes over. */
  public void finish() {
    seal();
    deleter.removedKeys().write();
  }

  /** Finds the rows of the pending position deletes again, after another engine has moved rows. */
  public void relocatePendingDeletes() {
    index.unload();
    deleter.removedKeys().write();
    List<StoredFile> committed = files.committed();
    committed.forEach(file -> file.pendingDeletes().clear());
    new KeyJoin(files.store().io(), keys, committed)
        .match(files.removedKeys())
        .forEach((file, positions) -> file.pendingDeletes().or(positions));
  }

  /** Begins the next commit. */
  public void committed() {
    deleter.removedKeys().clear();
    index.committed();
  }

  @Override
  public void close() {
    appender.output().close();
  }

  TableFiles files() {
    return files;
  }

  LazyIndex index() {
    return index;
  }

  WriterCounters counters() {
    return counters;
  }

  RowAppender appender() {
    return appender;
  }

  RowDeleter deleter() {
    return deleter;
  }

  TableIndex loadedIndex() {
    TableIndex loaded = index.ifLoaded();
    if (loaded != null) {
      return loaded;
    }
    seal();
    return index.load(files, keys);
  }

  /** Reads a change's key into {@link #keys}. */
  void readKey(PackedRow row) {
    if (!keys.read(row)) {
      throw UnchangedValues.missingKey();
    }
  }
}
