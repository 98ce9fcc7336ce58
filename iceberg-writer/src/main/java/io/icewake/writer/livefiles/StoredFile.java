package io.icewake.writer.livefiles;

import static java.util.Objects.requireNonNull;

import io.icewake.writer.files.PositionDeleteReader;
import io.icewake.writer.manifests.LiveFile;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.ContentFileUtil;
import org.apache.iceberg.util.DeleteFileSet;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** A live data file, committed or not, and which of its rows are deleted by position. */
public final class StoredFile {
  /** The sequence number of what is not committed yet. */
  public static final long PENDING = Long.MAX_VALUE - 1;

  private final int id;
  private final FileIO io;
  private final PartitionSpec spec;
  private @Nullable DataFile file;
  private long sequence = PENDING;
  private @Nullable Long fileSequence;
  private List<DeleteFile> deleteFiles = List.of();
  private @Nullable RoaringBitmap committedDeletes;
  private RoaringBitmap pendingDeletes = new RoaringBitmap();

  StoredFile(int id, FileIO io, PartitionSpec spec) {
    this.id = id;
    this.io = io;
    this.spec = spec;
  }

  /** The file's number in the index's places. */
  public int id() {
    return id;
  }

  public DataFile file() {
    return requireNonNull(file, "The file is still being written");
  }

  /** Ends a pending file, whose rows could be deleted while it was being written. */
  public void written(DataFile written) {
    file = written;
  }

  /** The data sequence number, or {@link #PENDING}. */
  public long sequence() {
    return sequence;
  }

  /** A committed file, whose file sequence number is known once a manifest has shown it. */
  public LiveFile asListed() {
    return new LiveFile(file(), sequence, fileSequence);
  }

  public boolean isCommitted() {
    return sequence != PENDING;
  }

  /** One at most, unless another engine wrote them. */
  public List<DeleteFile> deleteFiles() {
    return deleteFiles;
  }

  /** The caller must not change the bitmap. */
  public RoaringBitmap committedDeletes() {
    if (committedDeletes == null) {
      committedDeletes =
          deleteFiles.isEmpty()
              ? new RoaringBitmap()
              : PositionDeleteReader.read(io, file().location(), deleteFiles);
    }
    return committedDeletes;
  }

  /** The live set, to which the open commit adds. */
  public RoaringBitmap pendingDeletes() {
    return pendingDeletes;
  }

  public boolean isDeleted(long position) {
    return pendingDeletes.contains((int) position) || committedDeletes().contains((int) position);
  }

  /** Committed and pending deletes together, in a new bitmap. */
  public RoaringBitmap allDeletes() {
    return RoaringBitmap.or(committedDeletes(), pendingDeletes);
  }

  /** The rows that no committed position delete covers. */
  public long committedRows() {
    boolean counted = deleteFiles.size() == 1 && ContentFileUtil.isFileScoped(deleteFiles.get(0));
    return file().recordCount()
        - (counted ? deleteFiles.get(0).recordCount() : committedDeletes().getLongCardinality());
  }

  /** Whether it has live rows, and at most one delete file, which is its own. */
  boolean hasCompactDeletes() {
    return deleteFiles.size() <= 1
        && deleteFiles.stream().allMatch(ContentFileUtil::isFileScoped)
        && committedRows() > 0;
  }

  /** The file as it is committed now, for another thread to read. */
  public StoredFile committedCopy() {
    StoredFile copy = new StoredFile(id, io, spec);
    copy.committed(file(), sequence);
    copy.deleteFiles = deleteFiles;
    copy.committedDeletes = committedDeletes;
    return copy;
  }

  /** The same file as if it were committed with this sequence number, and had no deletes. */
  public StoredFile withSequence(long number) {
    StoredFile copy = new StoredFile(id, io, spec);
    copy.committed(file(), number);
    return copy;
  }

  PartitionSpec spec() {
    return spec;
  }

  /**
   * Takes the file's manifest entry and delete files, and tells whether its deleted rows changed.
   */
  boolean listed(LiveFile listed, List<DeleteFile> deletes) {
    file = (DataFile) listed.file();
    sequence = listed.sequence();
    fileSequence = listed.fileSequence();
    if (DeleteFileSet.of(deletes).equals(DeleteFileSet.of(deleteFiles))) {
      deleteFiles = deletes;
      return false;
    }
    RoaringBitmap known = committedDeletes;
    deleteFiles = deletes;
    committedDeletes = null;
    return known == null || !known.equals(committedDeletes());
  }

  void committed(DataFile written, long newSequence) {
    file = written;
    sequence = newSequence;
  }

  /** Takes deletes that a compaction has committed, and keeps the other pending ones. */
  void deletesReplaced(RoaringBitmap deleted, @Nullable DeleteFile merged) {
    committedDeletes = deleted;
    deleteFiles = merged == null ? List.of() : List.of(merged);
    pendingDeletes.andNot(deleted);
  }

  void deletesCommitted(DeleteFile merged) {
    committedDeletes = allDeletes();
    committedDeletes.runOptimize();
    deleteFiles = List.of(merged);
    pendingDeletes = new RoaringBitmap();
  }
}
