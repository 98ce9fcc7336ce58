package io.icewake.postgres.local;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;

class MavenPostgresIT {
  @Test
  void theServerFromMavenCanDecodeItsLogAndIsRemovedAfterwards() throws SQLException {
    Path bin;
    try (MavenPostgres fetched = new MavenPostgres();
        LocalPostgres server = LocalPostgres.create(fetched.programs(), List.of());
        Connection connection = server.connect("postgres")) {
      bin = fetched.programs().bin();
      ResultSet slot =
          connection
              .createStatement()
              .executeQuery("select * from pg_create_logical_replication_slot('s', 'pgoutput')");
      assertThat(slot.next()).isTrue();
    }
    assertThat(bin.getParent()).doesNotExist();
  }
}
