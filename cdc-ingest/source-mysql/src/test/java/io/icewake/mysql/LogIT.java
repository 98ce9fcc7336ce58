package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The shapes that transactions take in the log. */
class LogIT {
  private static final String TABLE = "create table t (id int primary key, v text)";

  @ParameterizedTest
  @EnumSource
  void rowsThatWereRolledBackNeverShow(Flavour flavour) {
    MysqlDatabase database = database(flavour);
    try (Follower follower = new Follower(database, "t")) {
      // A temporary table makes the server log even what it rolls back.
      database.execute(
          "begin; insert into t values (1, 'kept'); savepoint `a b`; insert into t values (2, 'undone')",
          "create temporary table one (id int); rollback to `A b`; insert into t values (3, 'kept'); commit",
          "begin; insert into t values (4, 'undone'); create temporary table two (id int); rollback",
          "begin; do 0; savepoint early; insert into t values (5, 'undone')",
          "create temporary table three (id int); rollback to early; insert into t values (6, 'kept'); commit");

      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows()).extracting(row -> row.get(0)).containsExactly("1", "3", "6");
    }
  }

  @ParameterizedTest
  @EnumSource
  void anXaTransactionShowsAtItsCommitEvenAfterARestart(Flavour flavour) {
    MysqlDatabase database = database(flavour);
    String prepare =
        "xa start '%1$s'; insert into t values (%1$s, 'x'); xa end '%1$s'; xa prepare '%1$s'";
    database.execute(prepare.formatted(9));
    try (Follower follower = new Follower(database, "t")) {
      database.execute(prepare.formatted(1));
      database.execute(prepare.formatted(2));
      database.execute(prepare.formatted(3), "xa commit '3'", "flush binary logs");
      database.execute(
          "xa start '4'; insert into t values (4, 'x'); xa end '4'; xa commit '4' one phase");
      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows()).extracting(row -> row.get(0)).containsExactly("3", "4");

      follower.reopen();
      database.execute("xa rollback '1'", "xa commit '2'");
      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows()).extracting(row -> row.get(0)).containsExactly("3", "4", "2");

      database.execute("xa commit '9'");
      assertThat(follower.catchUp()).get().asString().contains("XA transaction");
    }
  }

  @ParameterizedTest
  @EnumSource
  void aSessionThatLogsLessThanWholeRowsCostsANewCopy(Flavour flavour) {
    MysqlDatabase database = database(flavour);
    database.execute("insert into t values (1, 'a')");
    MysqlDatabase other = database(flavour);
    try (Follower follower = new Follower(database, "t")) {
      other.execute("set binlog_format = statement", "insert into t values (1, 'elsewhere')");
      assertThat(follower.catchUp()).isEmpty();

      other.execute(
          "set binlog_format = statement", "update " + database.name() + ".t set v = 'b'");
      assertThat(follower.catchUp()).get().asString().contains("statement in place of its rows");

      follower.copy();
      database.execute("set binlog_row_image = minimal", "update t set v = 'c'");
      assertThat(follower.catchUp()).get().asString().contains("only some columns");
    }
  }

  @Test
  void aPartOfAJsonValueCostsANewCopy() {
    MysqlDatabase database = MysqlServer.shared(Flavour.MYSQL).newDatabase();
    database.execute(
        "create table t (j json); insert into t values (json_array(1, repeat('x', 99)))");
    try (Follower follower = new Follower(database, "t")) {
      database.execute(
          "set binlog_row_value_options = partial_json", "update t set j = json_set(j, '$[0]', 2)");

      assertThat(follower.catchUp()).get().asString().contains("JSON");
    }
  }

  @Test
  void aTaggedGtidIsAPositionLikeAnyOther() {
    MysqlDatabase database = database(Flavour.MYSQL);
    try (Follower follower = new Follower(database, "t")) {
      database.execute(
          "set gtid_next = 'AUTOMATIC:Nightly'",
          "insert into t values (1, 'a')",
          "flush binary logs");
      assertThat(follower.catchUp()).isEmpty();
      follower.reopen();
      database.execute("insert into t values (2, 'b')");

      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows()).hasSize(2).isEqualTo(follower.present());
    }
  }

  @Test
  void anAlterTableThatIsLoggedTwiceCountsOnceAndOnlyIfItSucceeds() {
    MysqlDatabase database = database(Flavour.MARIADB);
    database.execute("insert into t values (1, 'a'), (2, 'a')");
    try (Follower follower = new Follower(database, "t")) {
      String twice = "set binlog_alter_two_phase = 1";
      database.execute(twice, "alter table t add c int, algorithm = copy");
      assertThatThrownBy(
              () -> database.execute(twice, "alter table t add d int first, add unique (v(1))"))
          .hasMessageContaining("Duplicate");
      database.execute("insert into t values (3, 'b', 4)");

      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows()).hasSize(3).isEqualTo(follower.present());
    }
  }

  @ParameterizedTest
  @EnumSource
  void aTransactionLargerThanTheReadersMemoryArrivesWholeAlsoWhenCompressed(Flavour flavour) {
    MysqlDatabase database = database(flavour);
    String compress =
        flavour == Flavour.MARIADB
            ? "set global log_bin_compress = %s"
            : "set binlog_transaction_compression = %s";
    database.execute("alter table t modify v longtext");
    try (Follower follower = new Follower(database, "t")) {
      database.execute(
          compress.formatted(1),
          "begin; insert into t values (1, repeat('ab', 9000000)), (2, repeat('c', 300))",
          "savepoint s; update t set v = 'undone'; create temporary table one (id int); rollback to s",
          "update t set id = 3 where id = 2; commit",
          "alter table t add c int comment '" + "long enough to be compressed ".repeat(20) + "'",
          compress.formatted(0));

      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows().equals(follower.present())).isTrue();
      assertThat(follower.rows())
          .extracting(row -> row.get(1).length())
          .containsExactly(18_000_000, 300);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aLargeTransactionIsFoundAgainAmongOthersAndInAnEarlierFile(Flavour flavour) {
    MysqlDatabase database = database(flavour);
    database.execute("alter table t modify v longtext; create table other like t");
    String large =
        "insert into other values (%1$d, ''); insert into t values (%1$d, repeat('x', 5000000))";
    try (Follower follower = new Follower(database, "t")) {
      database.execute("xa start 'x'", large.formatted(1), "xa end 'x'; xa prepare 'x'");
      database.execute(
          "flush binary logs; begin",
          large.formatted(2),
          "create temporary table one (id int); rollback",
          "begin; insert into t values (3, ''); savepoint s",
          large.formatted(4),
          "create temporary table two (id int); rollback to s; commit",
          large.formatted(5));
      assertThat(follower.catchUp()).isEmpty();
      follower.reopen();
      database.execute("xa commit 'x'");
      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows())
          .extracting(row -> row.get(0) + ":" + row.get(1).length())
          .containsExactly("3:0", "5:5000000", "1:5000000");
    }
  }

  @ParameterizedTest
  @EnumSource
  void generatedInvisibleAndHiddenColumnsAreTheSameByCopyAndByLog(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    String hiddenColumn = flavour == Flavour.MARIADB ? "unique (v)" : "index ((id + 7))";
    // On MariaDB, a stored column would make the ALTER TABLE below cost a new copy.
    String eager = flavour == Flavour.MARIADB ? "virtual" : "stored";
    database.execute(
        flavour == Flavour.MARIADB ? "do 0" : "set sql_generate_invisible_primary_key = 1",
        """
        create table t (id int, v text, lazy text as (concat(v, id)) virtual,
          eager int as (id * 2) %s, shy int invisible default 5, %s)"""
            .formatted(eager, hiddenColumn),
        "insert into t (id, v) values (1, 'a'), (2, 'b'), (3, 'c')");
    try (Follower follower = new Follower(database, "t")) {
      database.execute(
          "insert into t (id, v) values (4, 'd'); update t set shy = 6 where id = 1",
          "alter table t add c varchar(3); update t set c = 'c', v = 'z' where id = 2; delete from t where id = 3");

      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows())
          .hasSize(3)
          .containsExactlyInAnyOrderElementsOf(follower.present());
    }
  }

  @ParameterizedTest
  @EnumSource
  void aLabelThatTheCatalogCannotShowIsNeverGuessed(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute("create table t (e enum('why?', '🧊'))");
    try (Follower follower = new Follower(database, "t")) {
      database.execute("insert into t values (1), (2)");
      boolean copied = follower.catchUp().isPresent();
      if (copied) {
        follower.copy();
      }
      database.execute("insert into t values (2)");

      assertThat(copied).isEqualTo(flavour == Flavour.MYSQL_8);
      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows()).extracting(row -> row.get(0)).containsExactly("why?", "🧊", "🧊");
    }
  }

  private static MysqlDatabase database(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(TABLE);
    return database;
  }
}
