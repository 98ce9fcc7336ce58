package io.icewake.it;

import io.icewake.testing.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/**
 * A seeded load that remembers its transactions, so that the exact state after each one is known.
 * Row 0 of {@code accounts} holds the number of the last transaction, and {@code journal} gets one
 * row for each.
 */
final class LedgerWorkload implements AutoCloseable {
  private static final int ACCOUNTS = 2000;

  /** A balance of null stands for a deleted account. */
  private record Change(int id, Integer balance) {}

  private final List<List<Change>> transactions = new ArrayList<>();
  private final CompletableFuture<Void> load;
  private volatile boolean stopping;

  LedgerWorkload(Database source, long seed) {
    source.execute(
        "create table accounts (id int primary key, balance int)",
        "create table journal (number int primary key)",
        "insert into accounts select g, 0 from generate_series(0, " + ACCOUNTS + ") g");
    load =
        CompletableFuture.runAsync(
            () -> run(source, new Random(seed)), task -> new Thread(task, "ledger").start());
  }

  private void run(Database source, Random random) {
    try (Connection connection = source.connect();
        Statement statement = connection.createStatement()) {
      while (!stopping) {
        int number = transactions.size() + 1;
        List<Change> changes = draw(random, number);
        StringBuilder sql = new StringBuilder("insert into journal values (" + number + ");");
        changes.forEach(change -> sql.append(sql(change)));
        statement.execute("begin;" + sql + "commit");
        transactions.add(changes);
        LockSupport.parkNanos(20_000_000);
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Mostly a few changes, often to hot keys; now and then enough for a cut to fall among them. */
  private static List<Change> draw(Random random, int number) {
    List<Change> changes = new ArrayList<>();
    for (int left = random.nextInt(50) == 0 ? 200 : 3; left > 0; left--) {
      int id = 1 + random.nextInt(random.nextBoolean() ? 20 : ACCOUNTS);
      changes.add(new Change(id, random.nextInt(5) == 0 ? null : random.nextInt()));
    }
    changes.add(random.nextInt(changes.size() + 1), new Change(0, number));
    return changes;
  }

  private static String sql(Change change) {
    return change.balance() == null
        ? "delete from accounts where id = " + change.id() + ";"
        : "insert into accounts values (%s, %s) on conflict (id) do update set balance = excluded.balance;"
            .formatted(change.id(), change.balance());
  }

  /** The rows of {@code accounts} at the end of this transaction. Close the ledger first. */
  List<List<String>> accountsAfter(int number) {
    Integer[] balances = new Integer[ACCOUNTS + 1];
    Arrays.fill(balances, 0);
    for (List<Change> transaction : transactions.subList(0, number)) {
      transaction.forEach(change -> balances[change.id()] = change.balance());
    }
    List<List<String>> rows = new ArrayList<>();
    for (int id = 0; id <= ACCOUNTS; id++) {
      if (balances[id] != null) {
        rows.add(List.of(Integer.toString(id), balances[id].toString()));
      }
    }
    return rows;
  }

  /** Ends the load, and fails if one of its statements did. */
  @Override
  public void close() {
    stopping = true;
    load.join();
  }
}
