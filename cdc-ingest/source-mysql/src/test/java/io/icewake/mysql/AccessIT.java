package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.SetupException;
import io.icewake.source.ChangeStream;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.Finding.Severity;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class AccessIT {
  @ParameterizedTest
  @EnumSource
  void theStatementsOfTheFindingsAreAllThatAUserNeeds(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    String account = database.name() + "@'127.0.0.1'";
    database.execute(
        "create table t (id int primary key)",
        "create user " + account + " identified by 'secret'",
        "grant select on " + database.name() + ".* to " + account);
    String url = database.url(database.name() + ":secret");

    List<Finding> errors = findings(url, Severity.ERROR);
    assertThat(errors).hasSize(flavour == Flavour.MARIADB ? 2 : 3);
    errors.forEach(error -> error.sql().forEach(database::execute));

    assertThat(findings(url, Severity.ERROR)).isEmpty();
    try (Source source = Follower.source(url);
        ChangeStream log = source.openLog(source.initializeLog());
        SourceSnapshot snapshot = source.openSnapshot();
        SourceSnapshot.Scan scan = snapshot.scan(source.discoverTables().tables().get(0).name())) {
      assertThat(scan.chunks()).hasSize(1);
      assertThat(log.poll(Duration.ofMinutes(1))).isNotEmpty();
    }
  }

  @ParameterizedTest
  @EnumSource
  void aLogWithoutWholeRowsIsRefusedAlsoWhileThePipelineRuns(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("set global binlog_format = mixed, global binlog_row_image = minimal");
    try (Source source = Follower.source(database.url())) {
      assertThat(findings(database.url(), Severity.ERROR))
          .flatMap(Finding::sql)
          .satisfiesExactly(
              sql -> assertThat(sql).endsWith("binlog_format = 'ROW'"),
              sql -> assertThat(sql).endsWith("binlog_row_image = 'FULL'"));
      assertThatThrownBy(source::discoverTables).isInstanceOf(SetupException.class);
    } finally {
      database.execute("set global binlog_format = row, global binlog_row_image = full");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL_8", "MARIADB"})
  void whatTheLogCannotCarryIsNamedToAUserWhoMayOnlyRead(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "create table parent (id int primary key); create view seen as select * from parent",
        "create table child (p int, constraint down foreign key (p) references parent (id) on delete cascade)",
        "create table strict_child (p int, foreign key (p) references parent (id))",
        "create table flat (id int) engine MyISAM",
        "create table merged (id int) engine MRG_MyISAM union (flat)");

    try (Source source = Follower.source(database.urlOfReader())) {
      DiscoveredTables inventory = source.inspect();

      assertThat(inventory.tables())
          .extracting(table -> table.name().table())
          .containsExactly("child", "parent", "strict_child");
      assertThat(inventory.leftOut().values())
          .extracting(Finding::advice)
          .satisfiesExactly(
              advice -> assertThat(advice).contains("flat", "LOCK TABLES"),
              advice -> assertThat(advice).contains("merged", "engine"));
      assertThat(inventory.findings()).allMatch(finding -> finding.table() == null);
      assertThat(inventory.tables())
          .map(table -> source.decoder(table).foreignKeys().orElseThrow().keys().size())
          .containsExactly(1, 0, 0);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void onlyOneSourceAtATimeGetsTheClaim(Flavour flavour) {
    String url = MysqlServer.shared(flavour).newDatabase().url();
    try (Source second = Follower.source(url)) {
      try (Source first = Follower.source(url)) {
        assertThat(first.claim()).isTrue();
        assertThat(second.claim()).isFalse();
        assertThatThrownBy(second::teardown).hasMessageContaining("Stop it first");
      }
      assertThat(Stream.generate(second::claim).limit(100).anyMatch(got -> got)).isTrue();
    }
  }

  @Test
  void tlsOptionsApplyToTheLogAndToEveryOtherConnection() {
    MysqlServer server = MysqlServer.shared(Flavour.MYSQL);
    MysqlDatabase database = server.newDatabase();
    String url = database.urlOfReader("lock tables");
    assertThat(findings(url + "?ssl-mode=DISABLED", Severity.ERROR)).isEmpty();
    database.execute("alter user " + database.name() + "@'127.0.0.1' require ssl");
    String ca = "&ssl-ca=" + server.data().resolve("ca.pem");
    String otherCa = "&ssl-ca=" + MysqlServer.shared(Flavour.MYSQL_8).data().resolve("ca.pem");

    for (String options : List.of("", "?sslMode=REQUIRED", "?ssl-mode=VERIFY_CA" + ca)) {
      assertThat(findings(url + options, Severity.ERROR)).as(options).isEmpty();
    }
    try (Source source = Follower.source(url + "?enabledSslProtocols=TLSv1.1")) {
      assertThatThrownBy(source::inspect)
          .as("the server has no such protocol")
          .isInstanceOf(RuntimeException.class)
          .hasStackTraceContaining("protocol");
    }
    for (String options :
        List.of(
            "?useSSL=false",
            "?ssl-mode=VERIFY_CA" + otherCa,
            "?ssl-mode=VERIFY_IDENTITY" + ca,
            "?ssl-mode=VERIFY_CA&ssl-ca=/no/such/file")) {
      assertThatThrownBy(() -> findings(url + options, Severity.ERROR))
          .as(options)
          .isInstanceOf(SetupException.class)
          .hasMessageContaining("TLS")
          .hasMessageNotContaining("secret");
    }
  }

  @Test
  void aUrlThatCannotWorkIsTheUsersToMend() {
    MysqlDatabase database = MysqlServer.shared(Flavour.MARIADB).newDatabase();
    Map.of(
            database.url() + "?ssl-mode=REQUIRED",
            "TLS",
            database.url() + "?allowLocalInfile=true",
            "cannot be honoured",
            database.url() + "_not",
            "database's name",
            database.url("root:hunter2"),
            "user and password")
        .forEach(
            (url, fix) ->
                assertThatThrownBy(() -> findings(url, Severity.ERROR))
                    .isInstanceOf(SetupException.class)
                    .hasMessageContaining(fix)
                    .hasMessageNotContaining("hunter2"));
  }

  private static List<Finding> findings(String url, Severity severity) {
    try (Source source = Follower.source(url)) {
      return source.inspect().findings().stream()
          .filter(one -> one.severity() == severity)
          .toList();
    }
  }
}
