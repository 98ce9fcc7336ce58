package io.icewake.readers;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.catalog.Catalogs;
import io.icewake.config.DeleteMode;
import io.icewake.text.Json;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** PyIceberg shares most of Iceberg's property names, and lays its environment over its file. */
final class PyIcebergSettings {
  private static final Pattern JAVA_ONLY =
      Pattern.compile("io-impl|clients|jdbc\\..*|rest\\.auth\\..*|table-(default|override)\\..*");

  private PyIcebergSettings() {}

  static List<String> lines(ReaderProperties access, DeleteMode deletes) {
    Map<String, String> settings = new TreeMap<>(access.properties());
    List<String> variables = new ArrayList<>();
    if (access.type().equals("jdbc")) {
      settings.put("type", "sql");
      String uri = settings.getOrDefault("uri", "");
      String user = settings.get("jdbc.user");
      if (user != null) {
        uri += (uri.contains("?") ? "&" : "?") + "user=" + URLEncoder.encode(user, UTF_8);
      }
      settings.put("uri", uri.replaceFirst("^jdbc:postgresql:", "postgresql+psycopg2:"));
      if (access.secrets().containsKey("jdbc.password")) {
        variables.add("PGPASSWORD");
      }
    }
    settings.keySet().removeIf(JAVA_ONLY.asMatchPredicate());
    access.secrets().keySet().stream()
        .filter(JAVA_ONLY.asMatchPredicate().negate())
        .map(key -> key.replace(".", "__").replaceAll("\\W", "_").toUpperCase(Locale.ROOT))
        .forEach(name -> variables.add("PYICEBERG_CATALOG__ICEWAKE__" + name));

    List<String> lines = new ArrayList<>(PropertyLines.variablesNote(variables));
    if (deletes != DeleteMode.POSITION) {
      lines.add(
          "# PyIceberg refuses a table that has equality deletes. With `index.deletes: position` there are none.");
    }
    lines.add("# Save as .pyiceberg.yaml in the working or home folder, and read with:");
    lines.add("#   load_catalog(\"icewake\").load_table(\"SCHEMA.TABLE\").scan().to_arrow()");
    lines.add("catalog:");
    lines.add("  " + Catalogs.NAME + ":");
    settings.forEach((key, value) -> lines.add("    %s: %s".formatted(scalar(key), scalar(value))));
    return lines;
  }

  private static String scalar(String text) {
    return text.matches("\\w[\\w./:+-]*\\w") ? text : Json.write(text);
  }
}
