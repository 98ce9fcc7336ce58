package io.icewake.postgres.catalog;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.PgSql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * A digest of all in the catalog that a description of the tables rests on, from one query that
 * locks no table.
 *
 * <p>It adds up a hash of each row's place and {@code xmin}, so it changes with any row that comes,
 * goes or is updated, in whatever order transactions commit. Temporary tables are left out, and
 * VACUUM and ANALYZE write in place. Privileges count by their outcome, since the rows of roles are
 * not for everyone to read.
 *
 * @param next no transaction from this on had ended; like {@code running}, 32 bits of an id
 */
record CatalogVersion(String digest, long next, List<Long> running) {
  private static final String ROWS = "sum(hashtidextended(x.ctid, x.xmin::text::int8))";

  // With no join, old statistics of the catalog cannot lead to a plan that takes quadratic time.
  private static final String QUERY =
      """
      WITH passing AS MATERIALIZED (SELECT oid FROM pg_class WHERE relpersistence = 't'),
        relation AS MATERIALIZED (
          SELECT ctid, xmin, oid, relkind, relowner, relrowsecurity FROM pg_class
          WHERE oid >= 16384 AND relpersistence <> 't' AND relkind NOT IN ('t', 'S'))
      SELECT ARRAY[
        (SELECT %1$s FROM relation x),
        (SELECT sum(hashoidextended(oid, has_table_privilege(oid, 'SELECT')::int
            + 2 * pg_has_role(relowner, 'USAGE')::int
            + 4 * (relrowsecurity AND row_security_active(oid))::int))
          FROM relation WHERE relkind IN ('r', 'p', 'f')),
        (SELECT %1$s FROM pg_attribute x
          WHERE attnum > 0 AND attrelid >= 16384 AND attrelid NOT IN (TABLE passing)),
        (SELECT %1$s FROM pg_index x WHERE indisunique AND indrelid NOT IN (TABLE passing)),
        (SELECT %1$s FROM pg_inherits x WHERE inhrelid NOT IN (TABLE passing)),
        (SELECT %1$s FROM pg_constraint x WHERE contype = 'n' AND NOT convalidated),
        (SELECT %1$s FROM pg_enum x),
        (SELECT %1$s FROM pg_proc x
          WHERE oid = ANY (ARRAY(SELECT DISTINCT typoutput::oid FROM pg_type WHERE typoutput::oid >= 16384))),
        (SELECT %1$s + sum(hashoidextended(oid, has_schema_privilege(oid, 'USAGE')::int))
          FROM pg_namespace x WHERE nspname !~ '^pg_'),
        (SELECT %1$s FROM pg_depend x
          WHERE refclassid = 'pg_extension'::regclass AND classid = 'pg_class'::regclass),
        (SELECT %1$s FROM pg_publication x),
        (SELECT %1$s FROM pg_publication_rel x),
        (SELECT %1$s FROM pg_description x WHERE objoid = ANY (ARRAY(SELECT oid FROM pg_publication))),
        (SELECT sum(hashoidextended(oid, pg_has_role(pubowner, 'USAGE')::int)) FROM pg_publication),
        (SELECT %1$s FROM pg_db_role_setting x)%2$s
        ]::text || ROW(current_user, pg_conf_load_time(),
          has_database_privilege(current_database(), 'CREATE'))::text,
      """;
  private static final String SNAPSHOT =
      """
        pg_snapshot_xmax(pg_current_snapshot())::text::int8 % (1::int8 << 32),
        ARRAY(SELECT xid::text::int8 % (1::int8 << 32) FROM pg_snapshot_xip(pg_current_snapshot()) xid)
      """;
  private static final String BEFORE_15 = QUERY.formatted(ROWS, "") + SNAPSHOT;
  private static final String SINCE_15 =
      QUERY.formatted(ROWS, ", (SELECT " + ROWS + " FROM pg_publication_namespace x)") + SNAPSHOT;

  static CatalogVersion read(Connection connection) throws SQLException {
    return read(connection, PgSql.version(connection) >= 15 ? SINCE_15 : BEFORE_15);
  }

  /** Far cheaper, and good only for {@link #sees}. */
  static CatalogVersion withoutDigest(Connection connection) throws SQLException {
    return read(connection, "SELECT '', " + SNAPSHOT);
  }

  private static CatalogVersion read(Connection connection, String query) throws SQLException {
    return Queries.one(
        connection,
        query,
        row ->
            new CatalogVersion(
                row.getString(1), row.getLong(2), List.of((Long[]) row.getArray(3).getArray())));
  }

  /** Whether it was read once a transaction that the WAL still has could be seen. */
  boolean sees(long xid) {
    return (int) (xid - next) < 0 && !running.contains(xid);
  }
}
