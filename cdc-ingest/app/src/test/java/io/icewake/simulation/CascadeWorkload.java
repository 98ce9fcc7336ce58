package io.icewake.simulation;

import io.icewake.testing.MysqlDatabase;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/** Random statements on tables that every kind of foreign key joins. */
final class CascadeWorkload implements AutoCloseable {
  private static final String BOTH = "on delete cascade on update cascade";

  /** A duplicate key, a missing or a restricting parent, or a cascade that is too deep. */
  private static final Set<Integer> REFUSALS = Set.of(1062, 1451, 1452, 1761, 1762, 3008, 1296);

  private static final List<String> CODES =
      List.of("ab", "AB", "ab ", "áb", "cd", "Cd", "ß", "ss", "s", "ef", "g", "h", "жи", "ЖИ");
  static final List<String> TABLES =
      List.of("region", "shop", "item", "part", "note", "remark", "tally", "node", "hen", "egg");

  private final Random random;
  private final Connection connection;

  /** Creates the tables. */
  CascadeWorkload(MysqlDatabase source, long seed) throws SQLException {
    random = new Random(seed);
    String code = "varchar(8) character set utf8mb4 collate utf8mb4_unicode_ci";
    String tag = "varchar(8) character set utf8mb4 collate utf8mb4_bin";
    source.execute(
        "create table region (code %s primary key, v int)".formatted(code),
        ("create table shop (v int, id int primary key, code %s, tag %s unique,"
                + " foreign key (code) references region (code) %s)")
            .formatted(code, tag, BOTH),
        "create table item (shop int, n int, v int, primary key (shop, n),"
            + (" foreign key (shop) references shop (id) %s)".formatted(BOTH)),
        "create table part (id int primary key, shop int, n int, v int,"
            + (" foreign key (shop, n) references item (shop, n) %s)".formatted(BOTH)),
        "create table note (id int primary key, shop int, n int, v int,"
            + " foreign key (shop, n) references item (shop, n) on delete set null on update cascade)",
        "create table remark (id int primary key, part int, note int, v int,"
            + " foreign key (part) references part (id) on delete cascade on update set null,"
            + (" foreign key (note) references note (id) %s)".formatted(BOTH)),
        "create table tally (tag %s, v int, foreign key (tag) references shop (tag) %s)"
            .formatted(tag, BOTH),
        "create table node (id int primary key, up int, peer int, shop int, v int,"
            + " foreign key (up) references node (id) on delete cascade,"
            + " foreign key (peer) references node (id) on delete set null,"
            + (" foreign key (shop) references shop (id) %s)".formatted(BOTH)),
        "create table hen (id int primary key, egg int, v int)",
        "create table egg (id int primary key, hen int, v int,"
            + " foreign key (hen) references hen (id) on delete cascade)",
        "alter table hen add foreign key (egg) references egg (id) on delete cascade");
    connection = source.connect();
    connection.setAutoCommit(false);
  }

  /** Commits a transaction of some statements, with so many inserts in a hundred. */
  void change(int statements, int inserts) throws SQLException {
    for (int i = 0; i < statements; i++) {
      boolean unchecked = random.nextInt(50) == 0;
      String sql = random.nextInt(100) < inserts ? insert() : changeOfParent();
      try {
        MysqlDatabase.execute(
            connection, "set foreign_key_checks = %d; %s".formatted(unchecked ? 0 : 1, sql));
      } catch (SQLException e) {
        if (!REFUSALS.contains(e.getErrorCode())) {
          throw e;
        }
      }
    }
    connection.commit();
  }

  /** A line for each row of each table. */
  Map<String, List<String>> rows() throws SQLException {
    Map<String, List<String>> tables = new HashMap<>();
    try (Statement statement = connection.createStatement()) {
      for (String table : TABLES) {
        List<String> lines = new ArrayList<>();
        ResultSet result = statement.executeQuery("select * from " + table);
        while (result.next()) {
          String[] values = new String[result.getMetaData().getColumnCount()];
          for (int i = 0; i < values.length; i++) {
            values[i] = result.getString(i + 1);
          }
          lines.add(Arrays.toString(values));
        }
        tables.put(table, lines);
      }
    }
    connection.commit();
    return tables;
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }

  private String insert() {
    int v = random.nextInt(3);
    return switch (random.nextInt(12)) {
      case 0 -> "insert into region values (%s, %d)".formatted(code(), v);
      case 1, 2 ->
          "insert into shop values (%d, %d, %s, %s)"
              .formatted(v, id(8), orNull(code()), orNull(code()));
      case 3, 4 -> "insert into item values (%d, %d, %d)".formatted(id(8), id(2), v);
      case 5 ->
          "insert into part values (%d, %d, %s, %d)".formatted(id(20), id(8), orNull(id(2)), v);
      case 6 ->
          "insert into note values (%d, %d, %s, %d)".formatted(id(20), id(8), orNull(id(2)), v);
      case 7 ->
          "insert into remark values (%d, %s, %s, %d)"
              .formatted(id(60), orNull(id(20)), orNull(id(20)), v);
      case 8 -> "insert into tally values (%s, %d)".formatted(code(), v);
      case 9 ->
          "insert into node values (%d, %s, %s, %s, %d)"
              .formatted(id(12), orNull(id(12)), orNull(id(12)), orNull(id(8)), v);
      case 10 -> "insert into hen values (%d, %s, %d)".formatted(id(6), orNull(id(6)), v);
      default -> "insert into egg values (%d, %s, %d)".formatted(id(6), orNull(id(6)), v);
    };
  }

  private String changeOfParent() {
    return switch (random.nextInt(20)) {
      case 0 -> "delete from region where code = " + code();
      case 1, 2 -> "update region set code = %s where code = %s".formatted(code(), code());
      case 3 -> "delete from shop where id = " + id(8);
      case 4 -> "update shop set id = %d where id = %d".formatted(id(8), id(8));
      case 5 -> "update shop set id = id - 1 where id > %d order by id".formatted(id(8));
      case 6 -> "update shop set tag = %s where id = %d".formatted(orNull(code()), id(8));
      case 7 -> "replace into shop values (0, %d, null, %s)".formatted(id(8), code());
      case 8 ->
          "insert into shop (id) values (%d) on duplicate key update id = %d"
              .formatted(id(8), id(8));
      case 9 -> "delete from item where shop = %d and n = %d".formatted(id(8), id(2));
      case 10 -> "update item set n = 1 - n where shop = " + id(8);
      case 11 -> "update part set id = %d where id = %d".formatted(id(20), id(20));
      case 12 -> "update note set id = %d where id = %d".formatted(id(20), id(20));
      case 13 -> "delete from node where id = " + id(12);
      case 14 -> "update node set up = %s where id = %d".formatted(orNull(id(12)), id(12));
      case 15 ->
          "delete from %s where id = %d".formatted(pick(List.of("hen", "egg", "note")), id(6));
      case 16 -> "update hen set egg = %d where id = %d".formatted(id(6), id(6));
      case 17 -> "delete from tally where v = %d limit 1".formatted(id(3));
      default -> "update %s set v = %d where v = %d".formatted(pick(TABLES), id(3), id(3));
    };
  }

  private int id(int bound) {
    return random.nextInt(bound);
  }

  private String code() {
    return "'" + pick(CODES) + "'";
  }

  private String orNull(Object value) {
    return random.nextInt(4) == 0 ? "null" : value.toString();
  }

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
