package io.icewake.mysql.snapshot;

import static io.icewake.failure.StandardErrorCode.INTERRUPTED;
import static io.icewake.failure.StandardErrorCode.TABLE_BUSY;
import static io.icewake.failure.StandardErrorCode.TABLE_UNREADABLE;
import static io.icewake.mysql.connection.MysqlErrorCode.MYSQL_TABLE_DAMAGED;
import static java.util.Objects.requireNonNull;

import io.icewake.config.Settings;
import io.icewake.config.SourceSettings;
import io.icewake.failure.Backoff;
import io.icewake.failure.OutageException;
import io.icewake.jdbc.Queries;
import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.catalog.MysqlCatalog;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.catalog.UserGrants;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.connection.MysqlErrors;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.slice.IndexOrder;
import io.icewake.mysql.slice.MysqlSliceReader;
import io.icewake.mysql.slice.SliceSession;
import io.icewake.mysql.snapshot.SnapshotCoordinator.ConsistentRead;
import io.icewake.source.CaptureOptions;
import io.icewake.source.CopyThrottle;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.SliceReader;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The database at one position, held by a transaction on each of several connections. A scan has
 * all of them, or one if its table is small.
 */
public final class MysqlSnapshot implements SourceSnapshot {
  private static final Logger LOG = LoggerFactory.getLogger(MysqlSnapshot.class);
  private static final Duration EARLY_LOCK_TIME = Duration.ofSeconds(10);
  private static final Backoff PAUSES = new Backoff(Duration.ofMillis(250), Duration.ofSeconds(15));

  private final Context context;
  private final MysqlConnections connections;
  private final List<Connection> opened = new CopyOnWriteArrayList<>();
  private final Map<TableName, Connection> locked = new ConcurrentHashMap<>();

  /** The snapshot's readers that no scan has. */
  private final BlockingQueue<Connection> free = new LinkedBlockingQueue<>();

  /** Locked from the start, and freed unless their scan begins soon. It may be in another copy. */
  private final Set<TableName> lockedEarly = ConcurrentHashMap.newKeySet();

  private final DdlWatcher ddl = new DdlWatcher();
  private final CountDownLatch closed = new CountDownLatch(1);
  private volatile @Nullable Held held;
  private volatile String ending = "the snapshot that it shared with another table has ended";

  /**
   * What all snapshots of a source share.
   *
   * @param lockFirst tables without transactions that changed before their turn came, and that the
   *     next snapshot therefore locks from its start
   * @param confidential tells the columns of each table that no bookmark may hold a value of
   */
  public record Context(
      BinlogClient log,
      MysqlCatalog catalog,
      SourceSettings settings,
      Set<TableName> lockFirst,
      Function<TableName, Predicate<String>> confidential,
      CopyThrottle throttle,
      SliceSession slices) {
    public Context(
        BinlogClient log, MysqlCatalog catalog, Settings settings, Set<TableName> lockFirst) {
      this(
          log,
          catalog,
          settings.source(),
          lockFirst,
          table -> CaptureOptions.of(settings, table).confidential(),
          new CopyThrottle(settings.source()),
          new SliceSession(log.connections()));
    }

    public Optional<SliceReader> sliceReader(SourceTable table) {
      return Optional.of(new MysqlSliceReader(log, slices, throttle, table));
    }
  }

  private record Held(
      ConsistentRead read, Map<TableName, Boolean> transactional, ChangesSinceSnapshot later) {}

  private MysqlSnapshot(Context context) {
    this.context = context;
    this.connections = context.log().connections();
  }

  /** Takes a snapshot, and waits for as long as the server's other clients keep it from one. */
  public static SourceSnapshot open(Context context) {
    MysqlSnapshot snapshot = new MysqlSnapshot(context);
    try {
      snapshot.begin();
      return snapshot;
    } catch (SQLException e) {
      throw snapshot.connections.failure("open a snapshot for copying", e);
    } finally {
      if (snapshot.held == null) {
        snapshot.close();
      }
    }
  }

  @Override
  public LogPosition position() {
    return requireNonNull(held).read().position();
  }

  @Override
  public Scan scan(TableName table) {
    return scan(table, requireNonNull(held).read().readers(), Long.MAX_VALUE).orElseThrow();
  }

