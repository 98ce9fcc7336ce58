package io.icewake.postgres.connection;

import static io.icewake.failure.StandardErrorCode.SOURCE_URL_INVALID;

import io.icewake.config.SourceUrl;
import io.icewake.failure.SetupException;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import org.postgresql.PGProperty;

/** Turns a URL's options, in the JDBC driver's spelling or libpq's, into the driver's. */
public final class DriverOptions {
  /** What icewake itself depends on. */
  private static final Set<PGProperty> RESERVED =
      Set.of(
          PGProperty.PG_HOST,
          PGProperty.PG_PORT,
          PGProperty.PG_DBNAME,
          PGProperty.SERVICE,
          PGProperty.REPLICATION,
          PGProperty.PREFER_QUERY_MODE,
          PGProperty.ASSUME_MIN_SERVER_VERSION,
          PGProperty.SOCKET_FACTORY,
          PGProperty.SOCKET_FACTORY_ARG,
          PGProperty.READ_ONLY);

  /** Options of libpq that ask for what icewake does anyway. */
  private static final Set<String> REDUNDANT =
      Set.of(
          "client_encoding",
          "fallback_application_name",
          "keepalives",
          "keepalives_count",
          "keepalives_idle",
          "keepalives_interval",
          "sslcompression",
          "sslsni",
          "target_session_attrs");

  private DriverOptions() {}

  /** Whether users may give this option. */
  public static boolean isAllowed(String name) {
    return REDUNDANT.contains(name) || property(name).isPresent();
  }

  static Properties of(SourceUrl url, Map<String, String> more) {
    Properties properties = new Properties();
    properties.setProperty("ApplicationName", "icewake");
    properties.setProperty("connectTimeout", "10");
    properties.setProperty("socketTimeout", "120");
    properties.setProperty("tcpKeepAlive", "true");
    properties.setProperty("logServerErrorDetail", "false");
    more.forEach((name, value) -> set(properties, name, value));
    url.options().forEach((name, value) -> set(properties, name, value));
    url.user().ifPresent(user -> properties.setProperty("user", user));
    url.password().ifPresent(password -> properties.setProperty("password", password.reveal()));
    if (!properties.getProperty("socketTimeout", "").matches("[1-9]\\d{0,5}")) {
      throw new SetupException(
          SOURCE_URL_INVALID, "The option socketTimeout must be from 1 to 999999 seconds.", "");
    }
    trustAsLibpqDoes(properties);
    return properties;
  }

  private static void set(Properties properties, String name, String value) {
    if (!isAllowed(name)) {
      throw new SetupException(
          SOURCE_URL_INVALID,
          "icewake cannot honour the connection option " + name + ".",
          "Remove it from source.url.");
    }
    property(name).ifPresent(property -> properties.setProperty(property.getName(), value));
  }

  /** The two spellings differ only in case and underscores, as in connect_timeout. */
  private static Optional<PGProperty> property(String name) {
    String wanted = name.replace("_", "").toLowerCase(Locale.ROOT);
    for (PGProperty property : PGProperty.values()) {
      if (property.getName().toLowerCase(Locale.ROOT).equals(wanted)) {
        return Optional.of(property).filter(found -> !RESERVED.contains(found));
      }
    }
    return Optional.empty();
  }

  private static void trustAsLibpqDoes(Properties properties) {
    String root = properties.getProperty("sslrootcert");
    if ("system".equals(root)) {
      properties.remove("sslrootcert");
      properties.setProperty("sslfactory", "org.postgresql.ssl.DefaultJavaSSLFactory");
      properties.setProperty("sslmode", "verify-full");
    } else if (root != null && "require".equals(properties.getProperty("sslmode"))) {
      properties.setProperty("sslmode", "verify-ca");
    }
  }
}
