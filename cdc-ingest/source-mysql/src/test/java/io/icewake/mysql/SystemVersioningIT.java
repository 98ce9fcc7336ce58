package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** MariaDB's system-versioned tables, whose log has history rows among the current ones. */
class SystemVersioningIT {
  private final MysqlDatabase database = MysqlServer.shared(Flavour.MARIADB).newDatabase();

  @ParameterizedTest
  @ValueSource(
      strings = {
        "(id int primary key, v text, unique (v)) with system versioning",
        "(id int, v text) engine MyISAM with system versioning",
        "(id int primary key, v text without system versioning) with system versioning",
        "(id int primary key, v text) with system versioning partition by system_time limit 1 auto",
        """
        (id int primary key, since timestamp(6) as row start, until timestamp(6) as row end invisible,
          v text, period for system_time (since, until)) with system versioning"""
      })
  void onlyCurrentRowsAreMirrored(String definition) {
    database.execute(
        "create table t " + definition,
        "insert into t (id, v) values (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')",
        "update t set v = 'A' where id = 1; delete from t where id = 4");
    try (Follower follower = new Follower(database, "t")) {
      assertThat(follower.table().shape().key()).hasSize(definition.contains("primary") ? 1 : 0);
      database.execute(
          "update t set v = 'B' where id = 2; update t set id = 5 where id = 3; delete from t where id = 1",
          "replace into t (id, v) values (6, 'f'); replace into t (id, v) values (6, 'F')",
          "delete history from t; delete from t where v = binary 'f'",
          "begin; insert into t (id, v) values (7, 'g'); delete from t where id = 7; commit",
          "set system_versioning_alter_history = keep; alter table t add c int, algorithm = "
              + (definition.contains("since") ? "inplace" : "default"),
          "update t set c = id");

      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows()).extracting(row -> row.get(0)).containsOnly("2", "5", "6");
      assertThat(follower.rows()).containsExactlyInAnyOrderElementsOf(follower.present());
    }
  }

  @Test
  void addingOrDroppingVersioningCostsANewCopy() {
    database.execute("create table t (id int primary key); insert into t values (1), (2), (3)");
    try (Follower follower = new Follower(database, "t")) {
      for (String change : new String[] {"add", "drop"}) {
        database.execute("alter table t %s system versioning".formatted(change));
        assertThat(follower.catchUp()).isPresent();
        follower.copy();
        database.execute("delete from t limit 1");

        assertThat(follower.catchUp()).isEmpty();
        assertThat(follower.rows()).isEqualTo(follower.present());
      }
      assertThat(follower.rows()).hasSize(1);
    }
  }

  @Test
  void aTableThatIsVersionedByTransactionIsCopiedAgainAfterEachWrite() {
    database.execute(
        """
        create table t (id int, since bigint unsigned as row start, until bigint unsigned as row end,
          period for system_time (since, until)) with system versioning""");
    try (Follower follower = new Follower(database, "t")) {
      assertThat(follower.source().discoverTables().findings().toString())
          .contains("versioned by transaction", "Version it by timestamp");
      database.execute("insert into t (id) values (1), (2); delete from t where id = 1");
      assertThat(follower.catchUp()).get().asString().contains("statement in place of its rows");
      follower.copy();
      assertThat(follower.rows()).extracting(row -> row.get(0)).containsExactly("2");
    }
  }
}
