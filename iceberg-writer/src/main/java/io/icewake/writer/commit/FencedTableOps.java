package io.icewake.writer.commit;

import static io.icewake.writer.WriterErrorCode.RESYNC_REQUIRED;
import static io.icewake.writer.WriterErrorCode.TABLE_NAME_TAKEN;
import static java.util.Objects.requireNonNull;

import io.icewake.writer.Shard;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableStateException;
import io.icewake.writer.files.CachingFileIO;
import io.icewake.writer.files.FileCache;
import io.icewake.writer.manifests.HeadManifests;
import java.time.Clock;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.BaseTransaction;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StaticTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.rest.RESTCatalog;
import org.jspecify.annotations.Nullable;

/**
 * One writer's {@link TableOperations}, fenced by epoch and commit id. It knows the last commit
 * that this writer saw or made, and fails on any other commit of the pipeline, except another
 * shard's.
 */
public final class FencedTableOps {
  /** For one commit that conflicts only with moved tags. */
  private static final int MAX_ATTEMPTS = 20;

  private final Catalog catalog;
  private final TableIdentifier name;
  private final WriterIdentity owner;
  private final Function<TableOperations, @Nullable TableMetadata> refresher;
  private final Set<Namespace> namespaces;
  private final FileIO cachingIo;
  private final HeadManifests manifests;
  private final Map<String, String> pendingProperties = new HashMap<>();
  private @Nullable TableOperations operations;
  private @Nullable TableMetadata metadata;
  private @Nullable CommitRecord record;
  private boolean committed;

  /**
   * Reads the table, if it exists.
   *
   * @throws TableStateException if it is not this owner's
   */
  public FencedTableOps(Catalog catalog, TableIdentifier name, WriterIdentity owner) {
    this(catalog, name, owner, TableOperations::refresh, new HashSet<>(), new FileCache(0));
  }

  /**
   * The same for a writer.
   *
   * @param refresher makes each later call of {@link TableOperations#refresh}
   * @param namespaces those that are known to exist, which the catalog's writers share
   */
  public FencedTableOps(
      Catalog catalog,
      TableIdentifier name,
      WriterIdentity owner,
      Function<TableOperations, @Nullable TableMetadata> refresher,
      Set<Namespace> namespaces,
      FileCache cache) {
    this.cachingIo = new CachingFileIO(this::io, cache);
    this.manifests = new HeadManifests(cachingIo);
    this.refresher = refresher;
    this.namespaces = namespaces;
    this.catalog = catalog;
    this.name = name;
    this.owner = owner;
    this.operations = find();
    if (operations != null) {
      this.metadata = operations.current();
      this.record = recordOf(metadata);
    }
  }

  public TableIdentifier name() {
    return name;
  }

  public WriterIdentity owner() {
    return owner;
  }

  /** Whether other writers have shards of the table too. */
  public boolean isSharded() {
    return owner.shard() != null;
  }

  /** Whether this writer itself has committed. */
  public boolean hasCommitted() {
    return committed;
  }

  /** The pipeline's last commit, or null if the table is yet to be created. */
  public @Nullable CommitRecord record() {
    return record;
  }

  /** The table as last seen, or as {@link #stageCreate} has planned it. */
  public TableMetadata metadata() {
    return requireNonNull(metadata);
  }

  /** That metadata as a table, which makes no call to the catalog. */
  public Table asStaticTable() {
    return new BaseTable(new StaticTableOperations(metadata(), io(), null), name.toString());
  }

  /** For changes that leave the writer's record alone. A {@link #refresh} must follow. */
  public TableOperations operations() {
    return requireNonNull(operations);
  }

  /** The store itself. */
  public FileIO io() {
    return operations().io();
  }

  /** The store behind this writer's cache of small files. */
  public FileIO cachingIo() {
    return cachingIo;
  }

  public HeadManifests manifests() {
    return manifests;
  }

  /** Whether a commit is conditional on the main branch alone, and not on the properties too. */
  public boolean validatesOnlyMainBranch() {
    return catalog instanceof RESTCatalog;
  }

