import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.jdk.javaapi.CollectionConverters;

/** Answers each line of JSON on standard input with one on standard output, from a local Spark. */
public final class SqlServer {
  public record Request(Map<String, String> settings, String sql) {}

  private final Map<Map<String, String>, SparkSession> sessions = new HashMap<>();
  private final SparkSession spark =
      SparkSession.builder()
          .master("local[2]")
          .config("spark.driver.host", "127.0.0.1")
          .config("spark.driver.bindAddress", "127.0.0.1")
          .config("spark.ui.enabled", "false")
          .config("spark.log.level", "WARN")
          .config("spark.sql.shuffle.partitions", "2")
          .config("spark.sql.session.timeZone", "UTC")
          .config("spark.sql.datetime.java8API.enabled", "true")
          .config(
              "spark.sql.extensions",
              "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions")
          .getOrCreate();

  public static void main(String[] arguments) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    ObjectMapper json = new ObjectMapper();
    SqlServer server = new SqlServer();
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      replies.write(json.writeValueAsBytes(server.answer(json.readValue(line, Request.class))));
      replies.println();
    }
    System.exit(0);
  }

  private Map<String, Object> answer(Request request) {
    try {
      Dataset<Row> result =
          sessions.computeIfAbsent(request.settings(), this::session).sql(request.sql());
      return Map.of("columns", result.columns(), "rows", plain(result.collectAsList()));
    } catch (Exception e) {
      e.printStackTrace();
      return Map.of("error", e.toString());
    }
  }

  /** A session has catalogs of its own, so every warehouse can go by the same name. */
  private SparkSession session(Map<String, String> settings) {
    SparkSession session = spark.newSession();
    settings.forEach(session.conf()::set);
    return session;
  }

  private static Object plain(Object value) {
    if (value instanceof Row row) {
      return IntStream.range(0, row.size()).mapToObj(index -> plain(row.get(index))).toList();
    } else if (value instanceof List<?> list) {
      return list.stream().map(SqlServer::plain).toList();
    } else if (value instanceof scala.collection.Seq<?> sequence) {
      return plain(CollectionConverters.asJava(sequence));
    } else if (value instanceof scala.collection.Map<?, ?> map) {
      Map<Object, Object> entries = new LinkedHashMap<>();
      CollectionConverters.asJava(map).forEach((key, item) -> entries.put(plain(key), plain(item)));
      return entries;
    } else if (value instanceof byte[] bytes) {
      return "\\x" + HexFormat.of().formatHex(bytes);
    } else if (value instanceof BigDecimal number) {
      return number.toPlainString();
    }
    return value == null ? null : value.toString();
  }
}
