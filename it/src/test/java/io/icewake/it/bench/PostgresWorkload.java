package io.icewake.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.bench.TableDigest.Dialect;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A source database with tables of one shape, and the application that changes them. */
final class PostgresWorkload implements AutoCloseable {
  private static final Set<ColumnKind> UPDATED =
      Set.of(ColumnKind.STAGE, ColumnKind.MONEY, ColumnKind.MOMENT, ColumnKind.FLAG);

  private final Database database;
  private final Shape shape;
  private final int rows;
  private final Connection connection;
  private final List<Traffic> traffic;
  private final List<PreparedStatement> statements = new ArrayList<>();
  private final Map<String, Long> lastChanges = new HashMap<>();
  private final Map<Integer, TableDigest> digests = new HashMap<>();
  private int transactions;
  private long keySum;

  /** Creates and fills the tables, each with this many rows. */
  PostgresWorkload(PostgresServer server, Shape shape, int rows) throws SQLException {
    this.database = server.newDatabase();
    this.shape = shape;
    this.rows = rows;
    this.traffic = Stream.generate(() -> new Traffic(rows)).limit(shape.tables()).toList();
    this.connection = database.connect();
    try (Statement statement = connection.createStatement()) {
      statement.execute(
          "select setseed(0.5); set enable_seqscan = off; set plan_cache_mode = force_generic_plan");
      for (int number = 0; number < shape.tables(); number++) {
        String table = Shape.table(number);
        statement.execute(
            """
            create table %1$s (%2$s);
            insert into %1$s select %3$s from (select generate_series(0, %4$d::bigint) as n) as numbers;
            alter table %1$s add primary key (c0)"""
                .formatted(
                    table,
                    shape.each((column, kind) -> column + " " + kind.postgresType),
                    values(),
                    rows - 1));
        statements.add(connection.prepareStatement(transactionSql(table)));
        lastChanges.put(table, 0L);
      }
      statement.execute("vacuum (freeze, analyze)");
      statement.execute("checkpoint");
    }
  }

  /** Commits the next transaction, and returns a place in the log just before its commit. */
  long transact() throws SQLException {
    int table = transactions++ % shape.tables();
    Traffic.Transaction next = traffic.get(table).next();
    PreparedStatement statement = statements.get(table);
    statement.setObject(1, next.inserts());
    statement.setObject(2, next.updates());
    statement.setObject(3, next.deletes());
    try (ResultSet result = statement.executeQuery()) {
      result.next();
      assertThat(result.getInt(1)).as("changed rows").isEqualTo(Traffic.TRANSACTION);
      long lsn = WalPosition.parseLsn(result.getString(2));
      lastChanges.put(Shape.table(table), lsn);
      digests.remove(table);
      keySum += next.keySum();
      return lsn;
    }
  }

  void change(int changes) throws SQLException {
    for (int done = 0; done < changes; done += Traffic.TRANSACTION) {
      transact();
    }
    database.execute("checkpoint");
  }

  TableDigest digest(int table) {
    return digests.computeIfAbsent(
        table,
        key ->
            TableDigest.parse(
                database.query(TableDigest.sql(shape, Shape.table(table), Dialect.POSTGRESQL))));
  }

  /** For each table, the place in the log that its mirror must have passed. */
  Map<String, Long> lastChanges() {
    return lastChanges;
  }

  Database database() {
    return database;
  }

  Shape shape() {
    return shape;
  }

  /** Before any change. */
  long rows() {
    return (long) rows * shape.tables();
  }

  long changes() {
    return (long) transactions * Traffic.TRANSACTION;
  }

  /** Of all changes. */
  long keySum() {
    return keySum;
  }

  /** Makes one slot a copy of another. */
  void copySlot(String from, String to) throws InterruptedException {
    dropSlots("slot_name = '" + to + "'");
    database.execute("select pg_copy_logical_replication_slot('%s', '%s')".formatted(from, to));
  }

  void dropSlots() throws InterruptedException {
    dropSlots("true");
  }

  @Override
  public void close() throws SQLException {
    connection.close();
    database
        .server()
        .database("postgres")
        .execute(
            "select pg_terminate_backend(pid, 30000) from pg_stat_activity where datname = '"
                + database.name()
                + "'",
            "drop database " + database.name() + " with (force)");
  }

  private void dropSlots(String condition) throws InterruptedException {
    String slots = " from pg_replication_slots where database = current_database() and ";
    while (!database
        .query("select pg_terminate_backend(active_pid)" + slots + "active")
        .isEmpty()) {
      Thread.sleep(50);
    }
    database.execute("select pg_drop_replication_slot(slot_name)" + slots + condition);
  }

  private String values() {
    return shape.each((column, kind) -> kind.sql);
  }

  private String transactionSql(String table) {
    String assignments =
        IntStream.range(0, shape.kinds().size())
            .filter(at -> UPDATED.contains(shape.kinds().get(at)))
            .mapToObj(at -> "c" + at + " = " + shape.kinds().get(at).sql)
            .collect(Collectors.joining(", "));
    return """
        with i as (insert into %1$s select %2$s from unnest(?::bigint[]) as n returning 1),
          u as (update %1$s set %3$s from unnest(?::bigint[]) as n where c0 = %4$s returning 1),
          d as (delete from %1$s using unnest(?::bigint[]) as n where c0 = %4$s returning 1)
        select count(*), pg_current_wal_insert_lsn()
        from (table i union all table u union all table d) as changed"""
        .formatted(table, values(), assignments, shape.kinds().get(0).sql);
  }
}
