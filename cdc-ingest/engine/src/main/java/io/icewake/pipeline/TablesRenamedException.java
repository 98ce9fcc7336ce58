package io.icewake.pipeline;

import static java.util.Objects.requireNonNull;

import io.icewake.catalog.InternalTables;
import io.icewake.config.Settings;
import io.icewake.replication.PipelineSession;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import io.icewake.state.PipelineLease;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableRenames;
import io.icewake.writer.commit.CommitRecord;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.catalog.Catalog;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The source has renamed tables, so the pipeline must start again with the settings for those. */
final class TablesRenamedException extends RuntimeException {
  private static final Logger LOG = LoggerFactory.getLogger(TablesRenamedException.class);
  private static final long serialVersionUID = 1L;

  private final transient Map<TableName, TableCheckpoint> renamed;
  private final @Nullable String schemaHistory;

  /** For renames that are stored already. */
  TablesRenamedException() {
    this(Map.of(), null);
  }

  private TablesRenamedException(
      Map<TableName, TableCheckpoint> renamed, @Nullable String schemaHistory) {
    super("A table was renamed", null, false, false);
    this.renamed = renamed;
    this.schemaHistory = schemaHistory;
  }

  /** Throws if one of some tables has another name among those that the source has now. */
  static void throwIfAny(
      Settings written,
      PipelineSession session,
      List<TableCheckpoint> tables,
      DiscoveredTables present) {
    Source source = session.source();
    Map<TableName, TableCheckpoint> renamed =
        TableRenames.find(written, tables, present, source, session.clock().instant());
    if (!renamed.isEmpty()) {
      throw new TablesRenamedException(renamed, source.schemaHistory().orElse(null));
    }
  }

  /**
   * Gives the tables their new names, once the pipeline is closed. After a crash half way, the next
   * start finds the same renames again.
   */
  PipelineState store(Catalog catalog, PipelineLease lease) {
    PipelineState state = lease.read();
    if (renamed.isEmpty()) {
      return state;
    }
    renamed.forEach(
        (before, table) -> {
          InternalTables.find(catalog, table.identifier())
              .filter(found -> found.uuid().equals(requireNonNull(table.published()).uuid()))
              .ifPresent(
                  found ->
                      found
                          .updateProperties()
                          .set(CommitRecord.SOURCE_TABLE, table.source().toString())
                          .commit());
          LOG.warn(
              "The Iceberg table {} now mirrors {}, and no longer {}.",
              table.identifier(),
              table.source(),
              before);
        });
    return lease.update(base -> TableRenames.apply(base, renamed, schemaHistory));
  }
}
