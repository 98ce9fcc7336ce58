package io.icewake.postgres.decode;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.sql.SQLException;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;

/** The set-up of tests that follow the table {@code t} on each of some major versions. */
abstract class MirroredTable {
  static PostgresServer server;
  @Parameter int major;
  Database database;
  MemoryMirror mirror;

  @BeforeParameterizedClassInvocation
  static void start(int major) {
    server = PostgresServer.start(major);
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    if (server != null) {
      server.close();
    }
  }

  @AfterEach
  void disconnect() {
    if (mirror != null) {
      mirror.close();
    }
  }

  void given(String sql) throws SQLException {
    given(sql, "");
  }

  void given(String sql, String settings) throws SQLException {
    disconnect();
    database = server.newDatabase();
    database.execute(sql);
    mirror = new MemoryMirror(database, settings);
  }

  /** Runs each statement in a transaction of its own; a lone + stands for a new row. */
  void run(String script) {
    String insert = "insert into t select (select max(id) + 1 from t), 'new'";
    database.execute(
        Stream.of(script.split(";"))
            .map(one -> one.strip().equals("+") ? insert : one)
            .toArray(String[]::new));
  }

  void assertFollowed() throws SQLException {
    assertThat(mirror.catchUp()).isEmpty();
    mirror.assertEqualsSource();
    assertThat(mirror.table()).isEqualTo(mirror.survey());
  }

  void assertReportedOnce(String cause) throws SQLException {
    assertThat(mirror.catchUp()).singleElement().asString().contains(cause);
    mirror.restart();
    assertThat(mirror.catchUp()).isEmpty();
    assertThat(mirror.table()).isEqualTo(mirror.survey());
  }
}
