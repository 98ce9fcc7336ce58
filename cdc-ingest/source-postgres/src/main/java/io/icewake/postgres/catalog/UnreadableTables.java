package io.icewake.postgres.catalog;

import io.icewake.source.Finding;
import io.icewake.source.TableName;
import java.util.List;
import java.util.Optional;

/** Refuses a table whose names or values icewake could only guess at. */
final class UnreadableTables {
  private UnreadableTables() {}

  static Optional<Finding> refusal(PartitionTree tree, CatalogQueries rows, TypeCatalog types) {
    TableName name = tree.table().name();
    if (rows.hasUnusableName(tree.table().oid())) {
      return Optional.of(
          leftOut(
              name,
              "its name, or that of its schema, a column or a partition, has a character with no Unicode form",
              "Rename it."));
    }
    return tree.sent().stream()
        .filter(types::lacksMoneyScale)
        .findFirst()
        .map(
            field ->
                leftOut(
                    name,
                    "the scale of the money in column %s is unknown, since the lc_monetary of icewake's role or connection hides the server's"
                        .formatted(field.name()),
                    "Reset that setting, or set lc_monetary with ALTER DATABASE."));
  }

  private static Finding leftOut(TableName name, String cause, String fix) {
    return new Finding(
        Finding.Severity.WARNING,
        name,
        "%s is left out: %s.".formatted(name, cause),
        fix,
        List.of());
  }
}
