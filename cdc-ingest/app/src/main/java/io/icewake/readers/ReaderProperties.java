package io.icewake.readers;

import static io.icewake.app.AppErrorCode.HTTP_PORT_UNUSABLE;
import static io.icewake.app.AppErrorCode.invalidArgument;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.failure.SetupException;
import io.icewake.http.WebServer;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * How a reader reaches the tables, in Iceberg's own properties. It holds no secret, so nothing that
 * is made of it can.
 *
 * @param secrets for each secret property, the environment variable that is to hold it
 * @param served whether the catalog is the one on icewake's HTTP port
 */
record ReaderProperties(
    SortedMap<String, String> properties,
    SortedMap<String, String> secrets,
    String warehouse,
    boolean served) {
  private static final Pattern STORE_PROPERTY =
      Pattern.compile("(s3|client|gcs|adls)\\..*|io-impl");
  private static final Pattern URL = Pattern.compile("https?://[\\w.:\\[\\]-]+(/[\\w.~-]+)*/?");

  /**
   * The user's own catalog if the reader can use it, and otherwise the served one.
   *
   * @param types the catalog types that the reader knows; "" for {@code catalog-impl}
   * @param url asks for the served one, at this address
   */
  static ReaderProperties of(Settings settings, Set<String> types, Optional<String> url) {
    Map<String, String> own = new HashMap<>(settings.target().catalog());
    boolean custom = own.containsKey("catalog-impl");
    // As Iceberg does.
    String type = custom ? "" : own.getOrDefault("type", "hive").toLowerCase(Locale.ROOT);
    boolean driverShips =
        !type.equals("jdbc") || own.getOrDefault("uri", "").startsWith("jdbc:postgresql:");
    boolean served =
        url.isPresent()
            || Catalogs.isEmbedded(settings.target())
            || !types.contains(type)
            || !driverShips;
    SortedMap<String, String> properties = new TreeMap<>();
    SortedMap<String, String> secrets = new TreeMap<>();
    if (served) {
      own.keySet().removeIf(key -> !STORE_PROPERTY.matcher(key).matches());
      own.put("type", "rest");
      own.put("uri", url.map(ReaderProperties::checked).orElseGet(() -> url(settings)));
      settings.http().token().ifPresent(token -> secrets.put("token", "ICEWAKE_TOKEN"));
    } else {
      own.putIfAbsent("warehouse", settings.target().warehouse());
      if (!custom) {
        own.put("type", type);
      }
      if (own.getOrDefault("uri", "").matches("(?i)jdbc:.*[?&]password=.*")) {
        secrets.put("jdbc.password", variable("jdbc.password"));
      }
    }
    own.forEach(
        (key, value) -> {
          if (CatalogSecrets.mayBeShown(key, value)) {
            properties.put(key, value.contains("://") ? CatalogSecrets.address(value) : value);
          } else {
            secrets.put(key, variable(key));
          }
        });
    return new ReaderProperties(properties, secrets, settings.target().warehouse(), served);
  }

  String type() {
    return properties.getOrDefault("type", "");
  }

  boolean isLocal() {
    return warehouse.startsWith("file:");
  }

  boolean isOnS3() {
    return warehouse.matches("s3[an]?:.*");
  }

  private static String variable(String key) {
    return "ICEWAKE_" + key.toUpperCase(Locale.ROOT).replaceAll("[^A-Z0-9]", "_");
  }

  private static String checked(String url) {
    if (!URL.matcher(url).matches()) {
      throw invalidArgument("--url must look like http://host:8181, with no login or options.", "");
    }
    return url.replaceFirst("/$", "");
  }

  private static String url(Settings settings) {
    InetSocketAddress listen = settings.http().listen().orElse(null);
    if (listen == null || listen.getPort() == 0) {
      throw new SetupException(
          HTTP_PORT_UNUSABLE,
          "This engine reaches the tables through icewake's HTTP port, but http.listen names none.",
          "Set it to 127.0.0.1:8181, or give the address with --url.");
    }
    return WebServer.url(listen.getHostString(), listen.getPort());
  }
}
