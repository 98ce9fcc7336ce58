package io.icewake.status;

import io.icewake.source.TableName;
import io.icewake.state.PipelineState;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;

/**
 * Tables that change in the same source transactions, and so belong in one pipeline.
 *
 * @param since from when no transaction has changed one of them and a table of another group
 */
public record GroupStatus(List<String> tables, Instant since) {
  public GroupStatus {
    tables = List.copyOf(tables);
  }

  /** The largest first. */
  static List<GroupStatus> of(PipelineState state) {
    return state.groups().stream()
        .map(
            group ->
                new GroupStatus(
                    group.tables().stream().map(TableName::toString).sorted().toList(),
                    group.since()))
        .sorted(
            Comparator.comparingInt((GroupStatus group) -> -group.tables.size())
                .thenComparing(group -> group.tables.get(0)))
        .toList();
  }
}
