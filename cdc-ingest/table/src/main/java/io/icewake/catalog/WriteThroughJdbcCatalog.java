package io.icewake.catalog;

import io.icewake.writer.files.LocalFileIO;
import io.icewake.writer.retention.BatchDeleter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.BaseMetastoreTableOperations;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadata.MetadataLogEntry;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.SupportsBulkOperations;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Iceberg's JDBC catalog, with the same rows and files, whose commit is one write to the store and
 * one statement. Iceberg's own also queries the row twice, reads and parses the metadata that it
 * has just written, and deletes an old metadata file with a request of its own.
 */
final class WriteThroughJdbcCatalog extends JdbcCatalog {
  /** So many old metadata files, of any tables, make one request to a remote store. */
  static final int DELETE_BATCH = 50;

  private static final Duration FLUSH_TIMEOUT = Duration.ofSeconds(5);

  private static final Logger LOG = LoggerFactory.getLogger(WriteThroughJdbcCatalog.class);

  private final FileIO io;
  private final JdbcTableRows rows;
  private final boolean strict;

  /** What a kill leaves of these is removed as orphans, so only tables that are swept add any. */
  private final List<String> obsolete = new ArrayList<>();

  private WriteThroughJdbcCatalog(FileIO io, JdbcTableRows rows, boolean strict) {
    super(properties -> io, properties -> rows, true);
    this.io = io;
    this.rows = rows;
    this.strict = strict;
  }

  static JdbcCatalog open(Map<String, String> properties, FileIO io) {
    boolean strict = Boolean.parseBoolean(properties.get("jdbc.strict-mode"));
    JdbcCatalog catalog = new WriteThroughJdbcCatalog(io, new JdbcTableRows(properties), strict);
    catalog.initialize(Catalogs.NAME, properties);
    return catalog;
  }

  @Override
  protected TableOperations newTableOps(TableIdentifier table) {
    return new Operations(table);
  }

  @Override
  public void close() {
    flush();
    super.close();
  }

  /** Deletes the files that wait for a full batch. A store that is down must not delay a stop. */
  void flush() {
    CatalogTimeouts.within(
        CatalogTimeouts.THREADS,
        FLUSH_TIMEOUT,
        () -> {
          deleteObsolete(List.of(), 1);
          return true;
        });
  }

  private void deleteObsolete(List<String> more, int least) {
    List<String> batch;
    synchronized (obsolete) {
      obsolete.addAll(more);
      if (obsolete.size() < least) {
        return;
      }
      batch = List.copyOf(obsolete);
      obsolete.clear();
    }
    delete(batch);
  }

  private void delete(List<String> files) {
    try {
      BatchDeleter.deleteAll(io, files);
    } catch (RuntimeException e) {
      LOG.debug("Old metadata files are left to orphan removal", e);
    }
  }

  private final class Operations extends BaseMetastoreTableOperations {
    private final TableIdentifier table;

    Operations(TableIdentifier table) {
      this.table = table;
    }

    @Override
    protected String tableName() {
      return table.toString();
    }

    @Override
    public FileIO io() {
      return io;
    }

    @Override
    protected void doRefresh() {
      String location = rows.location(table);
      if (location != null) {
        refreshFromMetadataLocation(location);
      } else if (currentMetadataLocation() == null) {
        disableRefresh();
      } else {
        throw new NoSuchTableException("The table %s was dropped by another process", table);
      }
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // Iceberg tells versions apart by identity.
    public void commit(@Nullable TableMetadata base, TableMetadata metadata) {
      if (base != current()) {
        throw conflict(base);
      }
      if (base == metadata) {
        return;
      }
      if (base == null && strict && !namespaceExists(table.namespace())) {
        throw new NoSuchNamespaceException("The namespace of %s does not exist", table);
      }
      String location = writeNewMetadataIfRequired(base == null, metadata);
      if (base == null
          ? !rows.insert(table, location)
          : !rows.swap(table, base.metadataFileLocation(), location)) {
        throw conflict(base);
      }
      TableMetadata stored =
          TableMetadata.buildFrom(metadata).discardChanges().withMetadataLocation(location).build();
      refreshFromMetadataLocation(location, null, 0, same -> stored);
      if (base != null
          && stored.propertyAsBoolean(
              TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED,
              TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED_DEFAULT)) {
        List<MetadataLogEntry> dropped = new ArrayList<>(base.previousFiles());
        dropped.removeAll(stored.previousFiles());
        List<String> files = dropped.stream().map(MetadataLogEntry::file).toList();
        if (LocalFileIO.isLocal(location)
            || InternalTables.isReserved(table)
            || !(io instanceof SupportsBulkOperations)) {
          delete(files);
        } else {
          deleteObsolete(files, DELETE_BATCH);
        }
      }
    }

    private RuntimeException conflict(@Nullable TableMetadata base) {
      return base == null
          ? new AlreadyExistsException("Table already exists: %s", table)
          : new CommitFailedException("Cannot commit to %s, since it has changed", table);
    }
  }
}
