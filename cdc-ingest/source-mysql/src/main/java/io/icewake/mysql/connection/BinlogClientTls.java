package io.icewake.mysql.connection;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.network.SSLMode;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.security.GeneralSecurityException;
import java.sql.SQLException;
import java.util.Properties;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import org.mariadb.jdbc.Configuration;
import org.mariadb.jdbc.HostAddress;
import org.mariadb.jdbc.export.ExceptionFactory;
import org.mariadb.jdbc.export.SslMode;
import org.mariadb.jdbc.plugin.TlsSocketPlugin;
import org.mariadb.jdbc.plugin.tls.main.DefaultTlsSocketPlugin;

/** Gives Debezium's binlog client the same TLS as the driver's connections have. */
public final class BinlogClientTls {
  private static final String LIST_SEPARATOR = "[,;\\s]+";

  private final String host;
  private final Properties driver;

  /** Takes {@link MysqlConnections#driverProperties}. */
  public BinlogClientTls(String host, Properties driver) {
    this.host = host;
    this.driver = driver;
  }

  public boolean isOn() {
    return !"disable".equals(driver.getProperty(MysqlDriverOptions.SSL_MODE));
  }

  /** The client checks nothing itself in the mode that it gets: its socket does. */
  public void applyTo(BinaryLogClient client) {
    client.setSSLMode(isOn() ? SSLMode.REQUIRED : SSLMode.DISABLED);
    client.setSslSocketFactory(
        socket -> {
          try {
            return secure(socket);
          } catch (IOException | SQLException | GeneralSecurityException e) {
            throw (SocketException) new SocketException(e.getMessage()).initCause(e);
          }
        });
  }

  private SSLSocket secure(Socket plain)
      throws IOException, SQLException, GeneralSecurityException {
    Configuration options = Configuration.parse("jdbc:mariadb://localhost/", driver);
    HostAddress address = HostAddress.from(host, plain.getPort());
    ExceptionFactory errors = new ExceptionFactory(options, address);
    TlsSocketPlugin tls = new DefaultTlsSocketPlugin();
    // With no authority named, the driver's trust manager leaves its check to the driver's login.
    boolean trustsSystem =
        options.sslMode() != SslMode.TRUST
            && options.serverSslCert() == null
            && options.trustStore() == null;
    TrustManager[] trust = trustsSystem ? null : tls.getTrustManager(options, errors, address);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(tls.getKeyManager(options, errors), trust, null);
    SSLSocket socket =
        (SSLSocket) context.getSocketFactory().createSocket(plain, host, plain.getPort(), true);
    if (options.enabledSslProtocolSuites() != null) {
      socket.setEnabledProtocols(options.enabledSslProtocolSuites().split(LIST_SEPARATOR, -1));
    }
    if (options.enabledSslCipherSuites() != null) {
      socket.setEnabledCipherSuites(options.enabledSslCipherSuites().split(LIST_SEPARATOR, -1));
    }
    if (options.sslMode() == SslMode.VERIFY_FULL) {
      SSLParameters parameters = socket.getSSLParameters();
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
      socket.setSSLParameters(parameters);
    }
    return socket;
  }
}
