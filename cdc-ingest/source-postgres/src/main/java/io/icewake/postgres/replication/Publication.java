package io.icewake.postgres.replication;

import io.icewake.config.SourceSettings;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.CatalogNames;
import io.icewake.postgres.connection.PgSql;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.Set;

/**
 * A publication as the server lists it.
 *
 * @param managed whether it is this pipeline's to alter and drop
 * @param complete whether it carries inserts, updates, deletes and truncates
 * @param listed the tables that it names one by one
 * @param carried the tables under whose names it sends changes
 * @param filtered the tables with a row filter or a column list
 */
record Publication(
    boolean managed,
    boolean complete,
    boolean viaRoot,
    Set<TableName> listed,
    Set<TableName> carried,
    Set<TableName> filtered) {
  private static final String OPTIONS =
      """
      SELECT obj_description(oid, 'pg_publication') = ? AND pg_has_role(pubowner, 'USAGE'),
        pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot
      FROM pg_publication WHERE pubname = ?
      """;
  private static final String LISTED =
      """
      SELECT %s FROM pg_publication_rel r
      JOIN pg_publication p ON p.oid = r.prpubid
      JOIN pg_class c ON c.oid = r.prrelid JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE p.pubname = ?
      """
          .formatted(CatalogNames.TABLE);
  private static final String FILTERED =
      LISTED + "AND (r.prqual IS NOT NULL OR r.prattrs IS NOT NULL)";

  // From version 16, pg_publication_tables locks each table, and so would wait for any migration.
  private static final String CARRIED =
      """
      SELECT %s
      FROM pg_publication p CROSS JOIN pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE p.pubname = ? AND NOT c.relispartition AND c.relpersistence = 'p'
        AND (c.relkind = 'r' OR (c.relkind = 'p' AND p.pubviaroot))
        AND (p.puballtables OR (p.oid, c.oid) IN (SELECT prpubid, prrelid FROM pg_publication_rel) %s)
      """;
  private static final String BY_SCHEMA =
      "OR (p.oid, n.oid) IN (SELECT pnpubid, pnnspid FROM pg_publication_namespace)";

  /** What icewake would make. */
  static final Publication PLANNED =
      new Publication(true, true, true, Set.of(), Set.of(), Set.of());

  static Optional<Publication> find(Connection connection, SourceSettings source)
      throws SQLException {
    String name = source.publication();
    boolean since15 = PgSql.version(connection) >= 15;
    String carried = CARRIED.formatted(CatalogNames.TABLE, since15 ? BY_SCHEMA : "");
    Queries.RowReader<Publication> reader =
        options ->
            new Publication(
                options.getBoolean(1),
                options.getBoolean(2),
                options.getBoolean(3),
                tables(connection, LISTED, name),
                tables(connection, carried, name),
                since15 ? tables(connection, FILTERED, name) : Set.of());
    return Queries.first(connection, OPTIONS, reader, mark(source), name);
  }

  /** Statements that make the publication, empty and marked. */
  static String createSql(SourceSettings source, int version) {
    return ("CREATE PUBLICATION %1$s WITH (publish_via_partition_root = true%2$s);"
            + " COMMENT ON PUBLICATION %1$s IS %3$s")
        .formatted(
            PgSql.identifier(source.publication()),
            version >= 18 ? ", publish_generated_columns = stored" : "",
            PgSql.literal(mark(source)));
  }

  /** It names the slot, so that a second pipeline that shares the publication leaves it alone. */
  private static String mark(SourceSettings source) {
    return "Managed by icewake for the slot " + source.slot();
  }

  private static Set<TableName> tables(Connection connection, String query, String name)
      throws SQLException {
    // No statement could withdraw a table whose name is unusable.
    Queries.RowReader<Optional<TableName>> usable =
        row ->
            CatalogNames.areUsable(row, "nspname", "relname")
                ? Optional.of(CatalogNames.table(row))
                : Optional.empty();
    return Set.copyOf(
        Queries.list(connection, query, usable, name).stream().flatMap(Optional::stream).toList());
  }
}
