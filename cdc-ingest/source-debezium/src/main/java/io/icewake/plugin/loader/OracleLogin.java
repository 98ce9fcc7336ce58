package io.icewake.plugin.loader;

import java.io.IOException;
import java.sql.Driver;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The validation of Oracle's connector has one message for a wrong password and for an outage. So
 * the driver is asked which it is.
 */
final class OracleLogin {
  static final String DRIVER = "oracle.jdbc.OracleDriver";

  /** The database is starting or stopping, or the session was cut off. */
  private static final Set<Integer> TEMPORARY = Set.of(1033, 1034, 1089, 1090, 1109, 3113, 17800);

  private OracleLogin() {}

  static boolean hidesItsCause(String fault) {
    return fault.contains("Failed to resolve Oracle database version");
  }

  /** Logs in as the connector does, and throws the driver's own account of a failure. */
  static void attempt(ConnectorPlugin plugin, Map<String, String> properties) {
    Properties login = new Properties();
    for (String prefix : List.of("database.", "driver.")) {
      properties.forEach(
          (key, value) -> {
            if (key.startsWith(prefix)) {
              login.setProperty(key.substring(prefix.length()), value);
            }
          });
    }
    String usual =
        "jdbc:oracle:thin:@%s:%s/%s"
            .formatted(
                login.get("hostname"), login.getProperty("port", "1521"), login.get("dbname"));
    plugin.call(
        () -> {
          Driver driver =
              plugin.load(DRIVER).asSubclass(Driver.class).getConstructor().newInstance();
          try (var connection = driver.connect(login.getProperty("url", usual), login)) {
            return connection != null;
          } catch (SQLException e) {
            // Only the outermost message has the error's number and the address.
            throw new SQLException(e.getMessage(), isOutage(e) ? "08001" : e.getSQLState());
          }
        });
  }

  private static boolean isOutage(SQLException failure) {
    return TEMPORARY.contains(failure.getErrorCode())
        || Stream.<Throwable>iterate(failure, Objects::nonNull, Throwable::getCause)
            .limit(8)
            .anyMatch(IOException.class::isInstance);
  }
}