  /** Stages the creation of a missing table, which gives it a location for its files. */
  public void stageCreate(Schema schema, int formatVersion) {
    if (operations != null) {
      return;
    }
    BaseTransaction creation;
    try {
      creation = beginCreation(schema, formatVersion);
    } catch (AlreadyExistsException e) {
      checkConcurrentCreation();
      throw e;
    } catch (RuntimeException e) {
      // Some catalogs locate a table by its namespace. Each reports a missing one differently.
      if (!Namespaces.create(catalog, name.namespace())) {
        throw e;
      }
      creation = beginCreation(schema, formatVersion);
    }
    EncryptionGuard.requireNone(name, creation.currentMetadata().properties());
    operations = creation.underlyingOps();
    metadata = creation.currentMetadata();
  }

  /** Forgets a staged creation, so that the table can be staged with another first schema. */
  public void unstage() {
    operations = null;
    metadata = null;
  }

  /**
   * Reads the table's current metadata.
   *
   * @throws StaleWriterException if the pipeline has committed since, or has a newer owner
   * @throws TableStateException if the table was dropped or replaced
   */
  public void refresh() {
    TableMetadata current = record != null || isSharded() ? read() : null;
    if (current != null) {
      boolean same = record != null && current.properties().equals(metadata().properties());
      CommitRecord found = same ? requireNonNull(record) : recordOf(current);
      // Another shard may have created the table since this writer found none.
      if (record != null || !found.commitId().isEmpty()) {
        checkExpected(found);
      }
      metadata = current;
      record = found;
    }
  }

  /** Adds a table property to the next commit, whichever kind that is. */
  public void setOnNextCommit(String property, String value) {
    pendingProperties.put(property, value);
  }

  /** A table property as the next commit leaves it, or empty text. */
  public String nextProperty(String property) {
    return pendingProperties.getOrDefault(property, metadata().property(property, ""));
  }

  /** Begins a commit on the metadata of the last {@link #refresh}. */
  public PendingMetadata begin(Clock clock) {
    return new PendingMetadata(this, clock);
  }

  /**
   * Commits pending metadata, on condition that its base is still current. After an exception the
   * commit's state is unknown, and it may yet succeed, so its files must be kept.
   *
   * @return false after a conflict, when the commit has certainly failed
   */
  public boolean commit(PendingMetadata staged, CommitRecord next) {
    Shard shard = owner.shard();
    Map<String, String> properties = new HashMap<>(pendingProperties);
    properties.putAll(
        shard == null ? next.toProperties() : ShardCommitRecord.toProperties(shard, next));
    properties.put(CommitRecord.PIPELINE, owner.pipeline());
    properties.put(CommitRecord.SOURCE_TABLE, owner.sourceTable());
    staged.setProperties(properties);
    if (record == null && !namespaces.contains(name.namespace())) {
      Namespaces.create(catalog, name.namespace());
      namespaces.add(name.namespace());
    }
    for (int attempt = 1; !tryCommit(staged, next); attempt++) {
      if (attempt == MAX_ATTEMPTS || !staged.rebaseOverTags(operations().current())) {
        staged.cleanUncommitted();
        return false;
      }
    }
    metadata = staged.metadata();
    next.logStoredNames(record, metadata().schema(), owner.sourceTable());
    record = next;
    pendingProperties.clear();
    committed = true;
    return true;
  }

  private boolean tryCommit(PendingMetadata staged, CommitRecord next) {
    try {
      operations().commit(record == null ? null : staged.base(), staged.metadata());
      return true;
    } catch (RuntimeException failure) {
      namespaces.remove(name.namespace());
      // Even a conflict may be with this very commit, sent twice by a proxy or a retry.
      boolean succeeded = checkCommitStatus(next, failure);
      if (!succeeded && (!(failure instanceof CommitFailedException) || record == null)) {
        throw failure;
      }
      return succeeded;
    }
  }

