package io.icewake.state;

import io.icewake.rows.ColumnDecision;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.TableApproval;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a pipeline remembers for the column policy. It is empty while no rule excludes or hashes.
 *
 * @param matchedRules the rules that have at some time named a real column
 */
public record Approvals(List<TableApproval> tables, List<String> matchedRules) {
  public static final Approvals NONE = new Approvals(List.of(), List.of());

  public Approvals {
    tables = List.copyOf(tables);
    matchedRules = List.copyOf(matchedRules);
  }

  public Optional<TableApproval> find(TableName table) {
    return tables.stream().filter(approval -> approval.name().equals(table)).findAny();
  }

  /** From format 1, which lists only the tables that have rules or come from one that has. */
  static Approvals ofFormat1(String state, String what) {
    List<RuledTable> ruled = Json.read(state, Format1.class, what).ruledTables();
    return new Approvals(
        ruled == null ? List.of() : ruled.stream().map(RuledTable::approval).toList(), List.of());
  }

  private record Format1(@Nullable List<RuledTable> ruledTables) {}

  private record RuledTable(TableName name, String id, TableName origin, List<Field> columns) {
    TableApproval approval() {
      boolean own = name.equals(origin);
      List<ColumnDecision> decisions = new ArrayList<>();
      for (Field field : columns) {
        Treatment hidden = own ? Treatment.DROP : Treatment.HOLD_HIDDEN;
        Treatment treatment = field.entry == null ? Treatment.KEEP : hidden;
        decisions.add(
            new ColumnDecision(field.id, field.name, treatment, own ? field.entry : null));
      }
      return new TableApproval(name, id, own, new ColumnDecisions(decisions));
    }
  }

  private record Field(int id, String name, @Nullable String entry) {}
}
