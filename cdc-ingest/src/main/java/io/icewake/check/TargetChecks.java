package io.icewake.check;

import io.icewake.config.Settings;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import io.icewake.writer.commit.Owner;
import io.icewake.writer.commit.TableLog;
import io.icewake.writer.schema.Evolution;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.catalog.Catalog;

/** Asks the writer, without writing, whether it would take a table. */
final class TargetChecks {
  private TargetChecks() {}

  /** Finds a foreign table in the way, a reserved name, or a transform that suits no column. */
  static Optional<Finding> run(Settings settings, Optional<Catalog> catalog, SourceTable table) {
    TableRules rules = new TableRules(settings, table.name());
    Owner owner = new Owner(settings.name(), Long.MAX_VALUE, table.name().toString());
    try {
      boolean exists =
          catalog.map(found -> new TableLog(found, rules.identifier(), owner).record()).isPresent();
      if (!exists) {
        TableShape shape =
            new RowMapper(
                    rules,
                    table.shape(),
                    rules.columnRules(table.shape(), Map.of()),
                    (key, column, value, time) -> {})
                .shape();
        Evolution.forCopy(null, shape, rules.options());
      }
      return Optional.empty();
    } catch (TableStateException e) {
      return Optional.of(
          new Finding(
              Finding.Severity.ERROR,
              table.name(),
              table.name() + " cannot be mirrored.",
              String.valueOf(e.getMessage()),
              List.of()));
    }
  }
}
