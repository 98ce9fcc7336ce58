package io.icewake.mysql.snapshot;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.icewake.jdbc.Queries;
import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.catalog.UserGrants;
import io.icewake.mysql.connection.MysqlErrors;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.BinlogStatus;
import io.icewake.mysql.position.Gtid;
import io.icewake.mysql.position.MariadbGtids;
import io.icewake.mysql.slice.PendingCommits;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/**
 * Starts transactions on several connections that all see the same moment, and finds that moment in
 * the binlog. Neither server can share a snapshot, so no commit may fall between the starts.
 *
 * <p>MariaDB tells each transaction's position, so it is enough to try until they agree. MySQL
 * needs a pause between commits, and a lock makes one if none comes. No lock is waited for longer
 * than a second, since the server's other clients queue up behind the request.
 */
final class SnapshotCoordinator {
  private static final String GLOBAL_LOCK = "FLUSH TABLES WITH READ LOCK";
  private static final int UNLOCKED_TRIES = 20;
  private static final int QUIET_TRIES = 8;
  private static final int ROUNDS_PER_WRITE_LOCK = 4;
  private static final int IDLE_SAMPLES = 40;
  private static final Duration SAMPLE_PAUSE = Duration.ofMillis(25);

  private final ServerInfo server;
  private final BinlogClient log;
  private final Connection control;
  private final List<Connection> readers;
  private final UserGrants grants;

  /** A managed service may refuse a lock that the grants allow. */
  private final Map<String, SQLException> refused = new HashMap<>();

  private int tableRounds;

  /** The readers that see the moment of a position. */
  record ConsistentRead(BinlogPosition position, List<Connection> readers) {}

  SnapshotCoordinator(
      BinlogClient log, Connection control, List<Connection> readers, UserGrants grants) {
    server = log.tables().server();
    this.log = log;
    this.control = control;
    this.readers = readers;
    this.grants = grants;
  }

  /** Gives nothing if this is no time for it. The tables are those that must be covered. */
  Optional<ConsistentRead> take(List<TableName> tables) throws SQLException {
    List<Gtid> seen = log.domains().seen();
    return start(tables)
        .map(one -> new ConsistentRead(log.domains().complete(one.position, seen), one.readers));
  }

  private Optional<ConsistentRead> start(List<TableName> tables) throws SQLException {
    if (!server.isMariadb() || (PendingCommits.xaCommits(control) > 0 && grants.mayLock())) {
      Optional<ConsistentRead> all =
          server.isMariadb()
              ? unlocked(QUIET_TRIES).filter(some -> some.readers().size() == readers.size())
              : betweenCommits();
      return all.isPresent() ? all : locked(tables);
    }
    Optional<ConsistentRead> some = unlocked(UNLOCKED_TRIES);
    if (some.isPresent()
        && some.get().readers().size() < readers.size()
        && grants.mayLockServer()) {
      Optional<ConsistentRead> all = hasLongQuery() ? Optional.empty() : underLock(GLOBAL_LOCK);
      return all.isPresent() ? all : unlocked(1);
    }
    return some;
  }

  /**
   * MySQL logs a transaction before it shows it. If all that is logged can be seen, and nothing
   * more is logged while the readers start, each of them sees exactly that. Aurora commits
   * otherwise.
   */
  private Optional<ConsistentRead> betweenCommits() throws SQLException {
    boolean aurora = !MysqlSql.show(control, "GLOBAL VARIABLES", "aurora_version").isEmpty();
    for (int attempt = 0; attempt < QUIET_TRIES && !aurora; attempt++) {
      BinlogPosition before = BinlogStatus.end(control, server);
      if (PendingCommits.now(log, control).areVisible()) {
        startAll();
        if (BinlogStatus.end(control, server).equals(before)) {
          return Optional.of(new ConsistentRead(before, readers));
        }
      }
    }
    return Optional.empty();
  }

  private Optional<ConsistentRead> locked(List<TableName> tables) throws SQLException {
    boolean global = grants.mayLockServer() && !refused.containsKey(GLOBAL_LOCK);
    String read = tableLock(tables, "READ");
    boolean byTable =
        (grants.mayLockTables() || !grants.mayLockServer()) && !refused.containsKey(read);
    if (!global && !byTable) {
      throw requireNonNull(refused.get(grants.mayLockServer() ? GLOBAL_LOCK : read));
    }
    List<String> locks = new ArrayList<>();
    if (global && !(byTable && hasLongQuery())) {
      locks.add(GLOBAL_LOCK);
    }
    if (byTable) {
      locks.add(read);
      // Writers overtake a waiting read lock, so overlapping transactions keep it out for ever.
      String write = tableLock(tables, "WRITE");
      if (++tableRounds % ROUNDS_PER_WRITE_LOCK == 0 && !refused.containsKey(write)) {
        locks.add(write);
      }
    }
    for (String lock : locks) {
      Optional<ConsistentRead> taken = underLock(lock);
      if (taken.isPresent()) {
        return taken;
      }
    }
    return Optional.empty();
  }

