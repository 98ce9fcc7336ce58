import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.trino.Session;
import io.trino.plugin.iceberg.IcebergPlugin;
import io.trino.spi.type.SqlTimestampWithTimeZone;
import io.trino.spi.type.SqlVarbinary;
import io.trino.spi.type.TimeZoneKey;
import io.trino.testing.MaterializedResult;
import io.trino.testing.MaterializedRow;
import io.trino.testing.StandaloneQueryRunner;
import io.trino.testing.TestingSession;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.time.ZonedDateTime;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Answers each line of JSON on standard input with one on standard output, from a local Trino. */
public final class SqlServer {
  public record Request(Map<String, String> settings, String sql) {}

  private final Map<Map<String, String>, Session> sessions = new HashMap<>();
  private final StandaloneQueryRunner trino =
      new StandaloneQueryRunner(TestingSession.testSessionBuilder().build());
  private int catalogs;

  public static void main(String[] arguments) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    ObjectMapper json = new ObjectMapper();
    SqlServer server = new SqlServer();
    server.trino.installPlugin(new IcebergPlugin());
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      replies.write(json.writeValueAsBytes(server.answer(json.readValue(line, Request.class))));
      replies.println();
    }
    System.exit(0);
  }

  private Map<String, Object> answer(Request request) {
    try {
      MaterializedResult result =
          trino.execute(sessions.computeIfAbsent(request.settings(), this::session), request.sql());
      return Map.of(
          "columns", result.getColumnNames(), "rows", plain(result.getMaterializedRows()));
    } catch (Exception e) {
      e.printStackTrace();
      return Map.of("error", e.toString());
    }
  }

  /** The settings are those of a catalog's properties file. */
  private Session session(Map<String, String> settings) {
    String catalog = "lake" + ++catalogs;
    Map<String, String> properties = new HashMap<>(settings);
    trino.createCatalog(catalog, properties.remove("connector.name"), properties);
    return TestingSession.testSessionBuilder()
        .setCatalog(catalog)
        .setSchema("public")
        .setTimeZoneKey(TimeZoneKey.UTC_KEY)
        .build();
  }

  private static Object plain(Object value) {
    if (value instanceof MaterializedRow row) {
      return plain(row.getFields());
    } else if (value instanceof List<?> list) {
      return list.stream().map(SqlServer::plain).toList();
    } else if (value instanceof Map<?, ?> map) {
      Map<Object, Object> entries = new LinkedHashMap<>();
      map.forEach((key, item) -> entries.put(plain(key), plain(item)));
      return entries;
    } else if (value instanceof SqlVarbinary binary) {
      return plain(binary.getBytes());
    } else if (value instanceof byte[] bytes) {
      return "\\x" + HexFormat.of().formatHex(bytes);
    } else if (value instanceof SqlTimestampWithTimeZone time) {
      return plain(time.toZonedDateTime());
    } else if (value instanceof ZonedDateTime time) {
      return time.toInstant().toString();
    } else if (value instanceof BigDecimal number) {
      return number.toPlainString();
    }
    return value == null ? null : value.toString();
  }
}
