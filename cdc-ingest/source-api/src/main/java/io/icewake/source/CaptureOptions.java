package io.icewake.source;

import io.icewake.config.ColumnRule;
import io.icewake.config.ReplicationMode;
import io.icewake.config.Settings;
import io.icewake.config.TableSettings;
import java.util.List;
import java.util.function.Predicate;

/**
 * What a table's mirror needs of the source. Column rules and table modes reach a source only as
 * these facts.
 *
 * @param key the columns that must be the key; empty if the source chooses
 * @param unused whether the mirror lacks a column, which then cannot serve as its key
 * @param confidential whether a column's values must stay out of stored positions
 * @param appendOnly whether each change becomes a row, so that it must be exact as of its time and
 *     no new snapshot can replace it
 */
public record CaptureOptions(
    List<String> key,
    Predicate<String> unused,
    Predicate<String> confidential,
    boolean appendOnly) {
  public static CaptureOptions of(Settings settings, TableName name) {
    TableSettings table = settings.table(name.schema(), name.table());
    Predicate<String> unused = column -> table.rule(column) == ColumnRule.DROP;
    return new CaptureOptions(
        table.key(),
        unused,
        unused.or(column -> table.rule(column) == ColumnRule.HASH),
        table.mode() == ReplicationMode.HISTORY);
  }
}
