package io.icewake.catalog;

import static io.icewake.failure.StandardErrorCode.COMMIT_CONFLICT;

import io.icewake.failure.Failures;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.writer.commit.EncryptionGuard;
import io.icewake.writer.commit.Namespaces;
import java.util.Locale;
import java.util.Optional;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;

/** The tables that icewake keeps for itself, beside the mirrors. */
public final class InternalTables {
  private static final Namespace NAMESPACE = Namespace.of("icewake");

  /** Values that their columns could not hold, from every pipeline of the catalog. */
  public static final TableIdentifier REJECTED_VALUES =
      TableIdentifier.of(NAMESPACE, "rejected_values");

  /** Which source table each topic carries, for every Kafka Connect sink of the catalog. */
  public static final TableIdentifier TOPICS = TableIdentifier.of(NAMESPACE, "topics");

  private InternalTables() {}

  public static TableIdentifier state(String pipeline) {
    return TableIdentifier.of(
        NAMESPACE, "state_" + pipeline.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]", "_"));
  }

  /** Whether a mirror by this name could be taken for one of icewake's own tables. */
  public static boolean isReserved(TableIdentifier table) {
    return table.equals(REJECTED_VALUES)
        || table.equals(TOPICS)
        || (table.namespace().equals(NAMESPACE) && table.name().startsWith("state_"));
  }

  public static Optional<Table> find(Catalog catalog, TableIdentifier name) {
    try {
      return Optional.of(catalog.loadTable(name));
    } catch (NoSuchTableException | NoSuchNamespaceException e) {
      return Optional.empty();
    }
  }

  /** Loads one of these tables, creating it unless someone else gets there first. */
  public static Table findOrCreate(Catalog catalog, TableIdentifier name, Schema schema) {
    Optional<Table> existing = find(catalog, name);
    if (existing.isPresent()) {
      return existing.get();
    }
    try {
      Namespaces.create(catalog, NAMESPACE);
      return catalog
          .buildTable(name, schema)
          .withProperty(TableProperties.FORMAT_VERSION, "2")
          .withProperty(TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED, "true")
          .withProperty(TableProperties.METADATA_PREVIOUS_VERSIONS_MAX, "20")
          .create();
    } catch (AlreadyExistsException e) {
      String cause = "Another process is creating " + name;
      return find(catalog, name)
          .orElseThrow(() -> new OutageException(COMMIT_CONFLICT, cause, "", e));
    } catch (RuntimeException e) {
      if (EncryptionGuard.isCauseOf(e)) {
        throw new SetupException(Failures.problem(EncryptionGuard.refusal(name)), e);
      }
      throw e;
    }
  }
}
