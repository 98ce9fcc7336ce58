package io.icewake.mysql.ddl;

import io.icewake.mysql.connection.ServerInfo;
import java.util.List;
import java.util.Locale;

/**
 * A statement in the binlog.
 *
 * @param database the session's
 * @param mode the bits of {@code sql_mode}
 * @param timeZone the session's, if the statement converted a time; else empty
 * @param doubtful whether it failed part way, or may have meant a temporary table
 * @param charset see {@link io.icewake.mysql.types.MysqlCharsets#ofStrings}
 * @param explicitDefaults whether {@code explicit_defaults_for_timestamp} is known to have been on
 */
public record SqlStatement(
    String sql,
    String database,
    long mode,
    String timeZone,
    boolean doubtful,
    String charset,
    boolean explicitDefaults) {
  /** One that is not from the binlog. */
  public SqlStatement(String sql, String database, long mode, String timeZone, boolean doubtful) {
    this(sql, database, mode, timeZone, doubtful, "utf8mb4", false);
  }

  /** The name in a SAVEPOINT or ROLLBACK TO statement, in a form that can be compared. */
  public String savepoint(ServerInfo server) {
    List<SqlToken> tokens = tokens(server);
    return tokens.get(tokens.size() - 1).text().toLowerCase(Locale.ROOT);
  }

  List<SqlToken> tokens(ServerInfo server) {
    return SqlLexer.tokens(sql, mode, server.isMariadb());
  }
}
