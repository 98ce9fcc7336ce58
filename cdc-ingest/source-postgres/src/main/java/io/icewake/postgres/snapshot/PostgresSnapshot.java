package io.icewake.postgres.snapshot;

import static java.util.Objects.requireNonNull;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.DescribedTable;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.connection.SlotWaitReporter;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.source.LogPosition;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The database as a new replication slot finds it, which on a primary is the only snapshot whose
 * LSN is known. The slot is dropped at once; a transaction keeps its snapshot for the scans. See
 * also {@link StandbySnapshot}.
 */
public final class PostgresSnapshot implements SourceSnapshot {
  private static final Logger LOG = LoggerFactory.getLogger(PostgresSnapshot.class);
  private static final long WATCH_MILLIS = 100;
  private static final String RECOVERY_CONFLICT = "40001";

  // pg_blocking_pids knows nothing of the process that replays DDL on a standby.
  private static final String BLOCKERS =
      """
      WITH l AS MATERIALIZED (SELECT * FROM pg_locks WHERE locktype = 'relation')
      SELECT DISTINCT holder.pid FROM l waiter JOIN l holder USING (database, relation)
      WHERE NOT waiter.granted AND waiter.mode = 'AccessExclusiveLock' AND holder.granted
      """;

  /**
   * What the scans share.
   *
   * @param name under which the snapshot is exported
   * @param tables as the snapshot has them
   */
  private record Opened(LogPosition position, String name, Map<TableName, DescribedTable> tables) {}

  private final CopyContext context;
  private final PostgresConnections connections;
  private final CopySessionPool sessions;
  private final Set<PostgresTableScan> scans = ConcurrentHashMap.newKeySet();
  private final CountDownLatch closed = new CountDownLatch(1);
  private volatile @Nullable Opened opened;
  private volatile @Nullable SQLException lost;

  /** Does not connect, so that another thread can be given it and cancel {@link #open}. */
  public PostgresSnapshot(CopyContext context) {
    this.context = context;
    this.connections = context.connections();
    this.sessions = new CopySessionPool(connections);
  }

  /**
   * Takes the snapshot, once the transactions that are writing now have ended. Closes on failure.
   */
  public void open(LongFunction<LogPosition> positionOfLsn) {
    // What an earlier scan left unpaid is best waited for while nothing is held.
    context.pacer().pay(0, () -> closed.getCount() == 0);
    try {
      CopySession holder = sessions.take();
      Optional<Long> replayed = StandbySnapshot.begin(holder.connection());
      long lsn = replayed.isPresent() ? replayed.get() : importSlotSnapshot(holder);
      String snapshot = Queries.text(holder.connection(), "SELECT pg_export_snapshot()");
      opened = new Opened(positionOfLsn.apply(lsn), snapshot, describeTables(holder.connection()));
      Thread watcher = new Thread(() -> watch(holder), "icewake-copy-locks");
      watcher.setDaemon(true);
      watcher.start();
    } catch (SQLException e) {
      throw connections.failure("open a snapshot for copying", e);
    } finally {
      if (opened == null) {
        close();
      }
    }
  }

  @Override
  public LogPosition position() {
    return opened().position();
  }

  @Override
  public Scan scan(TableName table) {
    return scan(table, context.settings().source().copyThreads(), Long.MAX_VALUE).orElseThrow();
  }

  @Override
  public Optional<Scan> scanIfSmall(TableName table, long maxBytes) {
    return scan(table, 1, maxBytes);
  }

  private Optional<Scan> scan(TableName table, int readers, long maxBytes) {
    SQLException failure = lost;
    if (failure != null) {
      throw RECOVERY_CONFLICT.equals(failure.getSQLState())
          ? context.failures(table).translate(failure)
          : connections.failure("keep a snapshot for copying", failure);
    }
    DescribedTable then = opened().tables().get(table);
    if (then == null) {
      throw context.failures(table).retryable("it did not exist when the copy began");
    }
    PostgresTableScan scan =
        new PostgresTableScan(table, context, sessions, opened().name(), scans::remove);
    scans.add(scan);
    try {
      scan.prepare(then, readers);
      if (scan.bytes() <= maxBytes) {
        return Optional.of(scan);
      }
    } catch (RuntimeException e) {
      scan.close();
      throw e;
    }
    scan.close();
    return Optional.empty();
  }

  @Override
  public void close() {
    closed.countDown();
    sessions.close();
    scans.forEach(PostgresTableScan::close);
  }

  /** Returns the slot's consistent point. */
  private long importSlotSnapshot(CopySession holder) throws SQLException {
    String slot = "icewake_view_" + UUID.randomUUID().toString().replace("-", "");
    CopySession replication = sessions.takeReplication();
    try (Statement statement = replication.connection().createStatement()) {
      long lsn;
      String create =
          "CREATE_REPLICATION_SLOT " + slot + " TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT";
      try (ResultSet created =
          SlotWaitReporter.during(
              connections, replication.connection(), unused -> statement.executeQuery(create))) {
        created.next();
        lsn = WalPosition.parseLsn(created.getString("consistent_point"));
        holder.importSnapshot(created.getString("snapshot_name"), "");
      }
      statement.execute("DROP_REPLICATION_SLOT " + slot);
      replication.close();
      return lsn;
    } finally {
      sessions.discard(replication);
    }
  }

  /**
   * Keeps no lock on the catalog. This transaction gives way to nobody, and a VACUUM FULL that
   * waited for it would hold up the whole database.
   */
  private Map<TableName, DescribedTable> describeTables(Connection holder) throws SQLException {
    Savepoint unlocked = holder.setSavepoint();
    Map<TableName, DescribedTable> tables = context.catalog().describeIncluded(holder).described();
    holder.rollback(unlocked);
    return tables;
  }

  /** DDL that waits for a copy's lock holds up every later query of that table. */
  private void watch(CopySession holder) {
    try {
      while (!closed.await(WATCH_MILLIS, TimeUnit.MILLISECONDS)) {
        if (!scans.isEmpty()) {
          Set<Integer> blockers =
              Set.copyOf(Queries.list(holder.connection(), BLOCKERS, row -> row.getInt(1)));
          scans.forEach(scan -> scan.yieldLock(blockers));
        }
      }
    } catch (SQLException e) {
      LOG.debug("The transaction that kept a snapshot has ended", e);
      lost = e;
      close();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      close();
    }
  }

  private Opened opened() {
    return requireNonNull(opened, "The snapshot is not open");
  }
}
