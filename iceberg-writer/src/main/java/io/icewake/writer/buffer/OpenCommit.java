package io.icewake.writer.buffer;

import io.icewake.index.TableIndex;
import io.icewake.writer.Unchanged;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.inventory.StoredFile;
import io.icewake.writer.inventory.TableFiles;
import io.icewake.writer.lookup.KeyJoin;
import io.icewake.writer.lookup.LazyIndex;
import io.icewake.writer.schema.Layout;
import io.icewake.writer.schema.RowKeys;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where flushed changes go under one layout: to data files, pending deletes and the index. The
 * files and the index outlast it, so the layout can change in the middle of a commit.
 */
public final class OpenCommit implements AutoCloseable {
  private final Layout layout;
  private final RowKeys keys;
  private final int[] keyPositions;
  private final TableFiles files;
  private final FileWriters writers;
  private final LazyIndex index;
  private final Counters counters;
  private final Appender appender;
  private final Remover remover;

  public OpenCommit(
      Layout layout, TableFiles files, FileWriters writers, LazyIndex index, Counters counters) {
    this.layout = layout;
    this.keys = new RowKeys(layout);
    this.keyPositions = keys.positions();
    this.files = files;
    this.writers = writers;
    this.index = index;
    this.counters = counters;
    this.appender = new Appender(this, writers);
    this.remover = new Remover(this, writers);
  }

  public Layout layout() {
    return layout;
  }

  public RowKeys keys() {
    return keys;
  }

  public FileWriters writers() {
    return writers;
  }

  public boolean hasChanges() {
    return files.hasChanges() || !remover.equalityDeletes().isEmpty();
  }

  /** Frees what a flush has left in memory, but for a few dozen kilobytes. */
  public void spill() {
    appender.finishFileUnlessTiny();
    remover.equalityDeletes().writeUnlessTiny();
    remover.removedKeys().writeUnlessTiny();
  }

  /** Writes out all that a commit would publish, so that it can be read. */
  public void seal() {
    appender.finishFile();
    remover.equalityDeletes().write();
  }

  /** Writes out everything, before another layout takes over. */
  public void finish() {
    seal();
    remover.removedKeys().write();
  }

  /** Finds the rows of the pending position deletes again, after another engine has moved rows. */
  public void mend() {
    index.unload();
    remover.removedKeys().write();
    List<StoredFile> committed = files.committed();
    committed.forEach(file -> file.pendingDeletes().clear());
    KeyJoin.match(files.store().io(), keys, files.removedKeys(), committed)
        .forEach((file, positions) -> file.pendingDeletes().or(positions));
  }

  /** Begins the next commit. */
  public void committed() {
    remover.removedKeys().clear();
    index.committed();
  }

  @Override
  public void close() {
    appender.abandon();
  }

  TableFiles files() {
    return files;
  }

  LazyIndex index() {
    return index;
  }

  Counters counters() {
    return counters;
  }

  Appender appender() {
    return appender;
  }

  Remover remover() {
    return remover;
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
  void readKey(@Nullable Object[] row) {
    if (!keys.read(row)) {
      throw UnchangedValues.missingKey();
    }
  }

  /** Tells whether two rows have different keys, after filling the newer key from the older. */
  boolean changesKey(@Nullable Object[] before, @Nullable Object[] row) {
    boolean changed = false;
    for (int position : keyPositions) {
      if (row[position] instanceof Unchanged) {
        row[position] = before[position];
      }
      changed |= !Objects.equals(row[position], before[position]);
    }
    return changed;
  }
}
