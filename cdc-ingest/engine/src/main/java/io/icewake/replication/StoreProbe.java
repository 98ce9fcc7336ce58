package io.icewake.replication;

import io.icewake.writer.files.FileStore;
import io.icewake.writer.livefiles.TableFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.UUID;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.io.OutputFile;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Does to a table's files what a commit would, and changes nothing. The checkpoint waits for each
 * of its commits, and a store may take minutes to refuse one. So a failing table must pass this
 * first, on a thread that nobody waits for.
 */
final class StoreProbe {
  private static final Logger LOG = LoggerFactory.getLogger(StoreProbe.class);

  private StoreProbe() {}

  /** Reads the manifests, and writes a file to each folder, under a name that a sweep knows. */
  static Table run(Table table) {
    FileStore store = new FileStore(table.io(), table.locationProvider());
    new TableFiles(store).reload(table.currentSnapshot(), table.specs());
    write(table, store.newFile(".part"));
    TableOperations operations = ((HasTableOperations) table).operations();
    String manifest = operations.metadataFileLocation(UUID.randomUUID() + "-m0.avro");
    write(table, table.io().newOutputFile(manifest));
    return table;
  }

  private static void write(Table table, OutputFile file) {
    try {
      file.createOrOverwrite().close();
    } catch (IOException | RuntimeException e) {
      String message = "The store takes no new file such as " + file.location();
      throw new UncheckedIOException(message, new IOException(message, e));
    }
    try {
      table.io().deleteFile(file.location());
    } catch (RuntimeException e) {
      LOG.debug("{} is left to orphan removal.", file.location());
    }
  }
}
