package io.icewake.mysql.debezium;

import static io.icewake.embedded.ConnectorErrorCode.CONNECTOR_FAILED;
import static io.icewake.failure.StandardErrorCode.SOURCE_URL_INVALID;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.network.AuthenticationException;
import io.debezium.connector.mariadb.MariaDbConnector;
import io.debezium.relational.history.SchemaHistory;
import io.icewake.config.SourceUrl;
import io.icewake.embedded.ConnectorFailures;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.embedded.EngineSettings;
import io.icewake.mysql.binlog.BinlogSettings;
import io.icewake.mysql.connection.BinlogClientTls;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.source.Finding;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.cert.CertificateException;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ThreadLocalRandom;

/**
 * How the connector is set up for a source's URL.
 *
 * <p>It is Debezium's MariaDB connector for either server. The MySQL connector cannot be loaded
 * without MySQL's driver, which is under the GPL. The two read rows with the same classes, and
 * differ in GTIDs, DDL and snapshots, of which none is used here.
 */
public final class BinlogConnectorSettings {
  static final String READER =
      "Debezium's MariaDB connector " + io.debezium.connector.mariadb.Module.version();

  private static final Map<String, String> FIXED =
      Map.ofEntries(
          Map.entry("connector.class", MariaDbConnector.class.getName()),
          Map.entry("snapshot.mode", "no_data"),
          Map.entry("gtid.ignore.on.recovery", "true"),
          Map.entry(SchemaHistory.DDL_FILTER.name(), ".*"),
          Map.entry("include.schema.changes", "false"),
          Map.entry("table.ignore.builtin", "false"),
          // The tables that are not captured are never described.
          Map.entry("inconsistent.schema.handling.mode", "skip"),
          Map.entry("event.converting.failure.handling.mode", "fail"),
          Map.entry("tombstones.on.delete", "false"),
          Map.entry("extended.headers.enabled", "false"),
          // In every other mode, a zero or partial date is a null before any converter sees it.
          Map.entry("time.precision.mode", "structured"),
          Map.entry("converters", "longs"),
          Map.entry("longs.type", BinlogLongConverter.class.getName()),
          Map.entry("poll.interval.ms", "10"),
          // It would reconnect with no notice. The interval still sets the server's heartbeats.
          Map.entry("connect.keep.alive", "false"),
          Map.entry("connect.keep.alive.interval.ms", "5000"),
          Map.entry("binlog.net.write.timeout", "86400"),
          Map.entry("use.nongraceful.disconnect", "true"),
          Map.entry("driver.timezone", "disable"));

  private final SourceUrl url;
  private final MysqlConnections connections;
  private final BinlogSettings reader;

  public BinlogConnectorSettings(
      SourceUrl url, MysqlConnections connections, BinlogSettings reader) {
    this.url = url;
    this.connections = connections;
    this.reader = reader;
  }

  /** Logs in as the connector's binlog client would, which knows fewer ways than the driver. */
  public Finding check() {
    Properties driver = connections.driverProperties();
    if (url.host().startsWith("[") || url.user().isEmpty()) {
      return Finding.error(
          SOURCE_URL_INVALID,
          "Debezium refuses a URL that has an IPv6 address, or no user.",
          "Put the host's name and the user in source.url, or set source.reader to native.");
    }
    if (!tls().isOn()
        && (driver.containsKey("serverRsaPublicKeyFile")
            || !Boolean.parseBoolean(driver.getProperty("allowPublicKeyRetrieval")))) {
      return Finding.error(
          SOURCE_URL_INVALID,
          "Without TLS, Debezium always asks the server for its public key, which source.url forbids.",
          "Use TLS, or set source.reader to native.");
    }
    try {
      logIn(driver);
    } catch (AuthenticationException e) {
      return Finding.error(
          CONNECTOR_FAILED,
          "Debezium's binlog client cannot log in: %s.".formatted(mask("" + e.getMessage())),
          "Give the user mysql_native_password or caching_sha2_password, or set source.reader to native.");
    } catch (IOException | UncheckedIOException e) {
      // The driver also trusts a certificate that MariaDB proves with the password.
      if (e.getCause() instanceof CertificateException) {
        return Finding.error(
            CONNECTOR_FAILED,
            "Debezium's binlog client does not trust the server's certificate: %s."
                .formatted(e.getMessage()),
            "Name the server's authority in ssl-ca, or set source.reader to native.");
      }
      throw failures().classify(e, false);
    }
    String aside = connections.server().isMariadb() ? "" : ", which reads MySQL's rows too";
    return Finding.ok("The reader is debezium: " + READER + aside + ".");
  }

  /** The server cuts off an earlier reader that has the same id, and people choose small ones. */
  static long newServerId() {
    return ThreadLocalRandom.current().nextLong(1L << 31, 1L << 32);
  }

  static ConnectorOffset offset(long serverId, BinlogPosition start) {
    return new ConnectorOffset(
        Map.of("server", name(serverId)), Map.of("file", start.file(), "pos", start.offset()));
  }

  EngineSettings engine(long serverId) {
    Properties driver = connections.driverProperties();
    Map<String, String> settings = new HashMap<>(FIXED);
    settings.put("name", name(serverId));
    settings.put("topic.prefix", name(serverId));
    settings.put("database.server.id", Long.toString(serverId));
    settings.put("database.hostname", url.host());
    settings.put("database.port", Integer.toString(url.port()));
    settings.put("database.password", "");
    settings.put("max.batch.size", Integer.toString(reader.batchEvents()));
    settings.put("max.queue.size", Integer.toString(2 * reader.batchEvents()));
    settings.put("max.queue.size.in.bytes", Integer.toString(reader.queueBytes()));
    for (String option : driver.stringPropertyNames()) {
      String key =
          switch (option) {
            case "user", "password" -> "database." + option;
            case "sslMode" -> "database.ssl.mode";
            case "connectTimeout" -> "connect.timeout.ms";
            default -> "driver." + option;
          };
      settings.put(key, driver.getProperty(option));
    }
    return new EngineSettings(MariaDbConnector.class.getClassLoader(), settings, failures());
  }

  BinlogClientTls tls() {
    return new BinlogClientTls(url.host(), connections.driverProperties());
  }

  ConnectorFailures failures() {
    return new ConnectorFailures(this::mask);
  }

  /** Asks for the binlog from its present end, and leaves at once. */
  private void logIn(Properties driver) throws IOException {
    BinaryLogClient client =
        new BinaryLogClient(
            url.host(),
            url.port(),
            driver.getProperty("user", ""),
            driver.getProperty("password", ""));
    tls().applyTo(client);
    client.setBlocking(false);
    client.setKeepAlive(false);
    client.setUseNonGracefulDisconnect(true);
    client.setConnectTimeout(Long.parseLong(driver.getProperty("connectTimeout")));
    client.registerLifecycleListener(
        new BinaryLogClient.AbstractLifecycleListener() {
          @Override
          public void onConnect(BinaryLogClient connected) {
            try {
              connected.disconnect();
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
          }
        });
    client.connect();
  }

  private String mask(String text) {
    Properties driver = connections.driverProperties();
    String masked = text;
    for (String option : driver.stringPropertyNames()) {
      String secret = driver.getProperty(option);
      if (option.matches(".*[pP]assword") && !secret.isEmpty()) {
        masked = masked.replace(secret, "***");
      }
    }
    return masked;
  }

  /** Each run has its own, under which it registers its MBeans. */
  private static String name(long serverId) {
    return "icewake-" + serverId;
  }
}
