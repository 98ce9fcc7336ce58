package io.icewake.it.bench;

import static java.util.stream.Collectors.joining;

import io.icewake.it.bench.TableDigest.Dialect;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.stream.IntStream;

/** The reference table in MySQL, and the reference stream of changes to it. */
final class MysqlWorkload {
  /** MySQL's boolean is a small number. */
  static final Shape SHAPE =
      new Shape(
          Shape.REFERENCE.kinds().stream()
              .map(kind -> kind == ColumnKind.FLAG ? ColumnKind.NUMBER : kind)
              .toList(),
          1);

  private static final String TABLE =
      """
      create table t0 (c0 bigint primary key, c1 int, c2 varchar(10), c3 decimal(12, 2),
        c4 varchar(100), c5 timestamp(6) null, c6 timestamp(6) null, c7 boolean)""";
  private static final String STAGE =
      "elt(1 + floor(rand() * 5), 'open', 'packed', 'sent', 'billed', 'void')";
  private static final String MONEY = "round(rand() * 9999, 2)";
  private static final String MOMENT = "from_unixtime(1735689600 + %s + rand())";
  private static final String INSERT =
      "insert into t0 select n, 1 + rand() * 99999, %s, %s, concat('tracking no ', left(sha2(n, 256), 48)), %s, %3$s, rand() < 0.5 from "
          .formatted(STAGE, MONEY, MOMENT.formatted("n"));
  private static final String UPDATE =
      "update t0 set c2 = %s, c3 = %s, c5 = %s, c6 = %3$s, c7 = rand() < 0.5"
          .formatted(STAGE, MONEY, MOMENT.formatted("c0"));

  private final MysqlDatabase database;
  private final int rows;
  private long changes;
  private long keySum;
  private TableDigest digest;

  MysqlWorkload(MysqlServer server, int rows) {
    this.database = server.newDatabase();
    this.rows = rows;
    database.execute(
        "set sql_log_bin = 0, cte_max_recursion_depth = " + rows,
        TABLE,
        "create table ready (n int)",
        INSERT
            + "(with recursive up (n) as (select 0 union all select n + 1 from up where n < %d) select n from up) numbers"
                .formatted(rows - 1),
        "analyze table t0");
  }

  void change(int count) throws SQLException {
    Traffic traffic = new Traffic(rows);
    try (Connection connection = database.connect()) {
      for (; changes < count; changes += Traffic.TRANSACTION) {
        Traffic.Transaction next = traffic.next();
        MysqlDatabase.execute(
            connection,
            "begin; %s (values %s) numbers (n); %s where c0 in (%s); delete from t0 where c0 in (%s); commit"
                .formatted(
                    INSERT,
                    list("row(%d)", next.inserts()),
                    UPDATE,
                    list("%d", next.updates()),
                    list("%d", next.deletes())));
        keySum += next.keySum();
      }
    }
    digest = null;
  }

  TableDigest digest() {
    if (digest == null) {
      String sql = TableDigest.sql(SHAPE, "t0", Dialect.MYSQL).replace("as bigint", "as signed");
      digest = TableDigest.parse(database.query(sql));
    }
    return digest;
  }

  MysqlDatabase database() {
    return database;
  }

  /** Before any change. */
  long rows() {
    return rows;
  }

  long changes() {
    return changes;
  }

  /** Of all changes. */
  long keySum() {
    return keySum;
  }

  private static String list(String format, int[] numbers) {
    return IntStream.of(numbers).mapToObj(format::formatted).collect(joining(","));
  }
}
