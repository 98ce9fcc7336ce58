package io.icewake.state;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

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
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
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
  public static Settings settings(Settings written, PipelineState state) {
    return written.withTables(rules(written.tables(), state));
  }

  /** The same for the entries of {@code tables}. */
  public static List<TableRule> rules(List<TableRule> written, PipelineState state) {
    return carried(written, all(state));
  }

  /** Every table that is known to have had another name. */
  public static List<RenamedTable> all(PipelineState state) {
    return Stream.concat(
            among(state.tables()).stream(),
            state.renamedTables().stream().filter(one -> state.table(one.source()).isEmpty()))
        .toList();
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
    Set<TableName> free = new HashSet<>(names);
    tables.stream()
        .filter(table -> table.published() != null || table.isActive())
        .forEach(table -> free.remove(table.source()));
    Map<TableName, TableCheckpoint> moves = new LinkedHashMap<>();
    for (TableCheckpoint table : tables) {
      TableName name = table.source();
      String through = table.published() == null ? null : table.published().through();
      if (!names.contains(name)
          && !present.leftOut().containsKey(name)
          && table.sourceId() != null
          && through != null) {
        source
            .renamedTo(name, table.sourceId(), source.position(through))
            .filter(free::contains)
            .map(next -> moved(table, next, now))
            .filter(next -> keepsRules(written, table, next))
            .ifPresent(next -> moves.put(name, next));
      }
    }
    // A swap has the first claim on a name, since its newcomer may be a mirrored table too.
    Map<TableName, TableCheckpoint> found = new LinkedHashMap<>();
    for (TableCheckpoint table : tables) {
      TableCheckpoint back = swappedBack(written, table, free, now);
      if (back != null) {
        TableCheckpoint move = moves.get(table.source());
        found.put(
            table.source(), move != null && move.source().equals(back.source()) ? move : back);
        free.remove(back.source());
      }
    }
    moves.forEach(
        (name, next) -> {
          if (!found.containsKey(name) && free.remove(next.source())) {
            found.put(name, next);
          }
        });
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
        state.formerTables(),
        state.renamedTables().stream().filter(one -> !next.contains(one.source())).toList());
  }

  /** The stored entry may be older than the one that the rename was found with. */
  private static TableCheckpoint follow(TableCheckpoint stored, @Nullable TableCheckpoint renamed) {
    return renamed == null
        ? stored
        : requireNonNull(renamed.published()).through() == null
            ? renamed
            : stored.renamed(renamed.source(), renamed.rename());
  }

  private static List<RenamedTable> among(List<TableCheckpoint> tables) {
    return tables.stream()
        .filter(table -> table.rename() != null)
        .map(
            table ->
                new RenamedTable(table.source(), table.target(), requireNonNull(table.rename())))
        .toList();
  }

  private static List<TableRule> carried(List<TableRule> written, List<RenamedTable> tables) {
    List<TableRule> rules = written;
    for (RenamedTable table : tables) {
      List<String> earlier = table.rename().earlier().stream().map(TableName::toString).toList();
      rules = TableRule.carried(rules, earlier, table.source().toString(), table.target());
    }
    return rules;
  }

  private static TableCheckpoint moved(TableCheckpoint table, TableName next, Instant now) {
    TableRename known = requireNonNullElse(table.rename(), new TableRename(List.of(), List.of()));
    return table.renamed(next, known.leaving(table.source(), now).before(next));
  }

  /**
   * The entry under an earlier name that a table with no mirror has now, if the name was left a
   * short time ago or the renamed table is gone. A table that was given a {@code name} keeps its
   * mirror.
   */
  private static @Nullable TableCheckpoint swappedBack(
      Settings written, TableCheckpoint table, Set<TableName> free, Instant now) {
    TableRename rename = table.rename();
    TableCheckpoint.Published published = table.published();
    if (rename == null
        || published == null
        || TableRule.ownName(written.tables(), table.source().toString()).isPresent()) {
      return null;
    }
    for (int at = rename.earlier().size() - 1; at >= 0; at--) {
      TableName name = rename.earlier().get(at);
      if (free.contains(name)
          && (now.isBefore(rename.times().get(at).plus(SWAP))
              || table.phase() == TableCheckpoint.Phase.ENDED)) {
        return table
            .renamed(name, rename.before(name))
            .with(published.withThrough(null), table.warnings());
      }
    }
    return null;
  }

  /** Whether the stored rows fit the new name's settings, and show no column that those hide. */
  private static boolean keepsRules(Settings written, TableCheckpoint table, TableCheckpoint next) {
    TableRules before = new TableRules(settings(written, table), table.source());
    TableRules after = new TableRules(settings(written, next), next.source());
    TableRules own = new TableRules(written, next.source());
    boolean sameCopy =
        after.copyDigest().equals(requireNonNull(table.published()).rules())
            || after.digest().equals(before.digest());
    return sameCopy
        && after.identifier().equals(table.identifier())
        && after.hiding().equals(before.hiding())
        && before.hiding().entrySet().containsAll(own.hiding().entrySet());
  }

  private static Settings settings(Settings written, TableCheckpoint only) {
    return written.withTables(carried(written.tables(), among(List.of(only))));
  }
}
