package io.icewake.postgres.replication;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.connection.PgSql;
import java.sql.Connection;
import java.sql.SQLException;

/**
 * What the connected role may do in its database.
 *
 * @param onRds whether replication is granted through Amazon RDS's role
 */
record PgRole(
    String name, String database, boolean replicates, boolean createsPublications, boolean onRds) {
  private static final String QUERY =
      """
      SELECT me.rolname, current_database(),
        me.rolsuper OR me.rolreplication OR pg_has_role(rds.oid, 'MEMBER'),
        has_database_privilege(current_database(), 'CREATE'), rds.oid IS NOT NULL
      FROM pg_roles me LEFT JOIN pg_roles rds ON rds.rolname = 'rds_replication'
      WHERE me.rolname = current_user
      """;

  static PgRole of(Connection connection) throws SQLException {
    Queries.RowReader<PgRole> reader =
        row ->
            new PgRole(
                row.getString(1),
                row.getString(2),
                row.getBoolean(3),
                row.getBoolean(4),
                row.getBoolean(5));
    return Queries.one(connection, QUERY, reader);
  }

  String grantCreateSql() {
    return "GRANT CREATE ON DATABASE %s TO %s"
        .formatted(PgSql.identifier(database), PgSql.identifier(name));
  }

  String grantReplicationSql() {
    return onRds
        ? "GRANT rds_replication TO " + PgSql.identifier(name)
        : "ALTER ROLE " + PgSql.identifier(name) + " REPLICATION";
  }
}
