package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.SettingsFile;
import io.icewake.source.PartitionChange;
import io.icewake.source.PartitionChange.Remaining;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import io.icewake.writer.Slice;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Rows that come and go with partitions, with the server as the judge of which those are. */
class PartitionChangesIT {
  private static final String NUMBERS =
      "(null), (-7), (0), (9), (10), (19), (20), (29), (30), (99)";
  private static final String DATES =
      "('0001-01-01'), ('2022-12-31 23:59:59'), ('2023-01-01'), ('2023-12-31 23:59:59'),"
          + " ('2024-01-01'), ('2024-12-31 23:59:59'), ('2025-01-01'), ('2031-06-01')";
  private static final String ODD_DATES =
      DATES + ", (null), ('0000-00-00'), ('2023-02-31'), ('2024-00-00')";
  private static final String TENS = ranges("range (v)", "10", "20", "30");

  /** How a change is reported: N for NONE and U for UNKNOWN, or A if it covers all rows too. */
  private record Layout(String columns, String partitions, String rows, String changes) {}

  private static final List<Layout> LAYOUTS =
      List.of(
          new Layout("v int", TENS, NUMBERS, "N"),
          new Layout("v tinyint", ranges("range (v)", "-1", "20", "3000000000"), NUMBERS, "N"),
          new Layout(
              "v bigint unsigned primary key",
              ranges("range (v)", "10", "9223372036854775808", "18446744073709551610"),
              "(1), (10), (9223372036854775808), (18446744073709551615)",
              "N"),
          new Layout("v date primary key", years("to_days(%s)"), DATES, "N"),
          new Layout("v datetime(3) primary key", years("year(%s)"), DATES, "N"),
          new Layout("v date primary key", years("to_seconds(%s)"), DATES, "N"),
          new Layout("v datetime primary key", years("%s"), DATES, "N"),
          new Layout("v datetime", years("to_days(%s)"), ODD_DATES, "NU"),
          new Layout("v date", years("year(%s)"), ODD_DATES, "NU"),
          new Layout("v timestamp null", years("unix_timestamp(%s)"), ODD_DATES, "N"),
          new Layout(
              "v int, w int",
              ranges("range columns (v, w)", "1, 5", "2, maxvalue", "4, 0")
                  .replace("(maxvalue)", "(maxvalue, maxvalue)"),
              "(null, 9), (1, null), (1, 4), (1, 5), (2, 99), (3, null), (4, null), (4, -1), (4, 0)",
              "N"),
          new Layout("v int", lists("list (v)", "-7, null", "0, 9", "10", "99"), NUMBERS, "N"),
          new Layout(
              "v date primary key",
              lists("list (year(v))", "1", "2022, 2024", "2023", "2025"),
              DATES,
              "N"),
          new Layout(
              "v varchar(5), w int",
              lists(
                  "list columns (v, w)",
                  "('eu', 1), (null, 1)",
                  "('eu', 2)",
                  "('é', 1)",
                  "('x', 1)"),
              "('eu', 1), ('EU', 1), (null, 1), ('eu', 2), ('Eu', 2), ('e', 1), ('é', 1), ('X', 1)",
              "NU"),
          new Layout(
              "v varchar(5)",
              ranges("range columns (v)", "'b'", "'d'", "'f'"),
              "('a'), ('C'), ('E'), ('g')",
              "A"),
          new Layout("v int", ranges("range (abs(v))", "5", "20", "30"), NUMBERS, "A"));

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void theSlicesOfDroppedAndTruncatedPartitionsHoldJustTheirRows(Flavour flavour) {
    for (Layout layout : LAYOUTS) {
      MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
      String mode = "set sql_mode = 'allow_invalid_dates'";
      String fill = "insert ignore into t values " + layout.rows;
      String partition = "alter table t partition by " + layout.partitions;
      database.execute(mode, "create table t (%s)".formatted(layout.columns), partition, fill);
      try (Follower follower = new Follower(database, "t")) {
        // The bounds come from the catalog first, and then from the log.
        for (String clause :
            List.of(
                "truncate partition p0",
                "drop partition P1",
                "",
                "drop partition p2, p0",
                "truncate partition p3")) {
          if (clause.isEmpty()) {
            database.execute(mode, "alter table t remove partitioning", partition, fill);
            continue;
          }
          database.execute("alter table t " + clause);
          assertThat(follow(follower)).as("%s: %s", layout, clause).isEqualTo(layout.changes);
        }
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void boundsAreThoseAtTheStatementAlthoughTheCatalogIsAhead(Flavour flavour) {
    MysqlDatabase database = table(flavour, TENS);
    try (Follower follower = new Follower(database, "t")) {
      SourceTable stored = follower.table();
      database.execute(
          "alter table t reorganize partition p3 into (partition p3 values less than (50), partition p4 values less than maxvalue)",
          "alter table t drop partition p4",
          "alter table t add partition (partition p5 values less than (200))",
          "alter table t add c int default 1 first; alter table t drop partition p1",
          "insert into t (v) values (15), (150)",
          "alter table t truncate partition p2; alter table t drop partition p3");
      assertThat(follow(follower)).isEqualTo("NNNN");
      follower.restore(json -> json);
      assertThat(follower.reconcile()).isEmpty();
      assertThat(follower.takePartitionChanges()).isEmpty();

      assertThat(follower.source().droppedPartitions(stored, follower.table()))
          .isEqualTo(
              Slice.anyOf(
                  List.of(
                      new Slice.Range(List.of(1), List.of(10), List.of(20)),
                      new Slice.Range(List.of(1), List.of(30), List.of()))));
      assertThat(follower.source().droppedPartitions(stored, stored)).isEqualTo(Slice.none());
    }
  }

  @ParameterizedTest
  @EnumSource
  void rowsThatArriveOrMayStayAreRead(Flavour flavour) {
    MysqlDatabase database = table(flavour, TENS);
    database.execute("create table x (v int); insert into x values (11), (12)");
    try (Follower follower = new Follower(database, "t")) {
      database.execute("alter table t exchange partition p1 with table x");
      assertThat(follow(follower)).isEqualTo("U");
      if (flavour == Flavour.MARIADB) {
        database.execute("alter table t convert partition p3 to table y");
        assertThat(follow(follower)).isEqualTo("N");
        database.execute("alter table t convert table y to partition p4 values less than (100)");
        assertThat(follow(follower)).isEqualTo("U");
      } else {
        database.execute("alter table t algorithm = copy, drop partition p0");
        assertThat(follow(follower)).isEqualTo("U");
        database.execute("alter table t exchange partition p3 with table x without validation");
        assertThat(follow(follower)).isEqualTo("A");
      }
      database.execute("alter table t truncate partition all");
      assertThat(follow(follower)).isEqualTo("N");
    }
  }

  @ParameterizedTest
  @EnumSource
  void aReorganizedListIsReadOnlyIfItLeavesValuesOut(Flavour flavour) {
    MysqlDatabase database = table(flavour, lists("list (v)", "-7, null", "0, 9", "10", "99, 5"));
    try (Follower follower = new Follower(database, "t")) {
      database.execute(
          "alter table t reorganize partition p1, p2 into (partition a values in (0), partition b values in (10, 9, 8))",
          "alter table t drop partition b");
      assertThat(follow(follower)).isEqualTo("N");
      // MariaDB refuses to lose a row.
      database.execute(
          "alter table t reorganize partition p3 into (partition c values in (%d))"
              .formatted(flavour == Flavour.MARIADB ? 99 : 5));
      assertThat(follow(follower)).isEqualTo("U");
    }
  }

  @Test
  void theDefaultPartitionHoldsTheRestUnlessOneWasAddedBehindIt() {
    MysqlDatabase database =
        table(Flavour.MARIADB, "list (v) (partition a values in (0, 9), partition rest default)");
    try (Follower follower = new Follower(database, "t")) {
      database.execute(
          "alter table t reorganize partition rest into (partition b values in (10), partition rest default)",
          "alter table t drop partition if exists b, absent; alter table t truncate partition rest");
      assertThat(follow(follower)).isEqualTo("NN");
      database.execute(
          "insert into t values (20); alter table t add partition (partition c values in (20))",
          "alter table t drop partition c");
      assertThat(follow(follower)).isEqualTo("A");
    }
  }

  @ParameterizedTest
  @EnumSource
  void aDefinitionThatWasStoredWithoutPartitionsGainsThemFromASchemaPoll(Flavour flavour) {
    MysqlDatabase database = table(flavour, TENS);
    try (Follower follower = new Follower(database, "t")) {
      follower.restore(json -> json.replace("\"partitioning\"", "\"unread\""));
      database.execute("alter table t drop partition p0");
      assertThat(follow(follower)).isEqualTo("A");

      assertThat(follower.reconcile()).isEmpty();
      database.execute("alter table t drop partition p1");
      assertThat(follow(follower)).isEqualTo("N");

      database.execute("set sql_log_bin = 0; alter table t drop partition p2");
      assertThat(follower.reconcile()).isEmpty();
      assertThat(follow(follower)).isEqualTo("U");
    }
  }

  @Test
  void theBoundsOfAHiddenColumnAreNotStored() {
    MysqlDatabase database = table(Flavour.MARIADB, "list (v) (partition a values in (424242))");
    String yaml =
        "{source: {url: '%s'}, target: {warehouse: .}, tables: {%s.t: {columns: {v: drop}}}}"
            .formatted(database.url(), database.name());
    try (Source source =
        new MysqlSource(SettingsFile.parse(yaml, Path.of("."), Map.of(), 1L << 30))) {
      assertThat(source.discoverTables().tables().get(0).details().toJson())
          .contains("LIST")
          .doesNotContain("424242");
    }
  }

  /** Requires the rows to be the server's, and gives the {@link Layout#changes}. */
  private static String follow(Follower follower) {
    assertThat(follower.catchUp()).isEmpty();
    assertThat(follower.rows()).containsExactlyInAnyOrderElementsOf(follower.present());
    StringBuilder letters = new StringBuilder();
    for (PartitionChange change : follower.takePartitionChanges()) {
      boolean all = change.rows().equals(Slice.all());
      letters.append(change.remaining() == Remaining.NONE ? 'N' : all ? 'A' : 'U');
    }
    return letters.toString();
  }

  private static MysqlDatabase table(Flavour flavour, String partitions) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        "create table t (v int) partition by " + partitions,
        "insert ignore into t values " + NUMBERS);
    return database;
  }

  private static String years(String call) {
    return ranges(
        call.equals("%s") ? "range columns (v)" : "range (%s)".formatted(call.formatted("v")),
        call.formatted("'2023-01-01'"),
        call.formatted("'2024-01-01 00:00:00'"),
        call.formatted(call.contains("seconds") ? "'2024-12-31 12:00:00'" : "'2025-01-01'"));
  }

  private static String ranges(String by, String... bounds) {
    return partitions(
        by, "less than", Stream.concat(Stream.of(bounds), Stream.of("maxvalue")).toList());
  }

  private static String lists(String by, String... members) {
    return partitions(by, "in", List.of(members));
  }

  private static String partitions(String by, String words, List<String> values) {
    return IntStream.range(0, values.size())
        .mapToObj(i -> "partition p%d values %s (%s)".formatted(i, words, values.get(i)))
        .collect(Collectors.joining(", ", by + " (", ")"));
  }
}
