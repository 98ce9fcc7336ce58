package io.icewake.postgres.catalog;

import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;

import io.icewake.failure.OutageException;
import io.icewake.jdbc.Queries;
import java.sql.Connection;
import java.sql.SQLException;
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
    Optional<String> locale = configured(connection, "0");
    locale = locale.isPresent() ? locale : ofServer(connection);
    Queries.text(connection, "SELECT set_config('lc_monetary', ?, true)", locale.orElse("C"));
    int scale = Queries.one(connection, "SELECT scale(0::money::numeric)", row -> row.getInt(1));
    Queries.execute(connection, "SET LOCAL lc_monetary = 'C'");
    return locale.isPresent() ? OptionalInt.of(scale) : OptionalInt.empty();
  }

  private static Optional<String> configured(Connection connection, String role)
      throws SQLException {
    return Queries.first(connection, CONFIGURED.formatted(role), row -> row.getString(1));
  }

  private static Optional<String> ofServer(Connection connection) throws SQLException {
    Queries.execute(connection, "SET LOCAL lc_monetary TO DEFAULT");
    String source =
        Queries.text(connection, "SELECT source FROM pg_settings WHERE name = 'lc_monetary'");
    if (OF_SERVER.contains(source)) {
      return Optional.of(Queries.text(connection, "SELECT current_setting('lc_monetary')"));
    }
    if (Queries.isTrue(connection, READS_FILES)) {
      return Optional.of(Queries.text(connection, IN_FILES));
    }
    if (!source.equals("client") && configured(connection, OWN_ROLE).isEmpty()) {
      throw new OutageException(
          SOURCE_UNAVAILABLE, "lc_monetary was reset, and only a new session sees its value.", "");
    }
    return Optional.empty();
  }
}
