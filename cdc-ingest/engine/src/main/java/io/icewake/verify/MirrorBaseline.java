package io.icewake.verify;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.catalog.CatalogTimeouts;
import io.icewake.config.Settings;
import io.icewake.replication.CommitMetadata;
import io.icewake.rows.TableRules;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import io.icewake.state.TableCheckpoint;
import io.icewake.writer.Stamp;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.commit.FencedTableOps;
import io.icewake.writer.commit.WriterIdentity;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.StaticTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;

/**
 * A mirror at one moment, and what the pipeline claims of it.
 *
 * @param table frozen at that moment
 * @param position where its rows should equal the source's
 * @param retired the fields that only hold older values
 */
record MirrorBaseline(
    TableRules rules,
    Table table,
    LogPosition position,
    CommitMetadata metadata,
    Set<Integer> retired) {

  /** Loads a table that is streaming. Its checkpoint must be read first, so that it is no later. */
  static MirrorBaseline load(
      Settings settings, Catalog catalog, Source source, TableCheckpoint checkpoint) {
    TableRules rules = new TableRules(settings, checkpoint.source());
    FencedTableOps ops = open(settings, catalog, checkpoint);
    CommitRecord record = ops.record();
    if (record == null) {
      throw new NotComparableException(
          "Its Iceberg table " + checkpoint.identifier() + " is gone.", VerifyOutcome.DIFFERENT);
    }
    UUID uuid = UUID.fromString(ops.metadata().uuid());
    Stamp stamp = new Stamp(uuid, record.snapshotId(), record.position(), record.notes());
    CommitMetadata metadata = CommitMetadata.of(stamp);
    if (metadata.areOutdatedBy(rules)) {
      throw new NotComparableException(
          ("It was copied with another mode, key, columns or hash secret than the settings have."
                  + " Restore those, or run `icewake resync %s`.")
              .formatted(checkpoint.source()));
    }
    TableCheckpoint.Published published = checkpoint.published();
    if (published == null || published.through() == null) {
      throw NotComparableException.untilCopied("the checkpoint does not cover it");
    }
    // An idle table gets no snapshot, so only the checkpoint knows how long its rows stayed true.
    LogPosition position =
        Collections.max(
            List.of(source.position(published.through()), source.position(record.position())));
    Table table =
        new BaseTable(
            new StaticTableOperations(ops.metadata(), ops.io(), null),
            checkpoint.identifier().toString());
    return new MirrorBaseline(
        rules, table, position, metadata, record.columns().retired().keySet());
  }

  TableName name() {
    return rules.name();
  }

  /** A damaged file can cause any exception, and is no reason to leave other tables uncompared. */
  private static FencedTableOps open(
      Settings settings, Catalog catalog, TableCheckpoint checkpoint) {
    TableIdentifier name = checkpoint.identifier();
    WriterIdentity owner = new WriterIdentity(settings.name(), 0, checkpoint.source().toString());
    try {
      return CatalogTimeouts.read(
          name, CatalogTimeouts.COMMAND_TIMEOUT, () -> new FencedTableOps(catalog, name, owner));
    } catch (RuntimeException e) {
      throw new NotComparableException(CatalogSecrets.describe(e, settings.target()));
    }
  }
}
