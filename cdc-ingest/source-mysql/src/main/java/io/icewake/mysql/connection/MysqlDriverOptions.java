package io.icewake.mysql.connection;

import static io.icewake.failure.StandardErrorCode.SOURCE_URL_INVALID;

import io.icewake.config.SourceUrl;
import io.icewake.failure.SetupException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;

/** The URL's options, in the spellings of either driver or the command-line client. */
final class MysqlDriverOptions {
  static final String SSL_MODE = "sslMode";
  private static final String PREFER = "prefer";
  private static final String PROTOCOLS = "enabledSslProtocolSuites";
  private static final String CA = "serverSslCert";
  private static final Map<String, String> SSL_MODES =
      Map.of(
          "disabled?|false", "disable",
          "prefer(red)?", PREFER,
          "required?|trust|true", "trust",
          "verifyca", "verify-ca",
          "verify(identity|full)", "verify-full");
  private static final List<String> PASSED_ON =
      List.of(
          CA,
          "keyStore",
          "keyStorePassword",
          "keyStoreType",
          "keyPassword",
          "trustStore",
          "trustStorePassword",
          "trustStoreType",
          PROTOCOLS,
          "enabledSslCipherSuites",
          "serverRsaPublicKeyFile",
          "allowPublicKeyRetrieval",
          "connectTimeout",
          "socketTimeout");

  /** What URLs made for applications often have, and what icewake fixes for its own sessions. */
  private static final Set<String> IGNORED =
      Set.of(
          "servertimezone",
          "connectiontimezone",
          "characterencoding",
          "charset",
          "useunicode",
          "zerodatetimebehavior",
          "autoreconnect");

  private final Properties properties = new Properties();

  MysqlDriverOptions(SourceUrl url) {
    properties.setProperty("connectTimeout", "10000");
    properties.setProperty("socketTimeout", "120000");
    properties.setProperty("allowPublicKeyRetrieval", "true");
    new TreeMap<>(url.options()).forEach(this::take);
    String mode = properties.getProperty(SSL_MODE);
    boolean hasAuthority = properties.containsKey(CA) || properties.containsKey("trustStore");
    if (hasAuthority && (mode == null || mode.equals(PREFER) || mode.equals("trust"))) {
      properties.setProperty(SSL_MODE, "verify-ca");
    } else if (mode == null) {
      properties.setProperty(SSL_MODE, PREFER);
    }
    url.user().ifPresent(user -> properties.setProperty("user", user));
    url.password().ifPresent(password -> properties.setProperty("password", password.reveal()));
    properties.setProperty("database", url.database());
    properties.setProperty("allowLocalInfile", "false");
    properties.setProperty("permitRedirect", "false");
    properties.setProperty("maxAllowedPacket", String.valueOf(1 << 30));
    properties.setProperty("tcpKeepIdle", "20");
    properties.setProperty("tcpKeepInterval", "10");
    properties.setProperty("tcpKeepCount", "3");
  }

  /** Whether a server without TLS will do. */
  boolean allowsPlain() {
    return properties.getProperty(SSL_MODE).equals(PREFER);
  }

  /** The driver's properties; {@code plain} counts only where that is allowed. */
  Properties properties(boolean plain) {
    Properties copy = (Properties) properties.clone();
    if (allowsPlain()) {
      copy.setProperty(SSL_MODE, plain ? "disable" : "trust");
    }
    return copy;
  }

  private void take(String name, String value) {
    String word = bare(name);
    switch (word) {
      case "sslmode" -> properties.setProperty(SSL_MODE, sslMode(name, value));
      case "usessl", "ssl" -> properties.putIfAbsent(SSL_MODE, sslMode(name, value));
      case "sslca", "sslrootcert" -> properties.setProperty(CA, value);
      case "enabledsslprotocols" -> properties.setProperty(PROTOCOLS, value);
      case "sslcert", "sslkey" ->
          throw refusal(
              name, "Put the certificate and its key in a PKCS #12 file, and name it in keyStore.");
      default -> {
        Optional<String> known = PASSED_ON.stream().filter(one -> bare(one).equals(word)).findAny();
        if (word.endsWith("timeout") && !value.matches("\\d{4,9}")) {
          throw refusal(name, "Give it in milliseconds, at least 1000.");
        } else if (known.isPresent()) {
          properties.setProperty(known.get(), value);
        } else if (!IGNORED.contains(word)) {
          throw refusal(
              name, "The options are ssl-mode, ssl-ca, " + String.join(", ", PASSED_ON) + ".");
        }
      }
    }
  }

  private static String sslMode(String name, String value) {
    return SSL_MODES.entrySet().stream()
        .filter(mode -> bare(value).matches(mode.getKey()))
        .map(Map.Entry::getValue)
        .findAny()
        .orElseThrow(
            () ->
                refusal(
                    name,
                    "Set ssl-mode to DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY."));
  }

  private static String bare(String word) {
    return word.replaceAll("[-_]", "").toLowerCase(Locale.ROOT);
  }

  private static SetupException refusal(String option, String fix) {
    return new SetupException(
        SOURCE_URL_INVALID, "The option " + option + " in source.url cannot be honoured.", fix);
  }
}
