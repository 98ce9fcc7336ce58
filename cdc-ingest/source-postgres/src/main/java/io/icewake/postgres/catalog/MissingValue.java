package io.icewake.postgres.catalog;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.CatalogNames;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the rows of a table or partition that are older than a column have in it. It is {@code
 * pg_attribute.attmissingval}, which a later change of the default leaves alone and a rewrite
 * erases.
 *
 * @param file the relation's {@code relfilenode} at the same moment
 * @param text as the server prints it; null if the catalog has none
 */
public record MissingValue(long relation, long file, @Nullable String text) {
  // Printing a value of a table's row type would lock that table.
  private static final String QUERY =
      """
      SELECT c.oid, c.relfilenode, a.atthasmissing, %s AS value
      FROM pg_attribute r JOIN pg_attribute a USING (attname, atttypid)
        JOIN pg_class c ON c.oid = a.attrelid
      WHERE r.attrelid = ?::int8::oid AND r.attnum = ? AND r.atttypid = ?::int8::oid
        AND a.attrelid = ANY (?::int8[]::oid[])
        AND NOT EXISTS (SELECT FROM pg_class WHERE reltype = ANY (?::int8[]::oid[]) AND relkind <> 'c')
      """
          .formatted(CatalogNames.bytesOf("coalesce(array_to_string(a.attmissingval, ''), '')"));

  /**
   * Reads it for some of a table's leaves. One is left out if it has lost the column or its type,
   * or if the value cannot be read.
   */
  public static List<MissingValue> read(
      Connection connection, long table, PgAttribute column, List<Long> leaves)
      throws SQLException {
    return PostgresCatalog.consistently(
        connection,
        with -> {
          if (!Queries.isTrue(
              with,
              "SELECT EXISTS (SELECT FROM pg_type WHERE oid = ?::int8::oid)",
              column.typeOid())) {
            return List.of();
          }
          List<Long> type = List.of(column.typeOid());
          return Queries.list(
                  with,
                  QUERY,
                  MissingValue::of,
                  table,
                  column.number(),
                  column.typeOid(),
                  array(leaves),
                  array(TypeCatalog.read(with, type).parts(type).keySet()))
              .stream()
              .flatMap(Optional::stream)
              .toList();
        });
  }

  private static long[] array(Collection<Long> oids) {
    return oids.stream().mapToLong(oid -> oid).toArray();
  }

  private static Optional<MissingValue> of(ResultSet row) throws SQLException {
    String text = row.getBoolean("atthasmissing") ? CatalogNames.one(row, "value") : null;
    return CatalogNames.areUsable(row, "value")
        ? Optional.of(new MissingValue(row.getLong("oid"), row.getLong("relfilenode"), text))
        : Optional.empty();
  }
}
