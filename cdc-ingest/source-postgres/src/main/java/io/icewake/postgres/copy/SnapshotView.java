package io.icewake.postgres.copy;

import static java.util.Objects.requireNonNull;

import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.TableCatalog;
import io.icewake.postgres.connect.Connections;
import io.icewake.postgres.connect.LogPosition;
import io.icewake.postgres.connect.SlotWait;
import io.icewake.source.Position;
import io.icewake.source.TableName;
import io.icewake.source.View;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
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
 * The database as a new replication slot finds it, which is the only snapshot whose place in the
 * log is known. The slot is dropped at once; a transaction keeps its snapshot for the scans.
 */
public final class SnapshotView implements View {
  private static final Logger LOG = LoggerFactory.getLogger(SnapshotView.class);
  private static final long WATCH_MILLIS = 250;
  private static final String BLOCKERS =
      """
      SELECT DISTINCT unnest(pg_blocking_pids(pid)) FROM pg_locks
      WHERE NOT granted AND locktype = 'relation' AND mode = 'AccessExclusiveLock'
      """;

  private record Opened(Position position, String snapshot) {}

  private final Connections connections;
  private final Sessions sessions;
  private final TableCatalog catalog;
  private final int threads;
  private final Set<TableScan> scans = ConcurrentHashMap.newKeySet();
  private final CountDownLatch closed = new CountDownLatch(1);
  private volatile @Nullable Opened opened;
  private volatile @Nullable SQLException lost;

  /** Does not connect, so that another thread can be given the view and cancel {@link #open}. */
  public SnapshotView(Connections connections, TableCatalog catalog, int copyThreads) {
    this.connections = connections;
    this.sessions = new Sessions(connections);
    this.catalog = catalog;
    this.threads = copyThreads;
  }

  /** Takes the snapshot, once the transactions that are writing now have ended. */
  public void open(LongFunction<Position> positionOfLsn) {
    try {
      Session holder = sessions.take();
      long lsn = importSlotSnapshot(holder);
      String snapshot =
          Queries.one(holder.connection(), "SELECT pg_export_snapshot()", row -> row.getString(1));
      opened = new Opened(positionOfLsn.apply(lsn), snapshot);
      Thread watcher = new Thread(() -> watch(holder), "icewake-copy-locks");
      watcher.setDaemon(true);
      watcher.start();
    } catch (SQLException e) {
      throw sessions.failure("open a view for copying", e);
    } finally {
      if (opened == null) {
        close();
      }
    }
  }

  @Override
  public Position position() {
    return opened().position();
  }

  @Override
  public Scan scan(TableName table) {
    SQLException failure = lost;
    if (failure != null) {
      throw sessions.failure("keep a view for copying", failure);
    }
    TableScan scan = new TableScan(table, sessions, opened().snapshot(), scans::remove);
    scans.add(scan);
    try {
      scan.prepare(catalog, threads);
      return scan;
    } catch (RuntimeException e) {
      scan.close();
      throw e;
    }
  }

  @Override
  public void close() {
    closed.countDown();
    sessions.close();
    scans.forEach(TableScan::close);
  }

  /** Returns the slot's consistent point. */
  private long importSlotSnapshot(Session holder) throws SQLException {
    String slot = "icewake_view_" + UUID.randomUUID().toString().replace("-", "");
    Session replication = sessions.takeReplication();
    try (Statement statement = replication.connection().createStatement()) {
      long lsn;
      String create =
          "CREATE_REPLICATION_SLOT " + slot + " TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT";
      try (ResultSet created =
          SlotWait.during(
              connections, replication.connection(), unused -> statement.executeQuery(create))) {
        created.next();
        lsn = LogPosition.parseLsn(created.getString("consistent_point"));
        holder.enter(created.getString("snapshot_name"));
      }
      statement.execute("DROP_REPLICATION_SLOT " + slot);
      replication.close();
      return lsn;
    } finally {
      sessions.discard(replication);
    }
  }

  /** DDL that waits for a copy's lock holds up every later query of that table. */
  private void watch(Session holder) {
    try {
      while (!closed.await(WATCH_MILLIS, TimeUnit.MILLISECONDS)) {
        if (!scans.isEmpty()) {
          Set<Integer> blockers =
              Set.copyOf(Queries.list(holder.connection(), BLOCKERS, row -> row.getInt(1)));
          scans.forEach(scan -> scan.giveWay(blockers));
        }
      }
    } catch (SQLException e) {
      LOG.debug("The transaction that kept a view has ended", e);
      lost = e;
      close();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      close();
    }
  }

  private Opened opened() {
    return requireNonNull(opened, "The view is not open");
  }
}
