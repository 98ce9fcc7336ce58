package io.icewake.mysql;

import static io.icewake.config.SourceReader.DEBEZIUM;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import io.icewake.config.SourceUrl;
import io.icewake.failure.SetupException;
import io.icewake.mysql.binlog.BinlogSettings;
import io.icewake.mysql.binlog.RowValueSource;
import io.icewake.mysql.binlog.RowsEventLocation;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.BinlogClientTls;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.debezium.BinlogConnectorRows;
import io.icewake.mysql.debezium.BinlogConnectorSettings;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.source.Finding;
import io.icewake.source.Source;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Which rows come from the connector's records, and that all are right either way. */
@Timeout(180)
class DebeziumReaderIT {
  private static final String TABLE = "create table t (id int primary key, v longtext)";

  @ParameterizedTest
  @EnumSource
  void everyTypeComesFromTheConnectorAsACopyHasIt(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        """
        create table `tä.ble` (id int primary key, a tinyint, b tinyint unsigned, c mediumint,
          d mediumint unsigned, e int unsigned, f bigint unsigned, g decimal(20,6), h decimal(65,30),
          i float, j double, k bit(10), l bit(64), m date, n datetime, o datetime(6),
          p timestamp(3) null, q time, r time(2), s time(6), y year, ch char(100),
          latin varchar(300) character set latin1 default 'default', wide text character set utf16,
          bin binary(4), bl blob, en enum('small', 'large'), st set('red', 'green', 'blue'), js json,
          geo point, hidden int default 7 invisible, twice bigint as (a * 2), key (twice))""");
    String insert =
        "insert into `tä.ble` (id, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, y, ch,"
            + " latin, wide, bin, bl, en, st, js, geo) values ";
    try (Follower follower = new Follower(database, "tä.ble", DEBEZIUM)) {
      database.execute(
          "set sql_mode = 'ALLOW_INVALID_DATES'",
          insert
              + """
              (1, -128, 255, -8388608, 16777215, 4294967295, 18446744073709551615,
               -12345678901234.000001, -1e-30, -1.5, -2.25e-300, b'1000000010', 0x8000000000000001,
               '0001-01-01', '0069-12-31 23:59:59', '9999-12-31 23:59:59.999999',
               '2024-02-29 05:45:00.007', '-838:59:59', '-00:00:00.01', '-838:59:58.999999', 2155,
               'naïve  ', repeat('€', 300), 'ü😀', x'0100', x'deadbeef', 'large', 'blue,red',
               '{"a": [1, 2.5, null], "b": "é"}', point(1, 2)),
              (2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '0000-00-00', '0000-00-00', '2024-00-10 01:02:03.000004',
               '0000-00-00', 0, '12:34:56.57', '00:00:00.000029', 0, '', '', '', '', '', 'unknown', '', 'null', null)""",
          "insert into `tä.ble` (id, m, n, o, latin) values (3, '2023-02-31', '0000-01-01', '2001-01-01 00:00:00.000057', null), (4, null, null, null, null)",
          "update `tä.ble` set id = id + 10",
          "delete from `tä.ble` where id = 14",
          "flush binary logs",
          "alter table `tä.ble` add later date after a, drop column m",
          "update `tä.ble` set later = '2020-02-02'");

      assertMirrored(follower);
      assertThat(follower.rows()).hasSize(3);
      assertThat(follower.takeReaders()).isEqualTo("D".repeat(12));
    }
  }

  @ParameterizedTest
  @EnumSource
  void onlyCommittedRowsAreJoinedToTheConnectorsRecords(Flavour flavour) {
    MysqlDatabase database = database(flavour);
    MysqlDatabase other = database(flavour);
    String prepare =
        "xa start '%1$s'; insert into t values (%1$s, 'xa'); xa end '%1$s'; xa prepare '%1$s'";
    try (Follower follower = new Follower(database, "t", DEBEZIUM)) {
      // A temporary table makes the server log even what it rolls back.
      database.execute(
          "begin; insert into t values (1, 'kept'); savepoint a; insert into t values (2, 'undone')",
          "create temporary table one (id int); rollback to a",
          "insert into %s.t values (2, 'other'); insert into t values (2, 'kept'); commit"
              .formatted(other.name()),
          "begin; insert into t values (3, 'undone'); create temporary table two (id int); rollback");
      database.execute(
          prepare.formatted(4), "xa rollback '4'", prepare.formatted(5), "xa commit '5'");
      assertMirrored(follower);
      assertThat(follower.takeReaders()).isEqualTo("DDD");

      database.execute(prepare.formatted(6));
      database.execute("insert into t values (7, 'overtakes')", "xa commit '6'");
      assertMirrored(follower);
      assertThat(follower.takeReaders()).as("its records were passed over").isEqualTo("D-");

      database.execute(
          "begin; insert into t values (8, repeat('x', 5000000)); savepoint a",
          "insert into t values (9, 'undone'); create temporary table one (id int); rollback to a",
          "insert into t values (9, 'kept'); delete from t where id = 8; commit");
      assertMirrored(follower);
      assertThat(follower.takeReaders()).as("too large to hold").isEqualTo("DDD");

      database.execute(
          "create table part like t; insert into part values (1, 'a')",
          "set binlog_row_image = minimal; update part set v = 'b'; delete from part",
          "insert into t values (10, 'whole')");
      assertMirrored(follower);
      assertThat(follower.takeReaders()).as("after another table's partial rows").isEqualTo("D");

      database.execute("set binlog_row_image = minimal", "update t set v = 'part' where id = 1");
      assertThat(follower.catchUp()).get().asString().contains("only some columns");
    }
  }

  @Test
  void aCompressedTransactionGoesThroughTheConnectorUnlessItIsLarge() {
    MysqlDatabase database = database(Flavour.MYSQL);
    try (Follower follower = new Follower(database, "t", DEBEZIUM)) {
      database.execute(
          "set binlog_transaction_compression = on",
          "begin; insert into t values (1, repeat('a', 999)), (2, 'b'); update t set v = 'c' where id = 2; commit",
          "insert into t values (3, repeat('x', 5000000))",
          "update t set v = repeat('d', 999) where id = 2");

      assertMirrored(follower);
      assertThat(follower.takeReaders()).isEqualTo("DDD-D");
    }
  }

  @Test
  void vectorsWideSetsAndTaggedTransactionsGoThroughTheConnector() {
    MysqlDatabase database = MysqlServer.shared(Flavour.MYSQL).newDatabase();
    String members = IntStream.range(0, 64).mapToObj(n -> "'m" + n + "'").collect(joining(","));
    database.execute("create table t (id int primary key, v vector(2), s set(" + members + "))");
    try (Follower follower = new Follower(database, "t", DEBEZIUM)) {
      database.execute(
          "insert into t values (1, string_to_vector('[1.5, -2]'), 'm0,m63')",
          "flush tables t; set gtid_next = 'automatic:tag'",
          "update t set s = 'm31'");
      assertMirrored(follower);
      assertThat(follower.takeReaders()).isEqualTo("DD");
    }
  }

  @Test
  void whatTheConnectorCannotReadOfMariadbCostsOnlyTheRestOfItsTransaction() {
    MysqlDatabase database = MysqlServer.shared(Flavour.MARIADB).newDatabase();
    database.execute(
        "create table t (id int primary key, v text, u uuid, ip inet6, unique (v)) with system versioning",
        "create table packed (v text compressed)");
    String insert = "insert into t values (%d, %s, uuid(), '::ffff:1.2.3.0')";
    try (Follower follower = new Follower(database, "t", DEBEZIUM)) {
      database.execute(
          "begin",
          insert.formatted(1, "'a'"),
          "insert into packed values (repeat('x', 999))",
          insert.formatted(2, "'b'"),
          "commit",
          "delete from t where id = 1");
      assertMirrored(follower);
      assertThat(follower.takeReaders()).isEqualTo("D-D");

      try {
        database.execute(
            "set global log_bin_compress = on; begin",
            insert.formatted(3, "repeat('c', 999)"),
            insert.formatted(4, "'d'"),
            "commit",
            insert.formatted(5, "'e'"));
      } finally {
        database.execute("set global log_bin_compress = off");
      }
      assertMirrored(follower);
      assertThat(follower.takeReaders()).isEqualTo("--D");

      MysqlDatabase other = database.server().newDatabase();
      try {
        other.execute(
            "set global mysql56_temporal_format = off", "create table old (at datetime(1))");
      } finally {
        other.execute("set global mysql56_temporal_format = on");
      }
      other.execute("insert into old values (now())");
      database.execute(insert.formatted(6, "'f'"));
      assertMirrored(follower);
      assertThat(follower.takeReaders()).as("after a time in the old format").isEqualTo("D");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aConnectorThatLosesItsConnectionIsStartedAgain(Flavour flavour) throws InterruptedException {
    MysqlDatabase database = database(flavour);
    String url = database.urlOfReader("lock tables");
    try (Follower follower = new Follower(url, database.name(), "t", DEBEZIUM)) {
      database.execute("insert into t values (1, 'a')");
      assertMirrored(follower);
      String newestDump =
          "select max(id) from information_schema.processlist where user = '%s' and command like 'Binlog Dump%%'";
      String id = database.value(newestDump.formatted(database.name()));
      database.execute("kill " + id);
      while (id.equals(database.value(newestDump.formatted(database.name())))) {
        Thread.onSpinWait();
      }

      database.execute("insert into t values (2, 'b')", "insert into t values (3, 'c')");

      assertMirrored(follower);
      assertThat(follower.takeReaders()).isEqualTo("D-D");
    }
    String open = "select count(*) from information_schema.processlist where user = '%s'";
    while (!database.value(open.formatted(database.name())).equals("0")
        || Thread.getAllStackTraces().keySet().stream()
            .anyMatch(thread -> thread.getName().matches("blc-.*|.*debezium.*"))) {
      // The server finds that a reader has left when it has something to send.
      database.execute("replace into t values (4, uuid())");
      Thread.sleep(50);
    }
  }

  @Test
  void aConnectorThatKeepsFailingIsNotHidden() {
    MysqlDatabase database = database(Flavour.MARIADB);
    SourceUrl url = SourceUrl.parse(database.url());
    try (MysqlConnections connections = new MysqlConnections(url);
        RowValueSource rows =
            new BinlogConnectorRows(
                new BinlogConnectorSettings(url, connections, new BinlogSettings(Map.of())),
                new CapturedTables(connections::server, database.name(), table -> true))) {
      // A file that is gone is one failure, however many transactions it had.
      IntStream.range(100, 105).forEach(offset -> rows.rowsOf("t", at("binlog.000000", offset)));

      // No event begins at this offset, which the server finds after it has begun to send.
      database.execute("flush binary logs");
      rows.rowsOf("t", at(database.value("show master status"), 5));
      database.execute("flush binary logs");
      assertThatThrownBy(() -> rows.rowsOf("t", at(database.value("show master status"), 5)))
          .isInstanceOf(SetupException.class)
          .hasMessageContaining("3 times in a row");
    }
  }

  @Test
  void checkRefusesAUrlThatTheConnectorWould() {
    MysqlDatabase database = database(Flavour.MARIADB);
    assertThat(findings(database.url().replace("127.0.0.1", "[::ffff:127.0.0.1]")))
        .anyMatch(line -> line.matches("ERROR.*Debezium refuses.*"));
  }

  @Test
  void theConnectorHonoursTheTlsOptionsAndCheckNamesIt() {
    MysqlServer server = MysqlServer.shared(Flavour.MYSQL);
    MysqlDatabase database = database(Flavour.MYSQL);
    String url = database.urlOfReader("lock tables");
    String ca = server.data().resolve("ca.pem").toString();
    assertThat(findings(url + "?ssl-mode=DISABLED"))
        .anyMatch(line -> line.matches("OK.*debezium.*MariaDB connector 3\\.\\d+\\.\\d+.*"));
    assertThat(findings(url + "?ssl-mode=DISABLED&allowPublicKeyRetrieval=false"))
        .anyMatch(line -> line.matches("ERROR.*public key.*"));
    database.execute(
        "alter user %s@'127.0.0.1' identified by ' ${port} ' require ssl"
            .formatted(database.name()));
    url = url.replace("secret", "%20%24%7Bport%7D%20");
    try (Follower follower = new Follower(url + "?ssl-ca=" + ca, database.name(), "t", DEBEZIUM)) {
      database.execute("insert into t values (1, 'a')");
      assertMirrored(follower);
      assertThat(follower.takeReaders()).isEqualTo("D");
    }

    // With a URL, the driver's own connection would fail first.
    String otherCa = MysqlServer.shared(Flavour.MYSQL_8).data().resolve("ca.pem").toString();
    for (Map<String, String> options :
        List.of(
            Map.of("sslMode", "verify-ca"),
            Map.of("sslMode", "verify-ca", "serverSslCert", otherCa),
            Map.of("sslMode", "verify-full", "serverSslCert", ca))) {
      Properties driver = new Properties();
      driver.putAll(options);
      BinaryLogClient client = new BinaryLogClient("127.0.0.1", server.port(), "root", "");
      client.setBlocking(false);
      new BinlogClientTls("127.0.0.1", driver).applyTo(client);
      assertThatThrownBy(client::connect)
          .as(options.toString())
          .isInstanceOf(IOException.class)
          .hasCauseInstanceOf(CertificateException.class)
          .hasStackTraceContaining("SSLHandshakeException");
    }
  }

  private static void assertMirrored(Follower follower) {
    assertThat(follower.catchUp()).isEmpty();
    assertThat(follower.rows()).containsExactlyInAnyOrderElementsOf(follower.present());
  }

  private static RowsEventLocation at(String file, long offset) {
    BinlogPosition transaction = new BinlogPosition("", file, 0, offset, null, null);
    return new RowsEventLocation(transaction, 0, new RowsEventLocation.Stamp(0, 0, 0));
  }

  private static List<String> findings(String url) {
    try (Source source = Follower.source(url, DEBEZIUM)) {
      List<Finding> findings = source.inspect().findings();
      return findings.stream().map(one -> one.severity() + " " + one.advice()).toList();
    }
  }

  private static MysqlDatabase database(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(TABLE);
    return database;
  }
}
