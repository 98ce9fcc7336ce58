package io.icewake.postgres.catalog;

import io.icewake.failure.OutageException;
import io.icewake.jdbc.Queries;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Finds how many of the stored digits of {@code money} are decimal places, for a session of the
 * database that has no {@code lc_monetary} of its own or of its role.
 */
final class MoneyScale {
  private static final String CONFIGURED =
      """
      SELECT substr(entry, length('lc_monetary=') + 1)
      FROM pg_db_role_setting, unnest(setconfig) entry
      WHERE starts_with(entry, 'lc_monetary=') AND setrole = %s
        AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
      ORDER BY setdatabase DESC
      """;
  private static final String OWN_ROLE = "(SELECT oid FROM pg_roles WHERE rolname = session_user)";
  private static final String READS_FILES =
      """
      SELECT has_table_privilege('pg_file_settings', 'SELECT')
        AND has_function_privilege('pg_show_all_file_settings()', 'EXECUTE')
      """;
  private static final String IN_FILES =
      """
      SELECT coalesce((SELECT setting FROM pg_file_settings
        WHERE lower(name) = 'lc_monetary' AND error IS NULL ORDER BY seqno DESC LIMIT 1), 'C')
      """;
  private static final Set<String> OF_SERVER =
      Set.of("default", "environment variable", "configuration file", "command line");

  private MoneyScale() {}

  /** Needs a transaction. Empty if this session's own setting hides the server's. */
  static OptionalInt read(Connection connection) throws SQLException {
    Optional<String> locale = locale(connection);
    locale = locale.isPresent() ? locale : ofServer(connection);
    texts(connection, "SELECT set_config('lc_monetary', ?, true)", locale.orElse("C"));
    int scale = Queries.one(connection, "SELECT scale(0::money::numeric)", row -> row.getInt(1));
    Queries.execute(connection, "SET LOCAL lc_monetary = 'C'");
    return locale.isPresent() ? OptionalInt.of(scale) : OptionalInt.empty();
  }

  private static Optional<String> locale(Connection connection) throws SQLException {
    return texts(connection, CONFIGURED.formatted("0")).stream().findFirst();
  }

  private static Optional<String> ofServer(Connection connection) throws SQLException {
    Queries.execute(connection, "SET LOCAL lc_monetary TO DEFAULT");
    String source =
        texts(connection, "SELECT source FROM pg_settings WHERE name = 'lc_monetary'").get(0);
    if (OF_SERVER.contains(source)) {
      return Optional.of(texts(connection, "SELECT current_setting('lc_monetary')").get(0));
    }
    if (Queries.one(connection, READS_FILES, row -> row.getBoolean(1))) {
      return Optional.of(texts(connection, IN_FILES).get(0));
    }
    if (!source.equals("client") && texts(connection, CONFIGURED.formatted(OWN_ROLE)).isEmpty()) {
      throw new OutageException("lc_monetary was reset, and only a new session sees its value.");
    }
    return Optional.empty();
  }

  private static List<String> texts(Connection connection, String query, Object... parameters)
      throws SQLException {
    return Queries.list(connection, query, row -> row.getString(1), parameters);
  }
}
