package io.icewake.state;

import io.icewake.source.TableName;
import java.util.List;

/**
 * What outlives the checkpoint's entry of a renamed table, as while the table is excluded, so that
 * the settings for its earlier names still apply when it is back.
 *
 * @param target the levels of its last Iceberg name
 */
public record RenamedTable(TableName source, List<String> target, TableRename rename) {
  /** The entry to start from: that of a table which has never been copied. */
  public TableCheckpoint newEntry() {
    return new TableCheckpoint(
        source,
        target,
        TableCheckpoint.Phase.LEFT_OUT,
        null,
        false,
        null,
        null,
        null,
        TableCounters.NONE,
        List.of(),
        null,
        false,
        null,
        null,
        rename,
        null);
  }
}
