package io.icewake.writer.table;

import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import io.icewake.writer.Shard;
import io.icewake.writer.ShardWriter;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableStateException;
import io.icewake.writer.TableWriter;
import io.icewake.writer.commit.EncryptionGuard;
import io.icewake.writer.commit.FencedTableOps;
import io.icewake.writer.commit.WriterIdentity;
import io.icewake.writer.files.FileCache;
import io.icewake.writer.lookup.LazyIndex;
import io.icewake.writer.schema.WriteProperties;
import java.time.Clock;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.jspecify.annotations.Nullable;

/** Opens the writers of one pipeline. Any thread may use it. */
public final class TableWriters {
  private final Catalog catalog;
  private final WriterOptions options;
  private final IndexBudget budget;
  private final Clock clock;
  private final FileCache cache;
  private final Set<Namespace> namespaces = ConcurrentHashMap.newKeySet();
  private final String process = UUID.randomUUID().toString();

  /** The clock tells the age of snapshots, and when maintenance is due. */
  public TableWriters(Catalog catalog, WriterOptions options, IndexBudget budget, Clock clock) {
    this(catalog, options, budget, clock, FileCache.OF_PROCESS);
  }

  /** The same, with other memory for a remote store's small files than the process's. */
  TableWriters(
      Catalog catalog, WriterOptions options, IndexBudget budget, Clock clock, FileCache cache) {
    this.cache = cache;
    this.catalog = catalog;
    this.options = options;
    this.budget = budget;
    this.clock = clock;
  }

  /**
   * Opens a table that may not exist yet. It reads the table's metadata and creates nothing.
   *
   * @throws TableStateException if the table belongs to another pipeline or source table, or to
   *     none, or asks for encryption
   */
  public TableWriter open(TableIdentifier name, TableOptions table) {
    return open(name, table, TableOperations::refresh);
  }

  /**
   * The same, for a caller that cannot wait the minutes for which a catalog tries a metadata file.
   *
   * @param refresher calls {@link TableOperations#refresh} for the writer, and may give up with an
   *     exception
   */
  public TableWriter open(
      TableIdentifier name,
      TableOptions table,
      Function<TableOperations, @Nullable TableMetadata> refresher) {
    return new IcebergTableWriter(
        state(name, table, null, refresher), table, options.formatVersion(), clock, process);
  }

  /**
   * Opens one shard of a table, as {@link #open} does a whole one. It always deletes by position,
   * since an equality delete would reach every shard's files.
   *
   * @throws TableStateException also if the table has other shards than this, or none
   */
  public ShardWriter openShard(TableIdentifier name, TableOptions table, Shard shard) {
    return new IcebergShardWriter(
        state(name, table, shard, TableOperations::refresh), table, options.formatVersion(), clock);
  }

  private WriterState state(
      TableIdentifier name,
      TableOptions table,
      @Nullable Shard shard,
      Function<TableOperations, @Nullable TableMetadata> refresher) {
    DeleteStrategy deletes = shard == null ? options.deletes() : DeleteStrategy.POSITION;
    EncryptionGuard.requireNone(name, table.properties());
    WriterIdentity owner =
        new WriterIdentity(options.pipeline(), options.epoch(), table.sourceTable(), shard);
    WriteProperties settings =
        new WriteProperties(
            options.targetFileBytes(),
            options.rowGroupBytes(),
            deletes == DeleteStrategy.POSITION,
            table.properties());
    return new WriterState(
        new FencedTableOps(catalog, name, owner, refresher, namespaces, cache),
        settings,
        new LazyIndex(budget, deletes));
  }
}
