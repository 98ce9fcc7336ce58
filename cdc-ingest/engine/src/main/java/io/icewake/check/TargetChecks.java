package io.icewake.check;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.catalog.CatalogTimeouts;
import io.icewake.config.Settings;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.ColumnPolicy;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import io.icewake.writer.commit.EncryptionGuard;
import io.icewake.writer.commit.FencedTableOps;
import io.icewake.writer.commit.WriterIdentity;
import io.icewake.writer.schema.SchemaEvolution;
import io.icewake.writer.schema.TableLayout;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;

/** Asks the writer, without writing, whether it would take a table. */
final class TargetChecks {
  private TargetChecks() {}

  /** Finds a foreign table in the way, or a transform that suits no column. */
  static Optional<Finding> run(Settings settings, Catalog catalog, SourceTable table) {
    ColumnDecisions columns =
        new ColumnPolicy(settings.tables(), table.name())
            .decide(ColumnDecisions.approving(table.shape()), table.shape());
    return run(
        settings,
        (name, owner) -> Optional.of(new FencedTableOps(catalog, name, owner)),
        new DecidedTable(table, columns),
        note -> {});
  }

  /**
   * The same, for a report.
   *
   * @param notes hears of each column that gets another name
   */
  static Optional<Finding> run(
      Settings settings, Optional<Catalog> catalog, DecidedTable decided, Consumer<Finding> notes) {
    return run(
        settings,
        (name, owner) -> catalog.map(found -> load(found, name, owner, settings)),
        decided,
        notes);
  }

  private static Optional<Finding> run(
      Settings settings,
      BiFunction<TableIdentifier, WriterIdentity, Optional<FencedTableOps>> logs,
      DecidedTable decided,
      Consumer<Finding> notes) {
    SourceTable table = decided.table();
    TableRules rules = new TableRules(settings, table.name());
    WriterIdentity owner =
        new WriterIdentity(settings.name(), Long.MAX_VALUE, table.name().toString());
    try {
      Optional<FencedTableOps> log = logs.apply(rules.identifier(), owner);
      TableShape shape =
          new RowMapper(rules, table.shape(), decided.decisions(), (key, column, value, time) -> {})
              .shape();
      TableLayout stored =
          log.map(FencedTableOps::record)
              .map(record -> TableLayout.of(log.orElseThrow().metadata(), record.columns()))
              .map(layout -> layout.matchedByName(shape))
              .orElse(null);
      TableLayout layout = SchemaEvolution.forCopy(stored, shape, rules.options());
      layout
          .columns()
          .storedNames(layout.schema())
          .forEach((source, name) -> notes.accept(renamed(table, source, name)));
      return Optional.empty();
    } catch (TableStateException e) {
      return Optional.of(refusal(table, e));
    }
  }

  /** Finds a key in the settings. The run goes on without such a table, even the first. */
  static Optional<Finding> encryption(Settings settings, SourceTable table) {
    TableRules rules = new TableRules(settings, table.name());
    boolean asked =
        rules.options().properties().containsKey(EncryptionGuard.KEY_ID)
            || Stream.of(
                    CatalogProperties.TABLE_DEFAULT_PREFIX, CatalogProperties.TABLE_OVERRIDE_PREFIX)
                .anyMatch(
                    prefix ->
                        settings.target().catalog().containsKey(prefix + EncryptionGuard.KEY_ID));
    return asked
        ? Optional.of(refusal(table, EncryptionGuard.refusal(rules.identifier())))
        : Optional.empty();
  }

  /** A damaged file can cause any exception, and is no reason to leave other tables unchecked. */
  private static FencedTableOps load(
      Catalog catalog, TableIdentifier name, WriterIdentity owner, Settings settings) {
    try {
      return CatalogTimeouts.read(
          name, CatalogTimeouts.COMMAND_TIMEOUT, () -> new FencedTableOps(catalog, name, owner));
    } catch (TableStateException e) {
      throw e;
    } catch (RuntimeException e) {
      throw new TableStateException(
          "%s. Restore the files of the Iceberg table %s, or the access to it."
              .formatted(CatalogSecrets.describe(e, settings.target()), name));
    }
  }

  private static Finding refusal(SourceTable table, TableStateException cause) {
    return new Finding(
        Finding.Severity.ERROR,
        table.name(),
        table.name() + " cannot be mirrored.",
        String.valueOf(cause.getMessage()),
        List.of());
  }

  private static Finding renamed(SourceTable table, String source, String stored) {
    return new Finding(
        Finding.Severity.OK,
        table.name(),
        "Column %s of %s is mirrored as %s, since its own name is reserved or taken in the Iceberg table."
            .formatted(source, table.name(), stored),
        "",
        List.of());
  }
}
