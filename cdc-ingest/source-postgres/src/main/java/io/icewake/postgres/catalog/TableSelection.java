package io.icewake.postgres.catalog;

import static io.icewake.failure.StandardErrorCode.SETTING_UNUSABLE;

import io.icewake.config.Glob;
import io.icewake.config.SourceSettings;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.CatalogNames;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * The tables that {@code source.include} and {@code source.exclude} select.
 *
 * @param findings about relations that match, and are passed over all the same
 */
record TableSelection(List<Long> oids, List<Finding> findings) {
  private static final int NAMES_SHOWN = 5;

  // A table that is published by name stays selected when an extension adopts it. pg_repack's
  // working
  // tables are no members of their extension.
  private static final String TABLES =
      """
      SELECT c.oid, %s,
        EXISTS (SELECT FROM pg_depend d
          WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
        AND NOT EXISTS (SELECT FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
          WHERE r.prrelid = c.oid AND p.pubname = ?) AS extension
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence <> 't'
        AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
        AND NOT (n.nspname = 'repack' AND c.relname ~ '^(log|table)_[0-9]+$'
          AND EXISTS (SELECT FROM pg_extension WHERE extname = 'pg_repack'))
      ORDER BY n.nspname, c.relname
      """
          .formatted(CatalogNames.TABLE);

  private static final String OTHER_RELATIONS =
      """
      SELECT %s
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('v', 'm', 'f') OR (c.relkind IN ('r', 'p') AND c.relispartition)
      """
          .formatted(CatalogNames.TABLE);

  private record Table(long oid, TableName name, boolean extension) {}

  static TableSelection read(Connection connection, SourceSettings source) throws SQLException {
    Queries.RowReader<Table> reader =
        row -> new Table(row.getLong("oid"), CatalogNames.table(row), row.getBoolean("extension"));
    List<Table> tables = Queries.list(connection, TABLES, reader, source.publication());
    List<Long> oids = new ArrayList<>();
    List<TableName> owned = new ArrayList<>();
    for (Table table : tables) {
      if (source.includes(table.name.schema(), table.name.table())) {
        if (table.extension && !isAskedFor(source, table.name)) {
          owned.add(table.name);
        } else {
          oids.add(table.oid);
        }
      }
    }
    List<Finding> findings = new ArrayList<>();
    if (!owned.isEmpty()) {
      findings.add(
          Finding.warning(
              SETTING_UNUSABLE,
              "These tables belong to extensions, and are not mirrored: " + some(owned) + ".",
              "Name those that you want in source.include, and add the rest to source.exclude."));
    }
    List<TableName> others = namedNonTables(connection, source, tables);
    if (!others.isEmpty()) {
      findings.add(
          Finding.warning(
              SETTING_UNUSABLE,
              "source.include names views, foreign tables or partitions, which are not mirrored by themselves: %s."
                  .formatted(some(others)),
              "Name the tables that a view reads, or the table at the root of the partitions."));
    }
    return new TableSelection(oids, findings);
  }

  /** The first few names, and the number of the others. */
  static String some(List<TableName> names) {
    int more = names.size() - NAMES_SHOWN;
    return names.stream()
            .limit(NAMES_SHOWN)
            .map(TableName::toString)
            .collect(Collectors.joining(", "))
        + (more > 0 ? " and " + more + " more" : "");
  }

  static boolean matchesAny(List<Glob> patterns, TableName name) {
    return patterns.stream().anyMatch(glob -> glob.matches(name.schema(), name.table()));
  }

  /** Extensions put their tables in {@code public}, so a pattern for all of it asks for none. */
  private static boolean isAskedFor(SourceSettings source, TableName name) {
    return matchesAny(
        source.include().stream().filter(glob -> !glob.matches("public", "\0")).toList(), name);
  }

  private static List<TableName> namedNonTables(
      Connection connection, SourceSettings source, List<Table> tables) throws SQLException {
    List<Glob> unmatched =
        source.include().stream()
            .filter(Glob::isExact)
            .filter(glob -> tables.stream().noneMatch(one -> matchesAny(List.of(glob), one.name)))
            .toList();
    if (unmatched.isEmpty()) {
      return List.of();
    }
    return Queries.list(connection, OTHER_RELATIONS, CatalogNames::table).stream()
        .filter(name -> matchesAny(unmatched, name) && !matchesAny(source.exclude(), name))
        .toList();
  }
}
