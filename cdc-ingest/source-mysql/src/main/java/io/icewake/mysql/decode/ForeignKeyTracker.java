package io.icewake.mysql.decode;

import io.icewake.mysql.catalog.ForeignKeyGraph;
import io.icewake.mysql.ddl.AlterTable;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.ForeignKeyClause;
import io.icewake.mysql.ddl.GenerationKind;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.ddl.TableEffect.Altered;
import io.icewake.mysql.ddl.TableEffect.CreatedIfAbsent;
import io.icewake.mysql.ddl.TableEffect.Rewritten;
import io.icewake.mysql.ddl.UnsupportedDdlException;
import io.icewake.mysql.types.MysqlType;
import io.icewake.mysql.types.TypeKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;

/**
 * Takes a table's foreign keys through the DDL of that table and of its ancestors. What a statement
 * does not say is read from the server's catalog, provided that the binlog shows no later DDL that
 * could have changed it. Failing that, the keys are in doubt.
 */
final class ForeignKeyTracker {
  /** Of an ancestor's columns only the names and the order are followed. */
  private static final MysqlType ANY_TYPE = MysqlType.of(TypeKind.INTEGER, Integer.BYTES, 0);

  private final String table;
  private final DecoderContext context;

  /** Whether the catalog no longer has the table under the name that its id stands for. */
  private final BooleanSupplier renamed;

  /** The position of the last statement after which the whole graph was read anew. */
  private String reloaded = "";

  ForeignKeyTracker(String table, DecoderContext context, BooleanSupplier renamed) {
    this.renamed = renamed;
    this.table = table;
    this.context = context;
  }

  /**
   * The graph after a statement.
   *
   * @param definition the table's own, before it
   */
  ForeignKeyGraph follow(
      ForeignKeyGraph before, TableEffect effect, String position, TableDefinition definition) {
    String changed = effect.tableId();
    boolean own = changed.equals(table);
    if (own && effect instanceof TableEffect.Renamed) {
      return position.equals(reloaded)
          ? unfollowed(before, changed)
          : before.withoutGeneratedNames();
    }
    if (position.equals(reloaded) || !(own || before.parents().contains(changed))) {
      return before;
    }
    if (effect instanceof Altered altered) {
      List<String> columns = own ? names(definition) : before.columnsOf(changed);
      return alter(before, altered, position, columns)
          .orElseGet(() -> reload(before, changed, position));
    }
    if (own || (effect instanceof CreatedIfAbsent && !before.columnsOf(changed).isEmpty())) {
      return before;
    }
    if (effect instanceof Rewritten) {
      return before.withDoubt(
          "the log does not say which rows of %s were changed, and its changes cascade"
              .formatted(context.name(changed)));
    }
    return reload(before, changed, position);
  }

  private Optional<ForeignKeyGraph> alter(
      ForeignKeyGraph before, Altered effect, String position, List<String> columns) {
    String altered = effect.tableId();
    try {
      ForeignKeyClause.Changes keys =
          ForeignKeyClause.altered(effect.clauses(), context.name(altered).schema());
      if (before.links().isEmpty() && keys.added().isEmpty()) {
        return Optional.of(before);
      }
      List<ForeignKeyGraph.Link> links = new ArrayList<>(before.links());
      for (String name : keys.dropped()) {
        if (!links.removeIf(link -> isCalled(link, altered, name))
            && links.stream().anyMatch(link -> isCalled(link, altered, ""))) {
          return Optional.empty();
        }
      }
      ForeignKeyGraph next = before.with(table, links);
      List<String> linked = new ArrayList<>();
      next.keys().stream()
          .filter(key -> key.parent().equals(altered))
          .forEach(key -> linked.addAll(key.parentColumns()));
      if (!linked.isEmpty() && ForeignKeyClause.mayRetype(effect.clauses(), linked)) {
        return Optional.empty();
      }
      if (effect.touchesColumns()) {
        next = withColumns(next, effect, columns);
      }
      if (!keys.added().isEmpty()) {
        Optional<ForeignKeyGraph> above = context.addedKeys(altered, keys.added(), position);
        if (above.isEmpty()) {
          return Optional.empty();
        }
        next = next.plus(above.get());
        next = next.with(table, next.links());
      }
      // Even a statement that changes nothing here outdates the schema polls before it.
      return Optional.of(next.at(position));
    } catch (UnsupportedDdlException e) {
      return Optional.empty();
    }
  }

  private ForeignKeyGraph withColumns(
      ForeignKeyGraph before, Altered effect, List<String> columns) {
    List<ColumnDefinition> fields = new ArrayList<>();
    for (String name : columns) {
      int id = fields.size() + 1;
      fields.add(
          new ColumnDefinition(id, name, ANY_TYPE, true, GenerationKind.NONE, false, List.of()));
    }
    TableDefinition outline =
        new TableDefinition(fields, List.of(), "", "utf8mb4", fields.size(), false);
    TableDefinition after =
        AlterTable.apply(outline, effect, context.isMariadb())
            .table()
            .orElseThrow(UnsupportedDdlException::new);
    Map<String, String> names = new HashMap<>();
    for (ColumnDefinition field : after.fields()) {
      if (field.id() <= columns.size()) {
        names.put(columns.get(field.id() - 1), ForeignKeyClause.fold(field.name()));
      }
    }
    String id = effect.tableId();
    return before.altered(id, id.equals(table), names(after), old -> names.getOrDefault(old, old));
  }

  private static List<String> names(TableDefinition table) {
    return table.fields().stream().map(field -> ForeignKeyClause.fold(field.name())).toList();
  }

  private ForeignKeyGraph reload(ForeignKeyGraph before, String changed, String position) {
    reloaded = position;
    Optional<ForeignKeyGraph> present = context.graph(table, position);
    if (present.isPresent() && !renamed.getAsBoolean()) {
      Set<String> tables = new HashSet<>(present.get().parents());
      tables.add(table);
      if (context.isUnchangedSince(position, tables, effect -> false)) {
        return present.get();
      }
    }
    return unfollowed(before, changed);
  }

  private ForeignKeyGraph unfollowed(ForeignKeyGraph before, String changed) {
    return before.withDoubt(
        "its foreign keys cannot be followed through a change of " + context.name(changed));
  }

  private static boolean isCalled(ForeignKeyGraph.Link link, String child, String name) {
    return link.key().child().equals(child) && link.name().equalsIgnoreCase(name);
  }
}
