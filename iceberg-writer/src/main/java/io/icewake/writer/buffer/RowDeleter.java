package io.icewake.writer.buffer;

import io.icewake.index.Place;
import io.icewake.index.TableIndex;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.lookup.KeyLookup;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** Removes stored rows in the way that the index chooses. */
final class RowDeleter {
  private final OpenCommit commit;
  private final TableFiles files;
  private final WriterCounters counters;
  private final KeyFileWriter equalityDeletes;
  private final KeyFileWriter removedKeys;

  RowDeleter(OpenCommit commit, FileWriters writers) {
    this.commit = commit;
    this.files = commit.files();
    this.counters = commit.counters();
    this.equalityDeletes = new KeyFileWriter(writers, commit.keys(), files::addEqualityDeletes);
    this.removedKeys = new KeyFileWriter(writers, commit.keys(), files::addRemovedKeys);
  }

  /** Removes the row that each of these distinct keys may have. */
  void removeKeys(List<BufferEntry> entries) {
    TableIndex index = commit.loadedIndex();
    boolean anyCommitted = !files.committed().isEmpty();
    List<BufferEntry> unknown = new ArrayList<>();
    for (BufferEntry entry : entries) {
      long answer = take(index, entry);
      if (answer == TableIndex.ABSENT) {
        counters.deletesAvoided++;
      } else if (answer == TableIndex.EQUALITY && !commit.index().mistakesPendingRows()) {
        deleteByEquality(entry, anyCommitted);
      } else if (answer < 0) {
        unknown.add(entry);
      }
    }
    if (unknown.isEmpty()) {
      return;
    }
    // A key with a row in the open commit has had its committed row deleted already.
    boolean byEquality = commit.index().allowsEquality();
    // With equality deletes about, the first row found may be a dead one.
    boolean unique = byEquality || files.equalityDeletes().isEmpty();
    BitSet found = new BitSet();
    int[] missing = {unknown.size()};
    KeyLookup lookup = lookUp(unknown);
    lookup.search(
        byEquality ? files.pending() : files.all(),
        (slot, file, position) -> {
          deleteFound(index, unknown.get(slot), file, position);
          missing[0] -= found.get(slot) ? 0 : 1;
          found.set(slot);
          return !unique || missing[0] > 0;
        });
    for (int slot = found.nextClearBit(0);
        slot < unknown.size();
        slot = found.nextClearBit(slot + 1)) {
      deleteByEquality(unknown.get(slot), byEquality && anyCommitted);
    }
  }

  /**
   * Removes as many rows equal to each entry's as its count is below zero, if there are so many.
   */
  boolean removeRows(List<BufferEntry> entries) {
    if (entries.isEmpty()) {
      return true;
    }
    TableIndex index = commit.loadedIndex();
    for (BufferEntry entry : entries) {
      while (entry.count < 0 && take(index, entry) >= 0) {
        entry.count++;
      }
    }
    List<BufferEntry> unknown = entries.stream().filter(entry -> entry.count < 0).toList();
    int[] missing = {unknown.size()};
    if (missing[0] > 0) {
      KeyLookup lookup = lookUp(unknown);
      lookup.search(
          files.all(),
          (slot, file, position) -> {
            BufferEntry entry = unknown.get(slot);
            if (entry.count < 0) {
              deleteFound(index, entry, file, position);
              missing[0] -= ++entry.count == 0 ? 1 : 0;
            }
            return missing[0] > 0;
          });
    }
    return missing[0] == 0;
  }

  /** Removes the live row at a place that the index was not asked for. The entry has its key. */
  void removeAt(BufferEntry entry, long place) {
    delete(entry, files.byId(Place.file(place)), Place.row(place));
    TableIndex index = commit.index().ifLoaded();
    if (index != null) {
      index.removed(entry.high, entry.low, place);
    }
  }

  KeyFileWriter equalityDeletes() {
    return equalityDeletes;
  }

  KeyFileWriter removedKeys() {
    return removedKeys;
  }

  private long take(TableIndex index, BufferEntry entry) {
    long answer = index.take(entry.high, entry.low);
    if (answer >= 0) {
      counters.indexHits++;
      delete(entry, files.byId(Place.file(answer)), Place.row(answer));
    } else if (answer != TableIndex.ABSENT) {
      counters.indexMisses++;
    }
    return answer;
  }

  private KeyLookup lookUp(List<BufferEntry> entries) {
    commit.appender().output().finishFile();
    KeyLookup lookup = new KeyLookup(files, commit.keys());
    entries.forEach(entry -> lookup.add(entry.row()));
    return lookup;
  }

  private void deleteFound(TableIndex index, BufferEntry entry, StoredFile file, long position) {
    delete(entry, file, position);
    index.removed(entry.high, entry.low, Place.of(file.id(), position));
  }

  private void delete(BufferEntry entry, StoredFile file, long position) {
    file.pendingDeletes().add((int) position);
    counters.positionDeletes++;
    if (file.isCommitted()) {
      removedKeys.add(entry.row());
    }
  }

  private void deleteByEquality(BufferEntry entry, boolean needed) {
    if (needed) {
      equalityDeletes.add(entry.row());
      counters.equalityDeletes++;
    } else {
      counters.deletesAvoided++;
    }
  }
}
