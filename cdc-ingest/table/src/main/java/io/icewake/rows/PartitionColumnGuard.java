package io.icewake.rows;

import io.icewake.writer.TableMode;
import io.icewake.writer.TableStateException;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.schema.ColumnMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;

/**
 * A history keeps its files through a new copy, and those cannot be read without the columns that
 * they are partitioned by. So a rule that comes later could not hide such a column's values.
 */
public final class PartitionColumnGuard {
  private PartitionColumnGuard() {}

  /** Refuses to copy into an existing table that would go on showing a column that has a rule. */
  public static void requireNone(Catalog catalog, TableRules rules, ColumnDecisions decisions) {
    if (rules.mode() != TableMode.HISTORY || rules.hiding().isEmpty()) {
      return;
    }
    Set<String> hidden = new HashSet<>(rules.hiding().keySet());
    decisions.columns().stream()
        .filter(ColumnDecision::hidesEarlierValues)
        .forEach(column -> hidden.add(column.name()));
    Table table = catalog.loadTable(rules.identifier());
    ColumnMap columns = CommitRecord.parse(table.name(), table.properties()).columns();
    Set<Integer> sources =
        table.specs().values().stream()
            .flatMap(spec -> spec.fields().stream())
            .map(PartitionField::sourceId)
            .collect(Collectors.toSet());
    for (Map.Entry<Integer, Integer> field : columns.fields().entrySet()) {
      String name = table.schema().findColumnName(field.getValue());
      boolean plain = field.getKey() > 0 && columns.mode() == TableMode.HISTORY;
      if (plain && sources.contains(field.getValue()) && hidden.contains(name)) {
        throw new TableStateException(
            RowErrorCode.HIDDEN_PARTITION_COLUMN,
            "Its history is partitioned by the plain values of %s, and would go on showing them."
                .formatted(name),
            "Drop the Iceberg table %s, or remove that column's rule."
                .formatted(rules.identifier()));
      }
    }
  }
}
