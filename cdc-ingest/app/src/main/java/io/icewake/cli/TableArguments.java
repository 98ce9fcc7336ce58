package io.icewake.cli;

import static io.icewake.app.AppErrorCode.NO_SUCH_TABLE;
import static io.icewake.failure.StandardErrorCode.PIPELINE_NOT_STARTED;

import io.icewake.catalog.Catalogs;
import io.icewake.catalog.InternalTables;
import io.icewake.config.FeedSettings;
import io.icewake.failure.SetupException;
import io.icewake.source.TableName;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableCheckpoint;
import io.icewake.writer.commit.CommitRecord;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;

/** Tables as users name them on the command line. */
final class TableArguments {
  private static final int MAX_LISTED = 20;

  private TableArguments() {}

  /** The catalog, for a command that only works on tables that exist. */
  static Catalog existingCatalog(FeedSettings settings) {
    return Catalogs.openExisting(settings.target())
        .orElseThrow(
            () ->
                new SetupException(
                    PIPELINE_NOT_STARTED,
                    "The catalog has no tables yet.",
                    "Run `icewake run` first, or correct `target`."));
  }

  /**
   * A table of this pipeline; or else, as the sink's are, one that has this name in the catalog.
   */
  static Table load(String name, FeedSettings settings, Catalog catalog) {
    PipelineState state =
        settings
            .name()
            .map(pipeline -> new StateTable(catalog, pipeline).read())
            .orElse(PipelineState.EMPTY);
    List<TableName> known = state.tables().stream().map(TableCheckpoint::source).toList();
    if (name.matches("\\w+(\\.\\w+)+")
        && known.stream().noneMatch(table -> table.toString().equals(name))) {
      Optional<Table> written =
          InternalTables.find(catalog, TableIdentifier.parse(name))
              .filter(table -> table.properties().containsKey(CommitRecord.SOURCE_TABLE));
      if (written.isPresent()) {
        return written.get();
      }
    }
    if (known.isEmpty()) {
      String none = "icewake has written no Iceberg table named " + name + ", and ";
      throw settings.name().isEmpty()
          ? new SetupException(
              NO_SUCH_TABLE,
              none + "the settings name no pipeline.",
              "Set `name` to use the source's names.")
          : new SetupException(
              PIPELINE_NOT_STARTED,
              none + "the pipeline " + settings.name().get() + " has no tables yet.",
              "Run `icewake run` first, or correct `name`.");
    }
    TableCheckpoint checkpoint = state.table(resolve(name, known)).orElseThrow();
    // Without the check, a table that is in the way could pass for the mirror.
    return InternalTables.find(catalog, checkpoint.identifier())
        .filter(table -> name.equals(table.properties().get(CommitRecord.SOURCE_TABLE)))
        .orElseThrow(
            () ->
                new SetupException(
                    checkpoint.asProblem().prefixed(name + " has no Iceberg table yet. ")));
  }

  /** The one known table that is spelt {@code schema.table} like this. */
  static TableName resolve(String name, List<TableName> known) {
    List<TableName> matches =
        known.stream().filter(table -> table.toString().equals(name)).toList();
    if (matches.size() == 1) {
      return matches.get(0);
    }
    if (matches.size() > 1) {
      throw new SetupException(
          NO_SUCH_TABLE,
          "More than one table is spelt %s.".formatted(name),
          "Exclude all but one of them.");
    }
    if (known.isEmpty()) {
      throw new SetupException(
          PIPELINE_NOT_STARTED, "This pipeline has no tables yet.", "Run `icewake run` first.");
    }
    String listed =
        known.stream().limit(MAX_LISTED).map(TableName::toString).collect(Collectors.joining(", "));
    throw new SetupException(
        NO_SUCH_TABLE,
        name + " is not a table of this pipeline.",
        "Name one as schema.table: " + listed + (known.size() > MAX_LISTED ? ", ..." : "."));
  }
}
