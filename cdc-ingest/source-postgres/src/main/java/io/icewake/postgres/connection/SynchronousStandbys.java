package io.icewake.postgres.connection;

import static io.icewake.postgres.connection.PostgresErrorCode.SYNCHRONOUS_STANDBY_CONFLICT;

import io.icewake.failure.OutageException;
import io.icewake.jdbc.Queries;
import io.icewake.source.Finding;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Keeps icewake from being taken for a synchronous standby.
 *
 * <p>PostgreSQL counts any WAL sender whose application name matches {@code
 * synchronous_standby_names}, a logical one too, as soon as its client reports a flushed LSN. That
 * report would release commits that no standby has.
 */
public final class SynchronousStandbys {
  private static final String QUERY =
      "SELECT current_setting('synchronous_standby_names'), current_setting('application_name')";

  /** The keywords and count that may precede the list. A number alone is a standby's name. */
  private static final Pattern METHOD = Pattern.compile("(?i)\\s*(?:FIRST|ANY)?\\s*\\d+\\s*\\(");

  private static final Pattern NAME = Pattern.compile("\"((?:[^\"]++|\"\")*+)\"|[^\\s,()\"]+");

  private SynchronousStandbys() {}

  /** An error if the setting matches the application name, which all connections share. */
  public static Optional<Finding> conflict(Connection connection) throws SQLException {
    return Queries.one(connection, QUERY, row -> conflict(row.getString(1), row.getString(2)));
  }

  /** A running daemon waits until a {@link #conflict} is fixed. */
  public static void failAsOutage(Finding conflict) {
    throw new OutageException(conflict.problem(), null);
  }

  private static Optional<Finding> conflict(String setting, String application) {
    if (!matches(setting, application)) {
      return Optional.empty();
    }
    return Optional.of(
        Finding.error(
            SYNCHRONOUS_STANDBY_CONFLICT,
            ("synchronous_standby_names is '%s', which matches icewake's application name '%s'."
                    + " PostgreSQL would take icewake for a standby, and release commits that no"
                    + " standby has.")
                .formatted(setting, application),
            "List the real standbys in it by name, with no *, and reload the server's settings. If"
                + " one of them has icewake's name, set another application_name in source.url."));
  }

  /** The server ignores case even in a quoted name, and takes a quoted star for any name too. */
  static boolean matches(String setting, String application) {
    Matcher method = METHOD.matcher(setting);
    Matcher names = NAME.matcher(method.lookingAt() ? setting.substring(method.end()) : setting);
    while (names.find()) {
      String name = names.group(1) == null ? names.group() : names.group(1).replace("\"\"", "\"");
      if (name.equals("*") || name.equalsIgnoreCase(application)) {
        return true;
      }
    }
    return false;
  }
}
