package io.icewake.verify;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.catalog.Timeouts;
import io.icewake.config.Settings;
import io.icewake.mirror.Notes;
import io.icewake.rows.TableRules;
import io.icewake.source.Position;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import io.icewake.state.TableState;
import io.icewake.writer.Stamp;
import io.icewake.writer.commit.Owner;
import io.icewake.writer.commit.TableLog;
import io.icewake.writer.commit.TableRecord;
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
record Baseline(
    TableRules rules, Table table, Position position, Notes notes, Set<Integer> retired) {

  /** Loads a table that is streaming. Its line must have been read before, and is then no later. */
  static Baseline load(Settings settings, Catalog catalog, Source source, TableState line) {
    TableRules rules = new TableRules(settings, line.source());
    TableLog log = open(settings, catalog, line);
    TableRecord record = log.record();
    if (record == null) {
      throw new NotComparable(
          "Its Iceberg table " + line.identifier() + " is gone.", Outcome.DIFFERENT);
    }
    Notes notes =
        Notes.of(
            new Stamp(
                UUID.fromString(log.metadata().uuid()),
                record.snapshotId(),
                record.position(),
                record.notes()));
    if (notes.areOutdatedBy(rules)) {
      throw new NotComparable(
          ("It was copied with another mode, key, columns or hash secret than the settings have."
                  + " Restore those, or run `icewake resync %s`.")
              .formatted(line.source()));
    }
    TableState.Published published = line.published();
    if (published == null || published.through() == null) {
      throw NotComparable.untilCopied("the checkpoint does not cover it");
    }
    // An idle table gets no snapshot, so only the checkpoint knows how long its rows stayed true.
    Position position =
        Collections.max(
            List.of(source.position(record.position()), source.position(published.through())));
    Table table =
        new BaseTable(
            new StaticTableOperations(log.metadata(), log.io(), null),
            line.identifier().toString());
    return new Baseline(rules, table, position, notes, record.columns().retired().keySet());
  }

  TableName name() {
    return rules.name();
  }

  /** A damaged file can cause any exception, and is no reason to leave other tables uncompared. */
  private static TableLog open(Settings settings, Catalog catalog, TableState line) {
    TableIdentifier name = line.identifier();
    Owner owner = new Owner(settings.name(), 0, line.source().toString());
    try {
      return Timeouts.read(name, Timeouts.OF_A_COMMAND, () -> new TableLog(catalog, name, owner));
    } catch (RuntimeException e) {
      throw new NotComparable(CatalogSecrets.describe(e, settings.target()));
    }
  }
}
