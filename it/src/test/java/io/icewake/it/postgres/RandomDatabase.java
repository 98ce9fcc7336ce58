package io.icewake.it.postgres;

import static java.util.stream.Collectors.joining;

import io.icewake.testing.Database;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Random transactions on a changing set of tables. Each is written to a script before it runs. */
final class RandomDatabase implements AutoCloseable {
  /** Has a column of each type, and keeps its schema, so that it is copied only once. */
  static final String EVERY_TYPE = "every_type";

  private final Random random;
  private final Connection connection;
  private final PrintWriter script;
  private final List<RandomTable> tables = new ArrayList<>();
  private int names;
  private int ids;

  RandomDatabase(Database database, Random random, int size, Path scriptFile)
      throws SQLException, IOException {
    this.random = random;
    connection = database.connect();
    script = new PrintWriter(Files.newBufferedWriter(scriptFile), true);
    // On a busy machine, a copy may take more than the usual second to give way.
    run("set deadlock_timeout = '60s'");
    run(SampleType.SET_UP + "select setseed(" + random.nextDouble() + ")");
    run(
        "create table %s (id int primary key, %s)"
            .formatted(
                EVERY_TYPE,
                IntStream.range(0, SampleType.ALL.size())
                    .mapToObj(i -> "c" + i + " " + SampleType.ALL.get(i).sql())
                    .collect(joining(", "))));
    run(insertEveryType(10));
    while (tables.size() < size) {
      run(create());
    }
  }

  /** Every table that must have a mirror now, detached partitions too. */
  String[] tables() {
    return value(
            """
            select string_agg('public.' || relname, ' ' order by oid) from pg_class
            where relnamespace = 'public'::regnamespace and relkind in ('r', 'p') and not relispartition""")
        .split(" ");
  }

  /** Ends the sessions that lock a table. A paused daemon cannot give way by itself. */
  void releaseLocks() {
    value(
        """
        select count(pg_terminate_backend(pid)) from pg_locks l join pg_class c on c.oid = l.relation
        where c.relnamespace = 'public'::regnamespace and pid <> pg_backend_pid()
          and l.database = (select oid from pg_database where datname = current_database())""");
  }

  void note(String text) {
    script.println("-- " + text);
  }

  /** Runs transactions of a few steps each, of which this share changes a schema. */
  void change(int transactions, double schemaShare) {
    for (int i = 0; i < transactions; i++) {
      RandomTable table = anyTable();
      List<String> steps = new ArrayList<>();
      for (int step = random.nextInt(4); step >= 0; step--) {
        if (random.nextDouble() >= schemaShare) {
          steps.add(table.changeRows());
        } else {
          steps.add(random.nextInt(10) == 0 ? changeTables(table) : table.changeSchema());
        }
        table = random.nextInt(3) == 0 || !tables.contains(table) ? anyTable() : table;
      }
      run(String.join(";\n", steps));
    }
    // The updates leave the large values untouched.
    run(
        """
        %2$s; update %1$s set c0 = not c0 where random() < 0.2;
        update %1$s set id = -id where random() < 0.1; delete from %1$s where random() < 0.1"""
            .formatted(EVERY_TYPE, insertEveryType(2)));
  }

  /** The columns of a table that are, or hold, a {@code numeric} with no precision. */
  List<String> numerics(String table) {
    return List.of(
        value(
                """
        select coalesce(string_agg(attname, ','), '') from pg_attribute
        where attrelid = '%s'::regclass and atttypmod < 0
          and atttypid in ('numeric'::regtype, 'numeric[]'::regtype)"""
                    .formatted(table))
            .split(","));
  }

  private String insertEveryType(int rows) {
    ids += rows;
    return "insert into %s select g, %s from generate_series(%d, %d) g"
        .formatted(
            EVERY_TYPE,
            SampleType.ALL.stream().map(SampleType::any).collect(joining(", ")),
            ids - rows + 1,
            ids);
  }

  private String changeTables(RandomTable table) {
    return switch (random.nextInt(5)) {
      case 0 -> table.drop() + "; " + table.create();
      case 1 -> table.rename(freshName());
      case 2 -> {
        tables.remove(table);
        yield table.drop() + "; " + create();
      }
      default -> {
        RandomTable other = anyTable();
        String one = table.name();
        String two = other.name();
        yield table.rename("aside")
            + "; "
            + (other == table ? "" : other.rename(one) + "; ")
            + table.rename(two);
      }
    };
  }

  private String create() {
    RandomTable table = new RandomTable(random, this::freshName, this::literal);
    tables.add(table);
    return table.create();
  }

  /** A constant default must fit into a row of the server's catalog, so a longer one is null. */
  private String literal(String expression) {
    return value(
        "select quote_nullable(case when length(v) < 6000 then v end) from (select (%s)::text v offset 0) once"
            .formatted(expression));
  }

  private RandomTable anyTable() {
    return tables.get(random.nextInt(tables.size()));
  }

  private String freshName() {
    return "t" + ++names;
  }

  private void run(String transaction) {
    String sql = "begin; " + transaction + "; commit;";
    script.println(sql);
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    } catch (SQLException e) {
      throw new IllegalStateException(sql, e);
    }
  }

  private String value(String sql) {
    script.println(sql + ";");
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(sql)) {
      result.next();
      return result.getString(1);
    } catch (SQLException e) {
      throw new IllegalStateException(sql, e);
    }
  }

  @Override
  public void close() throws SQLException {
    script.close();
    connection.close();
  }
}
