package io.icewake.mysql;

import io.icewake.testing.MysqlDatabase;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Tables {@code t (k, n, pad)} with the primary key {@code (k, n)}, for many types of {@code k}.
 */
final class SampleKeys {
  private static final String TEXT =
      "concat(elt(1 + n % 7, 'é', 'E', '''', 'Z', 'a\\\\', '', 'ß'), elt(1 + n % 5, '', ' ', '\\t', 'x', '?'), repeat('y', n % 2))";

  private SampleKeys() {}

  /** For each type, a value for the number n. Many rows share each. */
  static Map<String, String> of(MysqlDatabase database) {
    Map<String, String> keys = new LinkedHashMap<>();
    keys.put("int", "n div 3 - 20");
    keys.put("bigint unsigned", "18446744073709551615 - (n % 40) * (n % 40) * 1000");
    keys.put("decimal(30, 4)", "(n % 40 - 20) / 7");
    keys.put("decimal(50, 10)", "(n % 40 - 20) / 7");
    keys.put("year", "if(n % 9 = 0, 0, 1950 + n % 30)");
    keys.put("date", "'1969-12-20' + interval n % 40 day");
    keys.put("datetime(3)", "'1969-12-31 23:59:59' + interval n % 40 * 125000 microsecond");
    keys.put("timestamp(2)", "'2024-01-01' + interval n % 40 * 250000 microsecond");
    keys.put("time(1)", "sec_to_time((n % 40 - 20) * 100000.5)");
    keys.put("bit(9)", "n % 40 * 12");
    keys.put("binary(2)", "unhex(left(sha2(n % 40, 256), 2 + n % 2 * 2))");
    keys.put("varbinary(3)", "elt(1 + n % 7, '', x'00', x'0000', x'27', x'80', x'ff', x'ff20')");
    keys.put("enum('z', '2', 'a', '1')", "1 + n % 4");
    keys.put("varchar(9) charset latin1", TEXT);
    keys.put("varchar(9) charset utf16", TEXT);
    keys.put("varchar(9) charset cp1250", TEXT);
    keys.put("varchar(9) collate utf8mb4_bin", TEXT);
    keys.put("char(9)", TEXT);
    keys.put("varchar(9)", TEXT);
    if (database.server().isMariadb()) {
      keys.put("varchar(9) collate utf8mb4_uca1400_nopad_ai_ci", TEXT);
      keys.put(
          "uuid", "concat(left(sha2(n % 40, 256), 12), '1', n % 2, '00', '8', repeat(n % 3, 15))");
      keys.put("inet6", "concat('2001:db8::', hex(n % 40 * 99))");
    } else {
      keys.put("char(9) collate utf8mb4_0900_bin", TEXT);
    }
    return keys;
  }

  static void create(MysqlDatabase database, String type, String value, int rows, int padding) {
    database.execute(
        "set sql_mode = 'ALLOW_INVALID_DATES'",
        "drop table if exists t",
        "create table t (k %s not null, n int, pad mediumtext, primary key (k, n)) stats_auto_recalc = 0"
            .formatted(type),
        "insert into t select %s, n, repeat('x', %s) from %s"
            .formatted(value, padding, numbers(rows)));
  }

  /** A derived table with the numbers n from 1, up to 100,000. */
  static String numbers(int count) {
    return """
        (with recursive c (i) as (select 0 union all select i + 1 from c where i < 999)
          select 1 + a.i + 1000 * b.i n from c a, c b where b.i <= %1$s div 1000 and a.i + 1000 * b.i < %1$s) numbers"""
        .formatted(count);
  }

  /** How many index entries and rows the server's sessions have read. */
  static long rowsRead(MysqlDatabase database) {
    return database.query("show global status like 'Handler_read%'").stream()
        .filter(row -> row.get(0).matches("Handler_read_(next|prev|key|rnd_next)"))
        .mapToLong(row -> Long.parseLong(row.get(1)))
        .sum();
  }
}
