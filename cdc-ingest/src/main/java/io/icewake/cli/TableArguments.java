package io.icewake.cli;

import io.icewake.failure.SetupException;
import io.icewake.source.TableName;
import java.util.List;
import java.util.stream.Collectors;

/** Tables as users name them on the command line. */
final class TableArguments {
  private static final int MAX_LISTED = 20;

  private TableArguments() {}

  /** The one known table that is spelt {@code schema.table} like this. */
  static TableName resolve(String name, List<TableName> known) {
    List<TableName> matches =
        known.stream().filter(table -> table.toString().equals(name)).toList();
    if (matches.size() == 1) {
      return matches.get(0);
    }
    if (matches.size() > 1) {
      throw new SetupException(
          "More than one table is spelt %s. Exclude all but one of them."
              .formatted(Terminal.plain(name)));
    }
    String listed =
        known.stream().limit(MAX_LISTED).map(TableName::toString).collect(Collectors.joining(", "));
    throw new SetupException(
        Terminal.plain(
            known.isEmpty()
                ? "This pipeline has no tables yet. Run `icewake run` first."
                : "%s is not a table of this pipeline. Name one as schema.table: %s%s"
                    .formatted(name, listed, known.size() > MAX_LISTED ? ", ..." : ".")));
  }
}
