package io.icewake.plugin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.embedded.ConnectorFailures;
import io.icewake.failure.SetupException;
import io.icewake.plugin.database.CatalogEntry;
import io.icewake.plugin.database.DatabaseQueries;
import io.icewake.plugin.database.DatabaseQueries.TableReview;
import io.icewake.plugin.database.PluginConnections;
import io.icewake.source.TableName;
import io.icewake.testing.SampleSettings;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

/** What icewake makes of the answers of SQL Server and Oracle. No server has judged the SQL. */
class DatabaseQueriesTest {
  private static final TableName TABLE = new TableName("s", "t");
  private static final Map<TableName, TableShape> TABLES =
      Map.of(TABLE, new TableShape(List.of(new Column(1, "id", Types.LongType.get())), List.of(0)));
  private static final LocalDateTime NOW = LocalDateTime.of(2026, 1, 1, 0, 0);

  /** By a part of a query, its one row. Any other query has none. */
  private final Map<String, List<Object>> answers = new HashMap<>();

  @Test
  void sqlServerReachesAMarkOnlyAfterTheCaptureJobAndThenTheConnector() {
    answers.put("sys.tables", column("s_t", 1));
    answers.put("SELECT GETDATE", List.of(NOW));
    answers.put("cdc.[s_t_CT]", List.of("0000002A000000100003"));
    answers.put("lsn_time_mapping", List.of(NOW.minusSeconds(1)));
    answers.put("dm_cdc_log_scan_sessions", List.of(NOW.plusSeconds(1)));
    Map<String, ?> last = Map.of("commit_lsn", "0000002a:00000010:0003");

    assertThat(reviewed("SqlServerConnector").mark()).rejects(last);

    answers.put("lsn_time_mapping", List.of(NOW.plusSeconds(1)));
    assertThat(reviewed("SqlServerConnector").mark())
        .rejects(Map.of("commit_lsn", "NULL"), Map.of("commit_lsn", "0000002a:00000010:0002"))
        .accepts(last);
  }

  @Test
  void sqlServerRefusesAColumnThatIsNotCapturedAndNoticesANewCaptureInstance() {
    answers.put("sys.tables", column("s_t", 0));
    assertThat(review("SqlServerConnector").refusal().message())
        .contains("does not record column id");

    answers.put("sys.tables", column("s_t", 1));
    answers.put("sys.partitions", List.of("7", "capture instance s_t", "8"));
    CatalogEntry before = review("SqlServerConnector").entry();
    answers.put("sys.partitions", List.of("7", "capture instance s_t", "9"));

    assertThat(before.changeTo(before, false)).isEmpty();
    assertThat(before.changeTo(review("SqlServerConnector").entry(), false))
        .contains("the source's catalog shows a change to capture instance s_t");
  }

  @Test
  void sqlServerCopiesOnlyFromRowVersions() {
    DatabaseQueries queries = queries("SqlServerConnector");
    answers.put("sys.databases", List.of(""));
    assertThat(queries.findings()).hasSize(1);
    assertThatThrownBy(queries::requireCopyable).hasMessageContaining("ALLOW_SNAPSHOT_ISOLATION");
    assertThat(queries.defaults()).containsEntry("snapshot.isolation.mode", "read_committed");

    answers.put("sys.databases", List.of("snapshot"));
    queries.requireCopyable();
    assertThat(queries.defaults()).containsEntry("snapshot.isolation.mode", "snapshot");
  }

  @Test
  void mariadbIsSentToItsUrl() {
    assertThatThrownBy(() -> queries("MariaDbConnector")).hasMessageContaining("mariadb:// URL");
  }

  @Test
  void oracleReachesAMarkWithALaterCommitOfAnyThreadAndNeedsWholeRowsLogged() {
    answers.put("current_scn", List.of(new BigDecimal(100)));
    answers.put("all_tables", List.of("t", "7", 0L, 0, 1));

    assertThat(queries("OracleConnector").mark())
        .rejects(Map.of("scn", "90"), Map.of("scn", "90", "commit_scn", "100:1:900"))
        .accepts(Map.of("scn", "90", "commit_scn", "95:1:0a,101:2:0b"));
    assertThat(review("OracleConnector").refusal().fix()).contains("SUPPLEMENTAL LOG DATA (ALL)");
  }

  @Test
  void aQueryThatFailsIsAnErrorAndAnUnknownDatabaseIsNotVerified() {
    answers.put("all_tables", List.of(new SQLException("ORA-00942: no such view", "42000")));

    assertThatThrownBy(() -> review("OracleConnector"))
        .isInstanceOf(SetupException.class)
        .hasMessageContaining("could not check the tables")
        .hasMessageContaining("ORA-00942");
    assertThat(queries("Db2Connector").knowsLogEnd()).isFalse();
    assertThatThrownBy(queries("Db2Connector")::holdLog).hasMessageContaining("Could not compare");
  }

  private static List<Object> column(String instance, int captured) {
    return List.of("s", "t", "7", "id", "1 127 0", instance, captured, "8");
  }

  private TableReview review(String connector) {
    return queries(connector).review(TABLES, true).get(TABLE);
  }

  private DatabaseQueries reviewed(String connector) {
    DatabaseQueries queries = queries(connector);
    queries.review(TABLES, true);
    return queries;
  }

  private DatabaseQueries queries(String connector) {
    Connection connection =
        fake(
            Connection.class,
            (self, method, arguments) ->
                switch (method.getName()) {
                  case "prepareStatement" -> statement((String) arguments[0]);
                  case "createStatement" -> statement("");
                  case "hashCode" -> 0;
                  default -> null;
                });
    return DatabaseQueries.of(
        connector,
        SampleSettings.of("", ""),
        new PluginConnections(() -> connection, new ConnectorFailures(text -> text)));
  }

  private PreparedStatement statement(String sql) throws SQLException {
    List<Object> row =
        answers.keySet().stream()
            .filter(sql::contains)
            .findAny()
            .map(answers::get)
            .orElse(List.of());
    if (!row.isEmpty() && row.get(0) instanceof SQLException failure) {
      throw failure;
    }
    AtomicBoolean unread = new AtomicBoolean(!row.isEmpty());
    ResultSet rows =
        fake(
            ResultSet.class,
            (self, method, arguments) ->
                arguments == null ? unread.getAndSet(false) : row.get((int) arguments[0] - 1));
    return fake(
        PreparedStatement.class,
        (self, method, arguments) -> method.getName().equals("executeQuery") ? rows : false);
  }

  private static <T> T fake(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