  private boolean checkCommitStatus(CommitRecord attempt, RuntimeException failure) {
    TableMetadata current;
    try {
      current = read();
    } catch (TableStateException e) {
      throw e;
    } catch (RuntimeException e) {
      if (e != failure) {
        failure.addSuppressed(e);
      }
      throw failure;
    }
    if (current == null) {
      return false;
    }
    CommitRecord found = recordOf(current);
    if (found.commitId().equals(attempt.commitId())) {
      return true;
    }
    checkExpected(found);
    return false;
  }

  /** Throws the specific error for a table that was created since this writer found none. */
  private void checkConcurrentCreation() {
    TableOperations found = find();
    if (found != null) {
      checkExpected(recordOf(found.current()));
    }
  }

  private @Nullable TableMetadata read() {
    if (record == null) {
      TableOperations found = find();
      if (found == null) {
        return null;
      }
      operations = found;
      return found.current();
    }
    TableMetadata current;
    try {
      current = refresher.apply(operations());
    } catch (NoSuchTableException e) {
      throw replaced();
    } catch (IllegalStateException | ValidationException e) {
      // Catalogs report a changed UUID or a lost version file with no type of their own.
      TableOperations found = find();
      if (found == null || !found.current().uuid().equals(metadata().uuid())) {
        throw replaced();
      }
      throw e;
    }
    if (current == null || !current.uuid().equals(metadata().uuid())) {
      throw replaced();
    }
    return current;
  }

  private @Nullable TableOperations find() {
    try {
      return ((HasTableOperations) catalog.loadTable(name)).operations();
    } catch (NoSuchTableException | NoSuchNamespaceException e) {
      return null;
    }
  }

  private void checkExpected(CommitRecord found) {
    if (found.epoch() > owner.epoch()) {
      throw new StaleWriterException(
          "The table %s has a newer owner: epoch %d, and this is %d"
              .formatted(name, found.epoch(), owner.epoch()));
    }
    if (record == null || !found.commitId().equals(record.commitId())) {
      throw new StaleWriterException(
          "The table %s has a commit of this pipeline that this writer did not expect"
              .formatted(name));
    }
  }

  private CommitRecord recordOf(TableMetadata table) {
    String pipeline = table.properties().get(CommitRecord.PIPELINE);
    String source = table.properties().get(CommitRecord.SOURCE_TABLE);
    if (!owner.pipeline().equals(pipeline) || !owner.sourceTable().equals(source)) {
      throw new TableStateException(
          TABLE_NAME_TAKEN,
          "The table %s exists and %s."
              .formatted(
                  name,
                  pipeline == null
                      ? "was not made by icewake"
                      : "holds " + source + " of the pipeline " + pipeline),
          "Drop it, exclude %s, or give that another name under tables."
              .formatted(owner.sourceTable()));
    }
    Shard shard = owner.shard();
    if ((shard != null) != table.properties().containsKey(Shard.COUNT)) {
      throw new TableStateException(
          TABLE_NAME_TAKEN,
          "The table %s is written by %s."
              .formatted(name, shard == null ? "the Kafka Connect sink" : "the daemon"),
          "Drop it, or give %s another name under tables.".formatted(owner.sourceTable()));
    }
    EncryptionGuard.requireNone(name, table.properties());
    return shard == null
        ? CommitRecord.parse(name.toString(), table.properties())
        : ShardCommitRecord.parse(name.toString(), shard, table.properties());
  }

  private TableStateException replaced() {
    return new TableStateException(
        RESYNC_REQUIRED,
        "The table %s was dropped or replaced by another engine.".formatted(name),
        "Drop what is left of it, and resync %s.".formatted(owner.sourceTable()));
  }

  /** Created unpartitioned, so that the table has a spec for global equality deletes. */
  private BaseTransaction beginCreation(Schema schema, int formatVersion) {
    try {
      return (BaseTransaction)
          catalog
              .buildTable(name, schema)
              .withProperty(TableProperties.FORMAT_VERSION, Integer.toString(formatVersion))
              .createTransaction();
    } catch (RuntimeException e) {
      throw EncryptionGuard.isCauseOf(e) ? EncryptionGuard.refusal(name) : e;
    }
  }
}
