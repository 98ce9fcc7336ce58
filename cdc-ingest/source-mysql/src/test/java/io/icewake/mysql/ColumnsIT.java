package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableDetails;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import io.icewake.writer.Column;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Columns whose values the catalog and the log do not show at a glance. */
class ColumnsIT {
  @ParameterizedTest
  @EnumSource
  void aBinaryLabelKeepsEveryByte(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    String rows = "insert into t values (1, 3, 1), (2, 1, 1), (3, 2, 1)";
    database.execute(
        """
        create table t (e enum('on ', '🧊', x'fe') charset binary,
          s set('a ', 'b  ') charset binary, plain enum('on '))""",
        rows);
    try (Follower follower = new Follower(database, "t")) {
      database.execute(rows);

      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows()).isEqualTo(follower.present());
      assertThat(follower.rows().get(3)).containsExactly("on ", "a ,b  ", "on");
      assertThat(follower.rows().get(4)).containsExactly("🧊", "a ", "on");
      assertThat(follower.rows().get(5).toString()).contains("Rejected", "0xfe");
      assertThat(reconcile(follower, follower.source().decoder(follower.table()))).isEmpty();
    }
  }

  @ParameterizedTest
  @EnumSource
  void aVirtualColumnIsMirroredOnlyIfEverySessionSeesTheSameValue(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    String row =
        "insert into t (at, n, code, j) values ('2031-05-04 01:00:00', 1, 'x', '{\"it''s\": 7}')";
    database.execute(
        """
        create table t (at timestamp null, n int, code char(3), j json,
          by_zone date as (date(at)), by_other int as (dayofmonth(by_zone)),
          by_epoch datetime as (from_unixtime(n)), by_locale text as (monthname(makedate(2000, n))),
          by_format text as (date_format(makedate(2000, n), '%W')), by_mode text as (concat(code, '.')),
          by_digits decimal(30, 20) as (n / 3),
          live int as (if(at is null, 0, 1)), trimmed text as (concat(rtrim(code), '@')),
          euros decimal(12, 6) as (n / 100), part text as (json_extract(j, '$."it''s"')),
          sorted text as (case when n in (1, 2) then date_format(makedate(2000, n), '%Y') end),
          kept int as (year(at)) stored, last int)""",
        row);
    try (Follower follower = new Follower(database, "t")) {
      database.execute(
          "set time_zone = '-11:00', lc_time_names = 'de_DE', div_precision_increment = 12",
          "set sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'; flush tables t",
          row,
          row,
          "delete from t limit 1");

      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows()).hasSize(2).isEqualTo(follower.present());
      assertThat(names(follower.table()))
          .containsExactly(
              "at", "n", "code", "j", "live", "trimmed", "euros", "part", "sorted", "kept", "last");
      assertThat(follower.source().discoverTables().findings())
          .extracting(Finding::message)
          .hasSize(7)
          .allMatch(
              message -> message.matches("Column by_\\w+ of .* is left out: it is virtual.*"));
    }
  }

  @Test
  void whatFormat1StoredIsCorrectedAndCopiedAgainOnlyIfItsValuesWereWrong() {
    MysqlDatabase database = MysqlServer.shared(Flavour.MARIADB).newDatabase();
    database.execute(
        """
        create table t (id int primary key, at timestamp null, day date as (date(at)),
          twice int as (id * 2), e enum('on ', x'fe', 'why?') charset binary)""");
    try (Follower follower = new Follower(database, "t")) {
      TableDecoder exact = asFormat1(follower, details -> details);
      assertThat(names(exact.table())).contains("day");
      assertThat(reconcile(follower, exact)).isEmpty();
      assertThat(exact.table()).isEqualTo(follower.table());

      assertThat(reconcile(follower, asFormat1(follower, text -> text.replace("on ", "on"))))
          .isPresent();
      assertThat(reconcile(follower, asFormat1(follower, text -> text.replace("\uFFFFfe", "?"))))
          .get()
          .asString()
          .contains("labels of column e");
    }
  }

  private static TableDecoder asFormat1(Follower follower, UnaryOperator<String> labels) {
    SourceTable table = follower.table();
    String details =
        table
            .details()
            .toJson()
            .replace("\"generation\":\"NONE\"", "\"generated\":false")
            .replaceAll("\"generation\":\"\\w+\"", "\"generated\":true")
            .replace(",\"versioned\":false", "");
    TableDetails stored = follower.source().details(table.name(), labels.apply(details));
    return follower
        .source()
        .decoder(new SourceTable(table.name(), table.id(), table.shape(), stored));
  }

  private static Optional<String> reconcile(Follower follower, TableDecoder decoder) {
    return decoder.reconcile(follower.source().discoverTables().tables().get(0));
  }

  private static List<String> names(SourceTable table) {
    return table.shape().columns().stream().map(Column::name).toList();
  }
}
