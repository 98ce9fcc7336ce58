package io.icewake.it.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Rows;
import io.icewake.testing.MysqlDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/**
 * A seeded load on several connections whose every true state can be recognised. Each teller has a
 * row that counts its transactions, and its other rows follow from that count. The table {@code
 * slips} has no key, so a transaction that is applied twice or never shows there too.
 */
final class BankWorkload implements AutoCloseable {
  private static final int TELLERS = 3;
  private static final int ACCOUNTS = 300;

  private final long seed;
  private final List<CompletableFuture<Void>> loads = new ArrayList<>();
  private volatile boolean stopping;

  BankWorkload(MysqlDatabase source, long seed) {
    this.seed = seed;
    source.execute(
        "create table accounts (teller int, id int, balance int, primary key (teller, id))",
        "create table slips (teller int)");
    for (int teller = 0; teller < TELLERS; teller++) {
      int own = teller;
      source.execute("insert into accounts values (%d, 0, 0)".formatted(own));
      loads.add(
          CompletableFuture.runAsync(
              () -> run(source, own), task -> new Thread(task, "teller").start()));
    }
  }

  /** Fails unless these are the accounts after whole transactions, and gives how many those are. */
  int transactionsOf(Rows accounts) {
    int sum = 0;
    for (int teller = 0; teller < TELLERS; teller++) {
      Rows own = accounts.where("teller", "" + teller);
      int count = Integer.parseInt(own.where("id", "0").column("balance").get(0));
      Map<Integer, Integer> expected = new HashMap<>(Map.of(0, 0));
      Random random = new Random(seed + teller);
      for (int number = 1; number <= count; number++) {
        draw(random, number).forEach((id, balance) -> expected.compute(id, (key, old) -> balance));
      }
      assertThat(own.select("id", "balance").values())
          .containsExactlyInAnyOrderElementsOf(
              expected.entrySet().stream()
                  .map(row -> List.of("" + row.getKey(), "" + row.getValue()))
                  .toList());
      sum += count;
    }
    return sum;
  }

  /** Ends the load, and fails if one of its statements did. */
  @Override
  public void close() {
    stopping = true;
    loads.forEach(CompletableFuture::join);
  }

  /** The first teller uses XA, and keeps a transaction prepared most of the time. */
  private void run(MysqlDatabase source, int teller) {
    Random random = new Random(seed + teller);
    String xid = "'" + source.name() + "'";
    try (Connection connection = source.connect()) {
      MysqlDatabase.execute(connection, "set session transaction isolation level read committed");
      for (int number = 1; !stopping; number++) {
        StringBuilder sql = new StringBuilder();
        draw(random, number).forEach((id, balance) -> sql.append(change(teller, id, balance)));
        sql.append("insert into slips values (" + teller + ");");
        String work =
            teller == 0 ? "xa start %1$s; %2$s xa end %1$s; xa prepare %1$s" : "begin; %2$s commit";
        MysqlDatabase.execute(connection, work.formatted(xid, sql));
        LockSupport.parkNanos(Duration.ofMillis(30).toNanos());
        if (teller == 0) {
          MysqlDatabase.execute(connection, "xa commit " + xid);
          LockSupport.parkNanos(Duration.ofMillis(5).toNanos());
        }
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** A balance of null stands for a deleted account. */
  private static Map<Integer, Integer> draw(Random random, int number) {
    Map<Integer, Integer> changes = new TreeMap<>(Map.of(0, number));
    for (int left = random.nextInt(40) == 0 ? 100 : 3; left > 0; left--) {
      changes.put(1 + random.nextInt(ACCOUNTS), random.nextInt(5) == 0 ? null : random.nextInt());
    }
    return changes;
  }

  private static String change(int teller, int id, Integer balance) {
    return balance == null
        ? "delete from accounts where teller = %d and id = %d;".formatted(teller, id)
        : "insert into accounts values (%d, %d, %d) on duplicate key update balance = %3$d;"
            .formatted(teller, id, balance);
  }
}
