package io.icewake.changes;

import static io.icewake.app.AppErrorCode.RANGE_HAS_HIDDEN_VALUES;

import io.icewake.config.FeedSettings;
import io.icewake.config.TableRule;
import io.icewake.failure.SetupException;
import io.icewake.replication.CommitMetadata;
import io.icewake.rows.ColumnDecision;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.ColumnPolicy;
import io.icewake.rows.TableApproval;
import io.icewake.source.TableName;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableRenames;
import io.icewake.writer.Shard;
import io.icewake.writer.commit.CommitRecord;
import io.icewake.writer.feed.ChangeSet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.types.Types.NestedField;

/**
 * Applies the {@link ColumnPolicy} to a range of the change feed. Older snapshots hold a column's
 * values from before it was hidden, and nulls in their place would be wrong rows, so a range that
 * would show them is refused.
 *
 * <p>A downstream job's settings may lack the rules, so the decisions in the table and in the
 * pipeline's state count too.
 */
public final class RangePolicy implements Consumer<List<ChangeSet>> {
  private final List<TableRule> rules;
  private final Table table;
  private final List<TableApproval> approvals;

  public RangePolicy(FeedSettings settings, Catalog catalog, Table table) {

    this.table = table;
    String pipeline = table.properties().get(CommitRecord.PIPELINE);
    PipelineState state =
        pipeline == null || isTheSinks()
            ? PipelineState.EMPTY
            : new StateTable(catalog, pipeline).read();
    approvals = state.approvals().tables();
    rules = TableRenames.rules(settings.tables(), state);
  }

  @Override
  public void accept(List<ChangeSet> sets) {
    if (sets.isEmpty() || isTheSinks()) {
      return;
    }
    CommitRecord record = CommitRecord.parse(table.name(), table.properties());
    Optional<CommitMetadata> metadata = CommitMetadata.find(record.notes());
    TableName source =
        metadata.map(found -> found.source().name()).orElseGet(this::sourceInProperties);
    ColumnPolicy policy = new ColumnPolicy(rules, source);
    Set<String> hidden = metadata.map(found -> hiddenNames(policy, found)).orElse(Set.of());
    Map<Integer, Integer> columnOfField = new HashMap<>();
    record.columns().fields().forEach((column, field) -> columnOfField.put(field, column));
    for (Schema schema : table.schemas().values()) {
      for (NestedField field : schema.columns()) {
        int id = field.fieldId();
        boolean gone = table.schema().findField(id) == null;
        boolean awaitsCopy =
            columnOfField.getOrDefault(id, 0) > 0
                && field.name().equals(table.schema().findColumnName(id));
        String name = record.columns().sourceName(field);
        if ((gone || awaitsCopy)
            && (hidden.contains(name) || ((gone || metadata.isEmpty()) && policy.hidesByName(name)))
            && sets.stream().anyMatch(set -> shows(set, id))) {
          throw new SetupException(
              RANGE_HAS_HIDDEN_VALUES,
              "The range has values of %s from before that column was excluded, hashed or held back."
                  .formatted(name),
              gone
                  ? "Begin later, or take the table as it is now with --stream all."
                  : "Run `icewake resync " + source + "` first.");
        }
      }
    }
  }

  /** The names of the hidden columns, and those that they had when their rules came to apply. */
  private Set<String> hiddenNames(ColumnPolicy policy, CommitMetadata metadata) {
    ColumnDecisions stored = metadata.decisions(Map.of());
    List<ColumnDecisions> all = new ArrayList<>(List.of(stored, policy.decideAgain(stored)));
    for (TableApproval approval : approvals) {
      ColumnDecisions columns = approval.columns();
      if (approval.name().equals(policy.table()) && columns != null) {
        all.add(columns);
      }
    }
    Set<String> names = new HashSet<>();

    for (ColumnDecisions decisions : all) {
      for (ColumnDecision column : decisions.columns()) {
        if (column.hidesEarlierValues()) {
          names.add(column.name());
          names.add(column.approvingName());
        }
      }
    }
    return names;
  }

  /** For a table that a program has written through the library. */
  private TableName sourceInProperties() {
    String name = table.properties().getOrDefault(CommitRecord.SOURCE_TABLE, "");
    int dot = name.indexOf('.');
    return new TableName(name.substring(0, Math.max(dot, 0)), name.substring(dot + 1));
  }

  private boolean isTheSinks() {
    return table.properties().containsKey(Shard.COUNT);
  }

  private static boolean shows(ChangeSet set, int field) {
    return set.schema().findField(field) != null || set.beforeSchema().findField(field) != null;
  }
}
