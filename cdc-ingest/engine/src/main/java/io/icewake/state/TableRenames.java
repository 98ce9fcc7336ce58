package io.icewake.state;

import static java.util.Objects.requireNonNull;

import io.icewake.config.Settings;
import io.icewake.config.TableRule;
import io.icewake.rows.TableApproval;
import io.icewake.rows.TableRules;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Follows the tables that the source has renamed, or moved to another schema. Such a table keeps
 * its Iceberg table, whose name does not change, and the settings for its earlier names.
 */
public final class TableRenames {
  /** A table that takes the old name so soon is the second half of a swap, and takes the mirror. */
  private static final Duration SWAP = Duration.ofHours(1);

  private TableRenames() {}

  /** The settings of a file, as they apply to a pipeline whose tables may have been renamed. */
  public static Settings settings(Settings written, List<TableCheckpoint> tables) {
    return written.withTables(rules(written.tables(), tables));
  }

  /** The same for the entries of {@code tables}. */
  public static List<TableRule> rules(List<TableRule> written, List<TableCheckpoint> tables) {
    List<TableRule> rules = written;
    for (TableCheckpoint table : tables) {
      TableRename rename = table.rename();
      if (rename != null) {
        List<String> earlier = rename.earlier().stream().map(TableName::toString).toList();
        rules = TableRule.carried(rules, earlier, table.source().toString(), table.target());
      }
    }
    return rules;
  }

  /**
   * By their stored names, the entries of the tables that have been renamed since, as they must be.
   * A table whose new name has other rules, or a mirror already, is not followed.
   */
  public static Map<TableName, TableCheckpoint> find(
      Settings written,
      List<TableCheckpoint> tables,
      DiscoveredTables present,
      Source source,
      Instant now) {
    Set<TableName> names =
        present.tables().stream().map(SourceTable::name).collect(Collectors.toSet());
    Set<TableName> taken = new HashSet<>();
    tables.stream()
        .filter(table -> table.published() != null || table.isActive())
        .forEach(table -> taken.add(table.source()));
    Map<TableName, TableCheckpoint> found = new LinkedHashMap<>();
    for (TableCheckpoint table : tables) {
      TableName name = table.source();
      TableRename rename = table.rename();
      TableCheckpoint.Published published = table.published();
      TableName first = rename == null ? name : rename.earlier().get(0);
      if (published == null) {
        continue;
      }
      if (!names.contains(name)
          && !present.leftOut().containsKey(name)
          && table.sourceId() != null
          && published.through() != null) {
        source
            .renamedTo(name, table.sourceId(), source.position(published.through()))
            .filter(next -> names.contains(next) && !taken.contains(next))
            .map(next -> moved(table, next, now))
            .filter(next -> keepsRules(written, table, next))
            .ifPresent(next -> found.put(name, next));
      }
      if (rename != null
          && !found.containsKey(name)
          && names.contains(first)
          && !taken.contains(first)
          && (now.isBefore(rename.time().plus(SWAP))
              || table.phase() == TableCheckpoint.Phase.ENDED)) {
        TableCheckpoint back = table.renamed(first, null);
        found.put(name, back.with(published.withThrough(null), back.warnings()));
      }
      Optional.ofNullable(found.get(name)).ifPresent(next -> taken.add(next.source()));
    }
    return found;
  }

  /** The state with what {@link #find} gave, and with the source's history from after that. */
  public static PipelineState apply(
      PipelineState state,
      Map<TableName, TableCheckpoint> renamed,
      @Nullable String schemaHistory) {
    Set<TableName> next =
        renamed.values().stream().map(TableCheckpoint::source).collect(Collectors.toSet());
    UnaryOperator<TableName> now =
        name -> renamed.containsKey(name) ? renamed.get(name).source() : name;
    return new PipelineState(
        state.formatVersion(),
        state.epoch(),
        state.owner(),
        state.position(),
        state.tables().stream()
            .filter(table -> !next.contains(table.source()))
            .map(table -> follow(table, renamed.get(table.source())))
            .toList(),
        state.requests().stream()
            .map(request -> request.withTables(request.tables().stream().map(now).toList()))
            .toList(),
        state.retainedLogBytes(),
        state.warnings(),
        state.groups().stream()
            .map(
                group ->
                    new TableGroup(
                        group.tables().stream().map(now).distinct().toList(), group.since()))
            .toList(),
        new Approvals(
            state.approvals().tables().stream()
                .filter(one -> !next.contains(one.name()))
                .map(
                    one ->
                        new TableApproval(
                            now.apply(one.name()), one.id(), one.approved(), one.columns()))
                .toList(),
            state.approvals().matchedRules()),
        schemaHistory,
        state.retainedLogTime(),
        state.formerTables());
  }

  /** The stored entry may be older than the one that the rename was found with. */
  private static TableCheckpoint follow(TableCheckpoint stored, @Nullable TableCheckpoint renamed) {
    return renamed == null
        ? stored
        : requireNonNull(renamed.published()).through() == null
            ? renamed
            : stored.renamed(renamed.source(), renamed.rename());
  }

  private static TableCheckpoint moved(TableCheckpoint table, TableName next, Instant now) {
    List<TableName> earlier =
        new ArrayList<>(table.rename() == null ? List.of() : table.rename().earlier());
    earlier.add(table.source());
    earlier
        .subList(earlier.contains(next) ? earlier.indexOf(next) : earlier.size(), earlier.size())
        .clear();
    return table.renamed(next, earlier.isEmpty() ? null : new TableRename(earlier, now));
  }

  /** Whether the stored rows fit the new name's settings, and show no column that those hide. */
  private static boolean keepsRules(Settings written, TableCheckpoint table, TableCheckpoint next) {
    TableRules before = new TableRules(settings(written, List.of(table)), table.source());
    TableRules after = new TableRules(settings(written, List.of(next)), next.source());
    TableRules own = new TableRules(written, next.source());
    boolean sameCopy =
        after.copyDigest().equals(requireNonNull(table.published()).rules())
            || after.digest().equals(before.digest());
    return sameCopy
        && after.identifier().equals(table.identifier())
        && after.hiding().entrySet().containsAll(own.hiding().entrySet());
  }
}
