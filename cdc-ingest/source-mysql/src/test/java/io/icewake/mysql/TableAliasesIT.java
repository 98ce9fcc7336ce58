package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.SourceReader;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A renamed table keeps its rows, wherever its mirror stands as the new name is found. */
class TableAliasesIT {
  private static final long SEED = Long.getLong("seed", 1);
  private static final int STEPS = Integer.getInteger("steps", 40);

  @ParameterizedTest
  @EnumSource
  void everyChangeArrivesThroughRenamesAndRestarts(Flavour flavour) {
    System.out.println("Seed " + SEED);
    Random random = new Random(SEED);
    MysqlDatabase database = table(flavour);
    String mirrored = "t";
    String name = "t";
    try (Follower follower = new Follower(database, "t")) {
      for (int step = 2; step < STEPS; step++) {
        String next = "t" + step;
        switch (random.nextInt(9)) {
          case 0 -> database.execute("rename table %s to tmp, tmp to %s".formatted(name, next));
          case 1 ->
              database.execute(
                  "alter table %s add c%d int default 7, rename %s".formatted(name, step, next));
          case 2 ->
              database.execute(
                  "alter table %s rename to %s; drop table if exists %1$s".formatted(name, next));
          default -> next = name;
        }
        name = next;
        database.execute(
            random.nextInt(9) == 0 ? "truncate " + name : "update %s set v = v + 1".formatted(name),
            "insert into %s (id, v) values (%d, 0)".formatted(name, step));
        if (random.nextBoolean()) {
          assertThat(follower.catchUp()).isEmpty();
        }
        if (random.nextInt(6) == 0) {
          follower.source().discoverTables();
          follower.restart();
        }
        if (!name.equals(mirrored) && (random.nextInt(3) == 0 || step == STEPS - 1)) {
          assertThat(follower.followRename()).contains(name);
          database.execute(
              "create table %1$s (other text); insert into %1$s values ('x')".formatted(mirrored));
          mirrored = name;
          assertThat(follower.reconcile()).isEmpty();
          assertThat(follower.rows()).containsExactlyInAnyOrderElementsOf(follower.present());
        }
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void debeziumsRowsArriveUnderBothNames(Flavour flavour) {
    MysqlDatabase database = table(flavour);
    try (Follower follower = new Follower(database, "t", SourceReader.DEBEZIUM)) {
      database.execute("rename table t to u; insert into u values (2, 2)");
      assertThat(follower.catchUp()).isEmpty();
      database.execute("update u set v = 3; rename table u to w; delete from w where id = 1");

      assertThat(follower.followRename()).contains("w");
      assertThat(follower.reconcile()).isEmpty();
      assertThat(follower.rows()).containsExactly(List.of("2", "3"));
      assertThat(follower.takeReaders()).isEqualTo("DDDD");
    }
  }

  @ParameterizedTest
  @EnumSource
  void aTableThatGetsItsNameBackGoesOnAndAnotherThatTakesItIsCopied(Flavour flavour) {
    MysqlDatabase database = table(flavour);
    try (Follower follower = new Follower(database, "t")) {
      database.execute(
          "rename table t to u; insert into u values (2, 2); rename table u to t; update t set v = 5");
      assertThat(follower.reconcile()).isEmpty();
      assertThat(follower.rows()).containsExactlyInAnyOrderElementsOf(follower.present());

      database.execute("rename table t to u; create table if not exists t like u");
      assertThat(follower.catchUp()).contains(MysqlTableDetails.REPLACED);

      database.execute("insert into u values (3, 3)");
      follower.takeReaders();
      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.takeReaders()).as("rows of the renamed table").isEmpty();
    }
  }

  @ParameterizedTest
  @EnumSource
  void noNameIsGivenWhereTheLogCannotTellTheTableFromAnother(Flavour flavour) {
    MysqlDatabase other = MysqlServer.shared(flavour).newDatabase();
    for (String script :
        List.of(
            "drop table t",
            "rename table t to u; drop table u; create table u (id int)",
            "rename table t to old, ghost to t; drop table t",
            "insert into ghost values (9, 9); drop table ghost; rename table t to ghost",
            "rename table ghost to old, t to ghost",
            "rename table t to %s.t".formatted(other.name()))) {
      MysqlDatabase database = table(flavour);
      database.execute("create table ghost like t");
      try (Follower follower = new Follower(database, "t")) {
        database.execute(script);
        assertThat(follower.followRename()).as(script).isEmpty();
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void foreignKeysFollowARenamedParentOrChild(Flavour flavour) {
    MysqlDatabase database = table(flavour);
    database.execute(
        "create table c (id int primary key, t int, foreign key (t) references t (id) on delete cascade)");
    try (Follower follower = new Follower(database, "c")) {
      database.execute("rename table t to parent");
      assertThat(follower.reconcile()).isEmpty();
      database.execute("rename table c to child");
      assertThat(follower.followRename()).contains("child");
      assertThat(follower.reconcile()).isEmpty();
      assertThat(follower.foreignKeys().doubt()).isEmpty();
      assertThat(follower.foreignKeys().keys())
          .extracting(key -> key.child() + " " + key.parent())
          .containsExactly("child parent");

      database.execute("rename table parent to p, child to c2");
      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.foreignKeys().doubt()).isPresent();
    }
  }

  @Test
  void aKeyThatInnodbHasRenamedWithItsTableCanBeDropped() {
    MysqlDatabase database = table(Flavour.MYSQL);
    database.execute("alter table t add foreign key (v) references t (id) on delete cascade");
    try (Follower follower = new Follower(database, "t")) {
      database.execute("rename table t to u");
      assertThat(follower.followRename()).contains("u");
      database.execute("alter table u drop foreign key u_ibfk_1");

      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.foreignKeys().doubt()).isEmpty();
      assertThat(follower.foreignKeys().keys()).isEmpty();
    }
  }

  @Test
  void theCheckpointForgetsARenameThatNoMirrorNeeds() {
    MysqlDatabase database = table(Flavour.MARIADB);
    try (Follower follower = new Follower(database, "t")) {
      database.execute("rename table t to u");
      assertThat(follower.followRename()).contains("u");
      for (int poll = 2; poll <= 4; poll++) {
        database.execute("insert into u values (%d, 0)".formatted(poll));
        assertThat(follower.reconcile()).isEmpty();
      }
      follower.restart();
      assertThat(follower.source().schemaHistory()).isEmpty();
    }
  }

  private static MysqlDatabase table(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (id int primary key, v int); insert into t values (1, 1)");
    return database;
  }
}
