package io.icewake.check;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.catalog.CatalogTimeouts;
import io.icewake.config.Settings;
import io.icewake.failure.Problem;
import io.icewake.failure.StandardErrorCode;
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
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;

/** Asks the writer, without writing, whether it would take a table. */
final class TargetChecks {
  private TargetChecks() {}

  /** For a first run, whose columns are all approved. A catalog's failure is an outage. */
  static Optional<Finding> run(Settings settings, Catalog catalog, SourceTable table) {
    ColumnDecisions columns =
        new ColumnPolicy(settings.tables(), table.name())
            .decide(ColumnDecisions.approving(table.shape()), table.shape());
    TableLoader loader = (name, owner) -> Optional.of(new FencedTableOps(catalog, name, owner));
    return run(settings, loader, new DecidedTable(table, columns), note -> {});
  }

  /** Opens the Iceberg table of a name, if there is a catalog. */
  interface TableLoader {
    Optional<FencedTableOps> load(TableIdentifier name, WriterIdentity owner);
  }

  /**
   * Finds a foreign table in the way, or a transform that suits no column.
   *
   * @param notes takes a note for each column that gets another name
   */
  static Optional<Finding> run(
      Settings settings, TableLoader loader, DecidedTable decided, Consumer<Finding> notes) {
    SourceTable table = decided.table();
    TableRules rules = new TableRules(settings, table.name());
    WriterIdentity owner =
        new WriterIdentity(settings.name(), Long.MAX_VALUE, table.name().toString());
    try {
      Optional<FencedTableOps> ops = loader.load(rules.identifier(), owner);
      TableShape shape =
          new RowMapper(rules, table.shape(), decided.decisions(), (key, column, value, time) -> {})
              .shape();
      TableLayout stored =
          ops.map(FencedTableOps::record)
              .map(record -> TableLayout.of(ops.orElseThrow().metadata(), record.columns()))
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

  /**
   * Finds an encryption key in the settings. The run goes on without such a table, even the first.
   */
  static Optional<Finding> encryption(Settings settings, SourceTable table) {
    TableRules rules = new TableRules(settings, table.name());
    Map<String, String> catalog = settings.target().catalog();
    boolean asked =
        rules.options().properties().containsKey(EncryptionGuard.KEY_ID)
            || catalog.containsKey(CatalogProperties.TABLE_DEFAULT_PREFIX + EncryptionGuard.KEY_ID)
            || catalog.containsKey(
                CatalogProperties.TABLE_OVERRIDE_PREFIX + EncryptionGuard.KEY_ID);
    return asked
        ? Optional.of(refusal(table, EncryptionGuard.refusal(rules.identifier())))
        : Optional.empty();
  }

  /** A damaged file can cause any exception, and is no reason to leave other tables unchecked. */
  static FencedTableOps load(
      Catalog catalog, TableIdentifier name, WriterIdentity owner, Settings settings) {
    try {
      return CatalogTimeouts.read(
          name, CatalogTimeouts.COMMAND_TIMEOUT, () -> new FencedTableOps(catalog, name, owner));
    } catch (TableStateException e) {
      throw e;
    } catch (RuntimeException e) {
      throw new TableStateException(
          StandardErrorCode.TABLE_UNREADABLE,
          CatalogSecrets.describe(e, settings.target()) + ".",
          "Restore the files of the Iceberg table %s, or the access to it.".formatted(name));
    }
  }

  private static Finding refusal(SourceTable table, TableStateException cause) {
    String message = String.valueOf(cause.getMessage());
    Problem problem = new Problem(cause.code(), table.name() + " cannot be mirrored.", message);
    return Finding.of(Finding.Severity.ERROR, problem).on(table.name());
  }

  private static Finding renamed(SourceTable table, String source, String stored) {
    String note =
        "Column %s of %s is mirrored as %s, since its own name is reserved or taken in the Iceberg table."
            .formatted(source, table.name(), stored);
    return Finding.ok(note).on(table.name());
  }
}
