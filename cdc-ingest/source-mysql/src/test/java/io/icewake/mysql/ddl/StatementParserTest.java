package io.icewake.mysql.ddl;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.ddl.TableEffect.Altered;
import io.icewake.source.SchemaChangeEvent;
import java.util.List;
import java.util.Locale;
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
          shop  | rename table t to old, other.ghost to t                | t REMOVED, old REPLACED, t REPLACED
          shop  | rename table a to tmp, tmp to b, c to d                | a RENAMED, tmp REPLACED, tmp REMOVED, b REPLACED, c RENAMED, d REPLACED
          shop  | rename table a to other.x, other.y to b                | a REMOVED, b REPLACED
          shop  | rename table t to old, ghost to t                      | t REMOVED, old REPLACED, ghost REMOVED, t REPLACED
          shop  | alter table t add c int, rename u                      | t ALTERED, t RENAMED, u REPLACED
          shop  | alter table t rename to other.t                        | t ALTERED, t REMOVED
          other | alter table t add c int, rename as shop.u              | u REPLACED
          shop  | alter table t rename column a to b                     | t ALTERED
          other | alter table p exchange partition x with table shop.t   | t REWRITTEN
          shop  | alter table p convert partition x to table t           | p ALTERED, t REPLACED
          shop  | alter online ignore table t wait 3 add unique (v)      | t ALTERED, t REWRITTEN
          shop  | set statement lock_wait_timeout = 1 for drop table a,b | a REMOVED, b REMOVED
          shop  | DROP /*!40005 TEMPORARY */ TABLE IF EXISTS t           |
          shop  | /*!40000 ALTER TABLE t DISABLE KEYS */                 | t ALTERED
          shop  | create or replace table t like u                       | t REPLACED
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
    assertThat(effects(false, new SqlStatement(sql, database, 0, "", false)))
        .isEqualTo(expected == null ? "" : expected);
  }

  @Test
  void namesAreReadAsTheServerAndTheSessionWouldReadThem() {
    SqlStatement statement =
        new SqlStatement("truncate \"Shop\".\"T\"", "", ANSI_QUOTES, "", false);

    assertThat(effects(true, statement)).isEqualTo("t TRUNCATED");
    assertThat(effects(false, statement)).isEmpty();
  }

  @Test
  void whatMayHaveMeantATemporaryTableIsNotTakenAtItsWord() {
    assertThat(effects(false, new SqlStatement("truncate t", "shop", 0, "", true)))
        .isEqualTo("t REWRITTEN");
  }

  @Test
  void aColumnCountsAsAddedOnlyIfTheTableCannotHaveHadIt() {
    String sql =
        "alter table t drop primary key, add a int primary key, add column (b int, `key` int),"
            + " add column if not exists c int, modify d int, add index e (a), add";
    Altered effect = (Altered) parse(false, new SqlStatement(sql, "shop", 0, "", false)).get(0);
    TableDefinition unknown = new TableDefinition(List.of(), List.of(), "", "utf8mb4", 0, false);

    AlterTable.Outcome outcome = AlterTable.apply(unknown, effect, true);

    assertThat(outcome.added()).containsExactly("a", "b", "key");
    assertThat(outcome.table()).isEmpty();
    assertThat(outcome.reason()).contains("its key was changed");
  }

  private static List<TableEffect> parse(boolean foldsNames, SqlStatement statement) {
    ServerInfo server = new ServerInfo(true, 101100, "1", foldsNames, true);
    CapturedTables tables = new CapturedTables(() -> server, "shop", table -> true);
    return StatementParser.parse(statement, tables).effects();
  }

  private static String effects(boolean foldsNames, SqlStatement statement) {
    return parse(foldsNames, statement).stream()
        .map(
            effect ->
                effect.tableId().replace(SchemaChangeEvent.EVERY_TABLE, "*") + " " + kind(effect))
        .collect(joining(", "));
  }

  private static String kind(TableEffect effect) {
    String name = effect.getClass().getSimpleName();
    return name.replaceAll("\\B(?=[A-Z])", "_").toUpperCase(Locale.ROOT);
  }
}