  /** A table without transactions is locked while it is read, and is left to {@link #scan}. */
  @Override
  public Optional<Scan> scanIfSmall(TableName table, long maxBytes) {
    if (!requireNonNull(held).transactional().getOrDefault(table, false)) {
      return Optional.empty();
    }
    try {
      return scan(table, List.of(free.take()), maxBytes);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OutageException(INTERRUPTED, "The copy of " + table + " was interrupted.", "", e);
    }
  }

  private Optional<Scan> scan(TableName table, List<Connection> readers, long maxBytes) {
    free.removeAll(readers);
    boolean reusable = true;
    Optional<Scan> scan = Optional.empty();
    try {
      scan = prepare(table, readers, maxBytes);
      return scan;
    } catch (SQLException | RuntimeException e) {
      RuntimeException failure =
          e instanceof SQLException error ? failure(table, error) : (RuntimeException) e;
      reusable = failure instanceof ScanException;
      throw failure;
    } finally {
      if (scan.isEmpty()) {
        release(table, readers, reusable);
      }
    }
  }

  @Override
  public void close() {
    closed.countDown();
    connections.abort(opened);
  }

  private void begin() throws SQLException {
    Connection control = connect();
    // Should this machine die with a lock, the server frees it soon.
    Queries.execute(control, "SET lock_wait_timeout = 1, wait_timeout = 30");
    List<Connection> readers = new ArrayList<>();
    while (readers.size() < context.settings().copyThreads()) {
      Connection reader = connect();
      reader.setNetworkTimeout(Runnable::run, 0);
      Queries.execute(reader, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
      Queries.execute(reader, "/*!80000 SET information_schema_stats_expiry = 0 */");
      readers.add(reader);
    }
    UserGrants grants = UserGrants.read(control, context.settings().url().database());
    SnapshotCoordinator snapshots =
        new SnapshotCoordinator(context.log(), control, readers, grants);
    for (int waits = 0; ; waits++) {
      Map<TableName, Boolean> tables = context.catalog().transactional(control);
      lockEarly(tables);
      Predicate<TableName> isCovered = table -> tables.getOrDefault(table, false);
      List<TableName> covered = tables.keySet().stream().filter(isCovered).toList();
      Optional<ConsistentRead> taken = snapshots.take(covered);
      if (taken.isPresent()) {
        List<TableName> others = tables.keySet().stream().filter(isCovered.negate()).toList();
        ChangesSinceSnapshot later =
            new ChangesSinceSnapshot(context.log(), taken.get().position(), others);
        hold(new Held(taken.get(), tables, later), readers, control);
        return;
      }
      List.copyOf(locked.keySet()).forEach(this::unlock);
      if (waits >= 2) {
        LOG.info("A copy is waiting for a long statement or transaction at the source to end.");
      }
      LockSupport.parkNanos(PAUSES.delay(waits).toNanos());
    }
  }

  private void hold(Held snapshot, List<Connection> readers, Connection control)
      throws SQLException {
    for (Connection reader : readers) {
      Queries.execute(
          reader, snapshot.read().readers().contains(reader) ? "SAVEPOINT view" : "ROLLBACK");
    }
    Queries.execute(control, "SET wait_timeout = 86400");
    free.addAll(snapshot.read().readers());
    held = snapshot;
    Thread watcher = new Thread(() -> watch(control), "icewake-copy-locks");
    watcher.setDaemon(true);
    watcher.start();
  }

  private void lockEarly(Map<TableName, Boolean> transactional) throws SQLException {
    for (TableName table : List.copyOf(context.lockFirst())) {
      try {
        if (!transactional.getOrDefault(table, true)) {
          lock(table);
          lockedEarly.add(table);
        }
      } catch (SQLException e) {
        if (!MysqlErrors.isBusy(e)) {
          throw e;
        }
        unlock(table);
      }
    }
  }

  private Optional<Scan> prepare(TableName name, List<Connection> given, long maxBytes)
      throws SQLException {
    Held snapshot = requireNonNull(held);
    Boolean transactional = snapshot.transactional().get(name);
    if (transactional == null || isClosed()) {
      throw busy(isClosed() ? ending : "it was not there as its copy began");
    }
    List<Connection> readers = transactional ? given : List.of(lock(name));
    Connection first = readers.get(0);
    // First, since MariaDB would keep a large table closed to DDL until its turn.
    MysqlChunkPlanner.Size size = MysqlChunkPlanner.Size.of(first, name);
    if (size.bytes() > maxBytes) {
      return Optional.empty();
    }
    // Each holds off DDL from now on, so that none has to queue up behind a statement that waits.
    for (Connection reader : readers) {
      MysqlSql.open(reader, name);
      if (transactional) {
        ddl.guard(name);
      }
    }
    Optional<SourceTable> table =
        context.catalog().describeWithKeys(first, name, position().text());
    if (table.isEmpty()
        || snapshot.later().hasChanged(name, first)
        || snapshot.later().haveAltered(MysqlTableDetails.of(table.get()).ancestors())) {
      context.lockFirst().add(name);
      throw busy("it changed as its copy began");
    }
    context.lockFirst().remove(name);
    IndexOrder index =
        transactional
            ? IndexOrder.clustered(first, connections.server(), table.get())
            : IndexOrder.NONE;
    ScanReaders pool =
        new ScanReaders(
            name,
            readers,
            error -> failure(name, error),
            this::isClosed,
            reusable -> release(name, given, reusable));
    return Optional.of(new MysqlTableScan(context, table.get(), size, index, pool, ddl::isAwaited));
  }

  private synchronized Connection lock(TableName table) throws SQLException {
    lockedEarly.remove(table);
    Connection connection = locked.get(table);
    if (connection == null) {
      connection = connect();
      locked.put(table, connection);
      Queries.execute(connection, "LOCK TABLES " + MysqlSql.identifier(table) + " READ");
    }
    return connection;
  }

  private synchronized void unlockUnused() {
    lockedEarly.forEach(this::unlock);
    lockedEarly.clear();
  }

  private void unlock(TableName table) {
    Optional.ofNullable(locked.remove(table)).ifPresent(connections::abort);
  }

  /** Going back to a savepoint keeps the snapshot. On MySQL it also frees the table for DDL. */
  private void release(TableName table, List<Connection> readers, boolean reusable) {
    if (!connections.server().isMariadb()) {
      ddl.release(table);
    }
    unlock(table);
    try {
      if (reusable && !isClosed()) {
        for (Connection reader : readers) {
          Queries.execute(reader, "ROLLBACK TO SAVEPOINT view");
        }
      } else {
        close();
      }
    } catch (SQLException e) {
      LOG.debug("The transaction that kept a snapshot has ended", e);
      close();
    } finally {
      free.addAll(readers);
    }
  }

  private void watch(Connection control) {
    long start = System.nanoTime();
    try {
      DdlWatcher.prepare(control, connections.server());
      while (!closed.await(ddl.pauseMillis(), TimeUnit.MILLISECONDS)) {
        if (System.nanoTime() - start > EARLY_LOCK_TIME.toNanos()) {
          unlockUnused();
        }
        if (ddl.isOverdue(control)) {
          ending = "it gave way to a statement that was waiting for a table";
          close();
        }
      }
    } catch (SQLException e) {
      LOG.debug("A snapshot can no longer be watched", e);
      close();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      close();
    }
  }

  private RuntimeException failure(TableName table, SQLException error) {
    if (isClosed()) {
      return busy(ending);
    }
    if (MysqlErrors.isBusy(error)) {
      return busy("it was locked or changed as its copy began");
    }
    String cause = "It cannot be read: " + MysqlErrors.reason(error) + ".";
    if (MysqlErrors.isDenied(error)) {
      return new ScanException(TABLE_UNREADABLE, cause, "Grant SELECT on the whole table.", false);
    }
    if (MysqlErrors.isDamaged(error)) {
      return new ScanException(MYSQL_TABLE_DAMAGED, cause, "Repair or restore the table.", false);
    }
    return connections.failure("copy " + table, error);
  }

  private static ScanException busy(String cause) {
    return new ScanException(TABLE_BUSY, cause, "", true);
  }

  private Connection connect() {
    Connection connection = connections.open();
    opened.add(connection);
    return connection;
  }

  private boolean isClosed() {
    return closed.getCount() == 0;
  }
}