  private static String tableLock(List<TableName> tables, String mode) {
    return tables.isEmpty()
        ? "DO 0"
        : tables.stream()
            .map(table -> MysqlSql.identifier(table) + " " + mode)
            .collect(joining(", ", "LOCK TABLES ", ""));
  }

  /**
   * Whether some table stays in use. Even a global lock that gives up would make later queries of
   * that table wait for the one that is using it.
   */
  private boolean hasLongQuery() throws SQLException {
    Set<List<String>> busy = tablesInUse();
    for (int sample = 1; sample < IDLE_SAMPLES && !busy.isEmpty(); sample++) {
      LockSupport.parkNanos(SAMPLE_PAUSE.toNanos());
      busy.retainAll(tablesInUse());
    }
    return !busy.isEmpty();
  }

  private Set<List<String>> tablesInUse() throws SQLException {
    Queries.RowReader<List<String>> name = row -> List.of(row.getString(1), row.getString(2));
    return new HashSet<>(Queries.list(control, "SHOW OPEN TABLES WHERE In_use > 0", name));
  }

  private Optional<ConsistentRead> underLock(String lock) throws SQLException {
    try {
      Queries.execute(control, lock);
    } catch (SQLException e) {
      if (MysqlErrors.isDenied(e) || MysqlErrors.isReadOnly(e)) {
        refused.put(lock, e);
      } else if (!MysqlErrors.isBusy(e)) {
        throw e;
      }
      return Optional.empty();
    }
    startAll();
    awaitOvertaken();
    BinlogPosition position = BinlogStatus.end(control, server);
    // This also shows that the lock's connection has lasted.
    Queries.execute(control, "UNLOCK TABLES");
    return Optional.of(new ConsistentRead(position, readers));
  }

  /** Where commits may overtake each other, the set of those done is no binlog position. */
  private void awaitOvertaken() throws SQLException {
    Map<String, String> variables =
        MysqlSql.show(control, "GLOBAL VARIABLES", "binlog_order_commits", "gtid_mode");
    if (variables.equals(Map.of("binlog_order_commits", "OFF", "gtid_mode", "ON"))) {
      String owned = PendingCommits.ownedGtids(control);
      String sql = "SELECT WAIT_FOR_EXECUTED_GTID_SET(?, 1)";
      if (!MysqlSql.value(control, sql, owned).orElse("").equals("0")) {
        throw new SQLException("a transaction is taking long to commit");
      }
    }
  }

  /** Gives the most readers that agree in the last try. */
  private Optional<ConsistentRead> unlocked(int tries) throws SQLException {
    // MariaDB counts an XA transaction into a position a moment before its rows can be seen. It
    // lists the transaction as prepared until then.
    long xaCommits = PendingCommits.xaCommits(control);
    if (xaCommits > 0 && !Queries.list(control, "XA RECOVER", row -> true).isEmpty()) {
      return Optional.empty();
    }
    BinlogPosition logged = BinlogStatus.end(control, server);
    // The first one's GTIDs may be ahead of its offset, but not of this one's.
    BinlogPosition passed = BinlogStatus.end(control, server);
    Map<BinlogPosition, List<Connection>> groups = new HashMap<>();
    for (int attempt = 0; attempt < tries && groups.size() != 1; attempt++) {
      startAll();
      groups.clear();
      for (Connection reader : readers) {
        groups
            .computeIfAbsent(
                PendingCommits.snapshotOffset(reader, server), offset -> new ArrayList<>())
            .add(reader);
      }
    }
    Map.Entry<BinlogPosition, List<Connection>> most =
        Collections.max(groups.entrySet(), Comparator.comparing(group -> group.getValue().size()));
    BinlogPosition offset = most.getKey();
    // A transaction is in the binlog before it has committed, and the snapshot must have it.
    if (PendingCommits.xaCommits(control) != xaCommits
        || !log.transactions(offset, passed).isEmpty()) {
      return Optional.empty();
    }
    // BINLOG_GTID_POS reads the whole file, and fails at an event larger than max_allowed_packet.
    MariadbGtids gtids =
        ((MariadbGtids) requireNonNull(logged.gtids())).plusAll(log.transactions(logged, offset));
    return Optional.of(new ConsistentRead(offset.withGtids(gtids), most.getValue()));
  }

  private void startAll() throws SQLException {
    for (Connection reader : readers) {
      Queries.execute(reader, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
    }
  }
}
