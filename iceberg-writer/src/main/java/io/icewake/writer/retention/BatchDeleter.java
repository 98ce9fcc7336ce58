package io.icewake.writer.retention;

import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.SupportsBulkOperations;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Deletes files in batches where the store can. */
public final class BatchDeleter {
  private static final Logger LOG = LoggerFactory.getLogger(BatchDeleter.class);
  private static final int BATCH = 250;

  private final FileIO io;
  private final Runnable pause;
  private final List<String> batch = new ArrayList<>();
  private long count;

  BatchDeleter(FileIO io, Runnable pause) {
    this.io = io;
    this.pause = pause;
  }

  /** Deletes files that may be gone already. */
  public static void deleteAll(FileIO io, List<String> locations) {
    BatchDeleter deleter = new BatchDeleter(io, () -> {});
    locations.forEach(deleter::delete);
    deleter.flush();
  }

  void delete(String location) {
    batch.add(location);
    if (batch.size() == BATCH) {
      flush();
    }
  }

  /** Deletes what is waiting, and returns the number of files deleted so far. */
  long flush() {
    if (io instanceof SupportsBulkOperations bulk && batch.size() > 1) {
      pause.run();
      bulk.deleteFiles(batch);
    } else {
      for (String location : batch) {
        pause.run();
        try {
          io.deleteFile(location);
        } catch (NotFoundException e) {
          LOG.debug("{} was deleted before", location, e);
        }
      }
    }
    count += batch.size();
    batch.clear();
    return count;
  }
}
