package io.icewake.catalog;

import java.util.function.Supplier;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.hadoop.HadoopCatalog;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.jspecify.annotations.Nullable;

/**
 * The Hadoop catalog, for tables to which several processes commit.
 *
 * <p>Iceberg's own counts on from the last version that a process has seen, and commits delete old
 * versions. So a process that has fallen far behind can no longer refresh, and its commit succeeds
 * under a number that has become free again, which forks the table.
 */
public final class SharedHadoopCatalog extends HadoopCatalog {
  @Override
  protected TableOperations newTableOps(TableIdentifier identifier) {
    return new ReopeningOperations(() -> super.newTableOps(identifier));
  }

  private static final class ReopeningOperations implements TableOperations {
    private final Supplier<TableOperations> opener;
    private volatile TableOperations versions;
    private @Nullable String uuid;

    ReopeningOperations(Supplier<TableOperations> opener) {
      this.opener = opener;
      this.versions = opener.get();
    }

    @Override
    public @Nullable TableMetadata current() {
      return read(() -> versions.current());
    }

    @Override
    public @Nullable TableMetadata refresh() {
      return read(() -> versions.refresh());
    }

    @Override
    public synchronized void commit(@Nullable TableMetadata base, TableMetadata metadata) {
      refresh();
      versions.commit(base, metadata);
    }

    private synchronized @Nullable TableMetadata read(Supplier<@Nullable TableMetadata> reader) {
      try {
        TableMetadata table = reader.get();
        uuid = table == null ? null : table.uuid();
        return table;
      } catch (ValidationException versionIsGone) {
        TableOperations anew = opener.get();
        TableMetadata table = anew.current();
        if (table == null || (uuid != null && !uuid.equals(table.uuid()))) {
          throw new NoSuchTableException(versionIsGone, "The table was dropped or replaced");
        }
        versions = anew;
        return table;
      }
    }

    @Override
    public FileIO io() {
      return versions.io();
    }

    @Override
    public String metadataFileLocation(String fileName) {
      return versions.metadataFileLocation(fileName);
    }

    @Override
    public LocationProvider locationProvider() {
      current();
      return versions.locationProvider();
    }

    @Override
    public TableOperations temp(TableMetadata uncommitted) {
      return versions.temp(uncommitted);
    }
  }
}
