package io.icewake.it.stress;

import io.icewake.testing.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;

/**
 * Seeded transactions, each on a few of many tables, until it is closed. The table {@code journal}
 * gets one row for each.
 */
final class StressWorkload implements AutoCloseable {
  private final Database source;
  private final List<TableModel> tables = new CopyOnWriteArrayList<>();
  private final CompletableFuture<Void> load;
  private volatile int transactions;
  private volatile boolean stopping;

  StressWorkload(Database source, int tableCount, Random random) {
    this.source = source;
    source.execute("create table journal (number int primary key)");
    while (tables.size() < tableCount) {
      addTable();
    }
    load = CompletableFuture.runAsync(() -> run(random), task -> new Thread(task, "load").start());
  }

  /** Every other table has a text key, which costs the index far more than a serial one. */
  void addTable() {
    TableModel table = new TableModel("t" + tables.size(), tables.size() % 2 == 0 ? "int" : "text");
    source.execute(table.create());
    tables.add(table);
  }

  List<TableModel> tables() {
    return tables;
  }

  int transactions() {
    return transactions;
  }

  private void run(Random random) {
    try (Connection connection = source.connect();
        Statement statement = connection.createStatement()) {
      while (!stopping) {
        int number = transactions + 1;
        List<TableModel> untouched = new ArrayList<>(tables);
        StringBuilder sql = new StringBuilder("insert into journal values (" + number + ");");
        for (int left = 1 + random.nextInt(4); left > 0; left--) {
          sql.append(untouched.remove(random.nextInt(untouched.size())).change(number, random));
        }
        statement.execute("begin;" + sql + "commit");
        transactions = number;
        LockSupport.parkNanos(random.nextInt(40_000_000));
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Ends the load, and fails if one of its statements did. */
  @Override
  public void close() {
    stopping = true;
    load.join();
  }
}
