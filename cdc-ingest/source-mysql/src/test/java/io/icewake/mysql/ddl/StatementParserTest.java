package io.icewake.mysql.ddl;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.mysql.binlog.ParentTables;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.source.LogEvent;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StatementParserTest {
  private static final long ANSI_QUOTES = 4;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          shop  | /* why */ TRUNCATE `a``b`                              | a`b TRUNCATED
          other | truncate table shop . t                                | t TRUNCATED
          shop  | truncate other.t                                       |
          shop  | rename table t to old, other.ghost to t                | t REMOVED, old REDEFINED, t REDEFINED
          shop  | alter table t rename to other.t                        | t ALTERED, t REMOVED
          other | alter table t add c int, rename as shop.u              | u REDEFINED
          shop  | alter table t rename column a to b                     | t ALTERED
          other | alter table p exchange partition x with table shop.t   | t REWRITTEN
          shop  | alter table p convert partition x to table t           | p ALTERED, t REDEFINED
          shop  | alter online ignore table t wait 3 add unique (v)      | t ALTERED, t REWRITTEN
          shop  | set statement lock_wait_timeout = 1 for drop table a,b | a REMOVED, b REMOVED
          shop  | DROP /*!40005 TEMPORARY */ TABLE IF EXISTS t           |
          shop  | /*!40000 ALTER TABLE t DISABLE KEYS */                 | t ALTERED
          shop  | create or replace table t like u                       | t REDEFINED
          shop  | create table if not exists t (id int)                  | t CREATED_IF_ABSENT
          shop  | create trigger x after insert on t for each row delete from u |
          shop  | drop index `on` on t                                   | t ALTERED
          shop  | repair no_write_to_binlog table a, b quick             | a REWRITTEN, b REWRITTEN
          other | drop schema if exists shop                             | * REMOVED
          shop  | drop database other                                    |
          shop  | optimize table a, other.b, c                           | a ALTERED, c ALTERED
          shop  | create unique index i using btree on t (v)             | t ALTERED
          shop  | analyze table t                                        |
          other | update t set v = 'shop'                                |
          other | delete from t where id in (select id from `shop`.u)    | * REWRITTEN
          shop  | drop table                                             | * REDEFINED
          """)
  void aStatementTouchesTheTablesThatItNames(String database, String sql, String expected) {
    assertThat(effects(false, new StatementParser.Query(sql, database, 0, "", false)))
        .isEqualTo(expected == null ? "" : expected);
  }

  @Test
  void namesAreReadAsTheServerAndTheSessionWouldReadThem() {
    StatementParser.Query statement =
        new StatementParser.Query("truncate \"Shop\".\"T\"", "", ANSI_QUOTES, "", false);

    assertThat(effects(true, statement)).isEqualTo("t TRUNCATED");
    assertThat(effects(false, statement)).isEmpty();
  }

  @Test
  void whatMayHaveMeantATemporaryTableIsNotTakenAtItsWord() {
    assertThat(effects(false, new StatementParser.Query("truncate t", "shop", 0, "", true)))
        .isEqualTo("t REWRITTEN");
  }

  @Test
  void aColumnCountsAsAddedOnlyIfTheTableCannotHaveHadIt() {
    String sql =
        "alter table t drop primary key, add a int primary key, add column (b int, `key` int),"
            + " add column if not exists c int, modify d int, add index e (a), add";
    Effect effect =
        statements(false).effects(new StatementParser.Query(sql, "shop", 0, "", false)).get(0);

    assertThat(AlterTable.addedColumns(effect.clauses())).containsExactly("a", "b", "key");
  }

  private static StatementParser statements(boolean foldsNames) {
    ServerInfo server = new ServerInfo(true, 101100, "1", foldsNames, true);
    return new StatementParser(
        server, "shop", new ParentTables(() -> server, "shop", table -> true));
  }

  private static String effects(boolean foldsNames, StatementParser.Query statement) {
    return statements(foldsNames).effects(statement).stream()
        .map(
            effect ->
                effect.table().replace(LogEvent.Notice.EVERY_TABLE, "*") + " " + effect.sort())
        .collect(joining(", "));
  }
}
