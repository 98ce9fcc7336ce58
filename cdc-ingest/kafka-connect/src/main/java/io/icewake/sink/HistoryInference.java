package io.icewake.sink;

import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.rows.TableRules;
import io.icewake.sink.TopicSchemaHistory.Version;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableShape;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;

/**
 * Gives a {@link TopicSchemaHistory} to a table that was written without one. All that the table
 * mirrors is approved. Its one version has the columns that the table began with, so the next
 * record shows whether a later one was renamed or had a default, and left older rows null.
 */
record HistoryInference(TableRules rules, ColumnApprovals approvals, UnmatchedRuleGuard matches) {
  /** What the shards of such a table have stored of their rules. */
  private record StoredRules(String rules, List<String> hiddenColumns) {}

  TopicSchemaHistory infer(Table table, TableShape shape, Collection<Stamp> stamps) {
    Set<String> hidden = new TreeSet<>();
    SourceOffset furthest = null;
    for (Stamp stamp : stamps) {
      StoredRules stored = ShardState.read(stamp, StoredRules.class);
      if (!stored.rules.equals(rules.digest())) {
        throw approvals.changedRules();
      }
      hidden.addAll(stored.hiddenColumns);
      SourceOffset position = ShardState.of(stamp).furthest();
      furthest =
          position != null && (furthest == null || position.isAfter(furthest))
              ? position
              : furthest;
    }
    // A rule for this very table was checked when the table began, and its column may be gone.
    matches.add(matches.namedExactly());
    List<String> mirrored = SchemaPlanner.names(shape);
    Schema oldest =
        Collections.min(table.schemas().values(), Comparator.comparingInt(Schema::schemaId));
    Set<String> first = new LinkedHashSet<>(mirrored);
    // Such a table has only ever added columns at its end.
    long later =
        table.schema().columns().stream()
            .filter(field -> oldest.findField(field.fieldId()) == null)
            .count();
    first.retainAll(mirrored.subList(0, Math.max(0, mirrored.size() - (int) later)));
    hidden.removeAll(mirrored);
    first.addAll(hidden);
    Map<String, Treatment> treatments = new TreeMap<>(approvals.approve(List.copyOf(hidden)));
    shape
        .columns()
        .forEach(column -> treatments.put(column.name(), ColumnApprovals.treatment(column)));
    // With no position, any record from before the table's last commit may still be to come.
    SourceOffset position =
        furthest == null
            ? SourceOffset.ofTime(table.currentSnapshot().timestampMillis() * 1000)
            : furthest;
    Version version = new Version(position, List.copyOf(first), List.of(), Map.of(), true, true);
    return new TopicSchemaHistory(
        List.of(version), treatments, rules.hiding(), rules.digest(), List.of(), List.of());
  }
}
