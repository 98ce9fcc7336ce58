package io.icewake.readers;

import io.icewake.catalog.Catalogs;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Trino has its own name for each of Iceberg's properties. */
final class TrinoSettings {
  private final ReaderProperties access;
  private final Map<String, String> settings = new LinkedHashMap<>();
  private final List<String> variables = new ArrayList<>();

  private TrinoSettings(ReaderProperties access) {
    this.access = access;
  }

  static List<String> lines(ReaderProperties access, boolean nestedNamespaces) {
    TrinoSettings trino = new TrinoSettings(access);
    trino.settings.put("connector.name", "iceberg");
    trino.settings.put(
        "iceberg.catalog.type", access.type().equals("hive") ? "hive_metastore" : access.type());
    switch (access.type()) {
      case "rest" -> trino.rest(nestedNamespaces);
      case "jdbc" -> trino.jdbc();
      case "hive" -> trino.copy("uri", "hive.metastore.uri");
      default -> trino.glue();
    }
    trino.store();
    List<String> lines = new ArrayList<>(PropertyLines.variablesNote(trino.variables));
    lines.add(
        "# Save as etc/catalog/icewake.properties, restart Trino, and query icewake.SCHEMA.TABLE.");
    lines.addAll(PropertyLines.of(trino.settings));
    return lines;
  }

  private void rest(boolean nestedNamespaces) {
    String prefix = "iceberg.rest-catalog.";
    copy("uri", prefix + "uri");
    copy("prefix", prefix + "prefix");
    copy("warehouse", prefix + "warehouse");
    if (nestedNamespaces) {
      settings.put(prefix + "nested-namespace-enabled", "true");
    }
    if (access.secrets().containsKey("credential")) {
      settings.put(prefix + "security", "OAUTH2");
      copy("credential", prefix + "oauth2.credential");
      copy("oauth2-server-uri", prefix + "oauth2.server-uri");
      copy("scope", prefix + "oauth2.scope");
    } else if (access.secrets().containsKey("token")) {
      settings.put(prefix + "security", "OAUTH2");
      copy("token", prefix + "oauth2.token");
    }
    if ("vended-credentials"
        .equals(access.properties().get("header.X-Iceberg-Access-Delegation"))) {
      settings.put(prefix + "vended-credentials-enabled", "true");
    }
    if (access.served()) {
      // Some of Trino's procedures delete files without asking the catalog.
      settings.put("iceberg.security", "READ_ONLY");
    }
  }

  private void jdbc() {
    String prefix = "iceberg.jdbc-catalog.";
    settings.put(prefix + "catalog-name", Catalogs.NAME);
    settings.put(prefix + "driver-class", "org.postgresql.Driver");
    // Trino would otherwise alter the catalog's table to its second version.
    settings.put(
        prefix + "schema-version", access.properties().getOrDefault("jdbc.schema-version", "V0"));
    copy("uri", prefix + "connection-url");
    copy("jdbc.user", prefix + "connection-user");
    copy("jdbc.password", prefix + "connection-password");
    copy("warehouse", prefix + "default-warehouse-dir");
  }

  private void glue() {
    copy("client.region", "hive.metastore.glue.region");
    copy("glue.id", "hive.metastore.glue.catalogid");
    copy("glue.endpoint", "hive.metastore.glue.endpoint-url");
  }

  private void store() {
    if (access.isLocal()) {
      settings.put("fs.local.enabled", "true");
      settings.put("local.location", "/");
    } else if (access.isOnS3()) {
      settings.put("fs.s3.enabled", "true");
      copy("client.region", "s3.region");
      copy("s3.endpoint", "s3.endpoint");
      copy("s3.path-style-access", "s3.path-style-access");
      copy("s3.access-key-id", "s3.aws-access-key");
      copy("s3.secret-access-key", "s3.aws-secret-key");
    } else if (access.warehouse().startsWith("gs:")) {
      settings.put("fs.gcs.enabled", "true");
    } else if (access.warehouse().matches("(abfs|wasb)s?:.*")) {
      settings.put("fs.azure.enabled", "true");
    } else {
      settings.put("fs.hadoop.enabled", "true");
    }
  }

  private void copy(String property, String setting) {
    String value = access.properties().get(property);
    String variable = access.secrets().get(property);
    if (value != null) {
      settings.put(setting, value);
    } else if (variable != null) {
      settings.put(setting, "${ENV:" + variable + "}");
      variables.add(variable);
    }
  }
}
