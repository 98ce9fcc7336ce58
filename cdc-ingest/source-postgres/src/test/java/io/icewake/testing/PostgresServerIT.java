package io.icewake.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.SQLException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PostgresServerIT {
  @ParameterizedTest
  @ValueSource(ints = {14, 15, 18})
  void aServerRecoversFeedsAStandbyAndLeavesNothingBehind(int major) {
    Database database;
    try (PostgresServer server = PostgresServer.start(major, "work_mem = 7MB")) {
      database = server.newDatabase();
      database.execute("create table t as select 42 as answer");
      server.crashAndRestart();
      try (PostgresServer standby = server.standby("standby")) {
        standby.promote();
        Database promoted = standby.database(database.name());
        assertThat(promoted.value("update t set answer = answer + 1 returning *")).isEqualTo("43");
        assertThat(promoted.value("show work_mem")).isEqualTo("7MB");
        assertThat(promoted.value("show server_version")).startsWith(major + ".");
      }
    }
    assertThat(database.server().data()).doesNotExist();
    assertThatThrownBy(database::connect).isInstanceOf(SQLException.class);
  }
}
