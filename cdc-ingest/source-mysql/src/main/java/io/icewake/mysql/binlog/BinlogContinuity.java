package io.icewake.mysql.binlog;

import static io.icewake.failure.StandardErrorCode.SOURCE_LOG_GAP;

import io.icewake.failure.ErrorCode;
import io.icewake.failure.LogGapException;
import io.icewake.failure.OutageException;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.BinlogStatus;
import io.icewake.mysql.position.DeletedDomains;
import io.icewake.mysql.position.Gtid;
import io.icewake.mysql.position.Gtids;
import io.icewake.mysql.position.MariadbGtids;
import io.icewake.mysql.position.MysqlGtids;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Tells whether a server's binlog goes on from a position, and names the gap if it does not. */
public final class BinlogContinuity {
  private static final String PURGED_SINCE = "SELECT GTID_SUBTRACT(@@GLOBAL.gtid_purged, ?)";

  private final MysqlConnections connections;
  private final DeletedDomains domains = new DeletedDomains();
  private final Map<String, Long> created = new ConcurrentHashMap<>();

  /** The last purged transactions that were found to have been in the binlog. */
  private volatile String onceLogged = "";

  public BinlogContinuity(MysqlConnections connections) {
    this.connections = connections;
  }

  public DeletedDomains domains() {
    return domains;
  }

  static LogGapException gap(BinlogPosition position, String reason) {
    return gap(SOURCE_LOG_GAP, position, reason, "");
  }

  /** The refusal to go on. The fix, unless it is empty, comes before the resync. */
  static LogGapException gap(ErrorCode code, BinlogPosition position, String reason, String fix) {
    String cause = "The binary log cannot give the changes after the mirror's position %s: %s.";
    String steps = fix + " Run `icewake resync --all` to copy the tables again.";
    return new LogGapException(code, cause.formatted(position, reason), steps.strip());
  }

  /** The restart that follows compares the checkpoint with the binlog, and names the gap. */
  static OutageException neverLogged() {
    return new OutageException(
        SOURCE_LOG_GAP, "The server counts transactions as done that its log never had.", "");
  }

  /** The end of the binlog, in a form that can be compared with the earlier positions. */
  public BinlogPosition currentEnd(Connection connection) throws SQLException {
    List<DeletedDomains.Deleted> deleted = domains.all();
    List<Gtid> seen = domains.seen();
    BinlogPosition end = BinlogStatus.end(connection, connections.server());
    for (DeletedDomains.Deleted domain : deleted) {
      if (domain.server().equals(end.server())
          && end.gtids() instanceof MariadbGtids now
          && now.hasDomainOf(domain.last())) {
        throw new OutageException(
            SOURCE_LOG_GAP, "The server uses a GTID domain again that it had deleted.", "");
      }
    }
    return domains.complete(end, seen);
  }

  /** The end of the binlog as a new start, in a form that can be stored. */
  public BinlogPosition end(Connection connection) throws SQLException {
    domains.forget();
    BinlogPosition end = currentEnd(connection);
    return new BinlogPosition(
        end.server(), end.file(), created(end.file()), end.offset(), end.gtids(), null);
  }

  /** Reads the start of the oldest file, which shows whether the user may. */
  public void probe() throws SQLException {
    BinlogDump.created(connections, "");
  }

  /** Whether the server has done every transaction up to a position. */
  public boolean isInPast(Connection connection, BinlogPosition position) throws SQLException {
    return divergence(connection, usable(connection, position)).isEmpty();
  }

  /**
   * Requires every transaction after a position to be in the binlog.
   *
   * @return the position, less whatever this server cannot use
   */
  public BinlogPosition require(Connection connection, BinlogPosition position)
      throws SQLException {
    BinlogPosition usable = usable(connection, position);
    Optional<String> reason = missing(connection, usable);
    if (reason.isPresent()) {
      throw gap(position, reason.get());
    }
    domains.see(usable.gtids());
    BinlogPosition prepared = position.prepared();
    if (prepared != null) {
      prepared = usable(connection, prepared);
    }
    // Without them, the commit of a prepared transaction costs a new copy.
    return usable.withPrepared(
        prepared == null || missing(connection, prepared).isPresent() ? null : prepared);
  }

  /**
   * Fails if the server counts transactions after a position as done that its binlog never had, as
   * after the import of another server's dump. A reader would never get to its later positions.
   */
  public void requireLogged(Connection connection, BinlogPosition after) throws SQLException {
    if (hasUnlogged(connection, after)) {
      throw neverLogged();
    }
  }

  private boolean hasUnlogged(Connection connection, BinlogPosition after) throws SQLException {
    Gtids gtids = after.gtids();
    if (!(gtids instanceof MysqlGtids)) {
      return gtids != null && !unlogged(connection, after).stream().allMatch(gtids::has);
    }
    String gone = set(connection, PURGED_SINCE, gtids);
    if (gone.isEmpty() || gone.equals(onceLogged)) {
      return false;
    }
    if (!BinlogDump.loggedBeforeOldestFile(connections).covers(MysqlGtids.parse(gone))) {
      return true;
    }
    onceLogged = gone;
    return false;
  }

  private BinlogPosition usable(Connection connection, BinlogPosition position)
      throws SQLException {
    return BinlogStatus.hasGtids(connection, connections.server())
        ? position
        : position.withGtids(null);
  }

  private Optional<String> missing(Connection connection, BinlogPosition position)
      throws SQLException {
    Optional<String> diverged = divergence(connection, position);
    if (diverged.isPresent()) {
      return diverged;
    }
    Optional<String> reused = reusedDomain(connection, position);
    return reused.isPresent() ? reused : purged(connection, position);
  }

  private Optional<String> divergence(Connection connection, BinlogPosition position)
      throws SQLException {
    ServerInfo server = connections.server();
    Gtids gtids = position.gtids();
    if (server.id().equals(position.server())) {
      if (!hadFile(connection, position)) {
        return Optional.of(
            "the log was reset, or the server was restored or is another one, for it never got there");
      }
    } else if (gtids == null
        || gtids.count() == 0
        || server.isMariadb() != (gtids instanceof MariadbGtids)) {
      return Optional.of("this is another server, and only GTIDs carry over to one");
    }
    String lacking = "";
    if (gtids instanceof MysqlGtids) {
      lacking = set(connection, "SELECT GTID_SUBTRACT(?, @@GLOBAL.gtid_executed)", gtids);
    } else if (gtids instanceof MariadbGtids mirrored) {
      List<Gtid> done = new ArrayList<>(BinlogStatus.applied(connection).last());
      done.addAll(logged(connection));
      List<Gtid> unknown = new ArrayList<>();
      for (Gtid last : notAmong(mirrored.last(), done)) {
        if (new MariadbGtids(done).hasDomainOf(last) || !wasDeleted(connection, position, last)) {
          unknown.add(last);
        }
      }
      lacking = new MariadbGtids(unknown).toString();
    }
    return lacking.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "the server lacks %s, which the mirror has; it was restored, is a replica that lagged, or is another one"
                .formatted(lacking));
  }

  /**
   * Whether a domain that the server lacks was deleted after this transaction. MariaDB deletes only
   * a domain of which no file has a transaction, so a file that is still there shows the last one.
   */
  private boolean wasDeleted(Connection connection, BinlogPosition position, Gtid last)
      throws SQLException {
    Optional<DeletedDomains.Deleted> known = domains.find(last.origin());
    if (known.isPresent()) {
      return last.number() <= known.get().last().number();
    }
    String server = connections.server().id();
    Map<String, Long> files = BinlogStatus.files(connection);
    boolean hasFile = server.equals(position.server()) && files.containsKey(position.file());
    Optional<Gtid> end =
        BinlogStatus.loggedBefore(connection, oldest(files)).stream()
            .filter(logged -> logged.origin().equals(last.origin()))
            .findFirst()
            .or(() -> hasFile ? Optional.of(last) : Optional.empty())
            .filter(logged -> last.number() <= logged.number());
    end.ifPresent(logged -> domains.add(new DeletedDomains.Deleted(logged, server)));
    return end.isPresent();
  }

  /** The server would take a deleted domain's new transactions for those that the mirror has. */
  private Optional<String> reusedDomain(Connection connection, BinlogPosition position)
      throws SQLException {
    String server = connections.server().id();
    if (!(position.gtids() instanceof MariadbGtids mirrored) || !server.equals(position.server())) {
      return Optional.empty();
    }
    MariadbGtids logged = new MariadbGtids(logged(connection));
    MariadbGtids applied = BinlogStatus.applied(connection);
    List<Gtid> inUse =
        mirrored.last().stream()
            .filter(last -> logged.hasDomainOf(last) && !applied.hasDomainOf(last))
            .toList();
    List<Gtid> reused = new ArrayList<>(inUse);
    reused.removeIf(
        last -> domains.find(last.origin()).filter(one -> one.server().equals(server)).isEmpty());
    if (mirrored.plusAll(logged.last()).last().size() > 1) {
      for (String file : BinlogStatus.files(connection).keySet()) {
        if (BinlogPosition.number(file) > BinlogPosition.number(position.file())) {
          MariadbGtids start = new MariadbGtids(BinlogStatus.loggedBefore(connection, file));
          inUse.stream().filter(last -> !start.hasDomainOf(last)).forEach(reused::add);
        }
      }
    }
    return reused.stream()
        .findFirst()
        .map(last -> "the GTID domain %s was deleted and then used again".formatted(last.origin()));
  }

  private boolean hadFile(Connection connection, BinlogPosition position) throws SQLException {
    Map<String, Long> files = BinlogStatus.files(connection);
    Long size = files.get(position.file());
    if (size == null) {
      return BinlogPosition.number(position.file()) < BinlogPosition.number(oldest(files));
    }
    return size >= position.offset() && created(position.file()) == position.created();
  }

  private Optional<String> purged(Connection connection, BinlogPosition position)
      throws SQLException {
    Map<String, Long> files = BinlogStatus.files(connection);
    Gtids gtids = position.gtids();
    String gone = "";
    if (gtids instanceof MysqlGtids) {
      gone = set(connection, PURGED_SINCE, gtids);
    } else if (gtids != null) {
      List<Gtid> unavailable = new ArrayList<>(unlogged(connection, position));
      unavailable.addAll(BinlogStatus.loggedBefore(connection, oldest(files)));
      domains.all().forEach(domain -> unavailable.add(domain.last()));
      unavailable.removeIf(gtids::has);
      gone = unavailable.isEmpty() ? "" : "up to " + new MariadbGtids(unavailable);
    } else if (position.offset() == 0) {
      return Optional.of("only GTIDs tell that place, and gtid_mode is no longer ON");
    } else if (!files.containsKey(position.file())) {
      gone = "from there on";
    }
    return gone.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "the transactions %s were purged or never logged, and the oldest file is %s"
                .formatted(gone, oldest(files)));
  }

  private long created(String file) throws SQLException {
    Long known = created.get(file);
    if (known == null) {
      known = BinlogDump.created(connections, file);
      created.put(file, known);
    }
    return known;
  }

  /** The last transactions that MariaDB took from its primary, if it did not log them. */
  private List<Gtid> unlogged(Connection connection, BinlogPosition position) throws SQLException {
    boolean sameServer = connections.server().id().equals(position.server());
    MariadbGtids applied =
        sameServer ? BinlogStatus.inherited(connection) : BinlogStatus.applied(connection);
    return notAmong(applied.last(), logged(connection));
  }

  /** The last transaction of each server in each domain. */
  private static List<Gtid> logged(Connection connection) throws SQLException {
    return MariadbGtids.list(MysqlSql.value(connection, "SELECT @@gtid_binlog_state").orElse(""));
  }

  private static List<Gtid> notAmong(List<Gtid> transactions, List<Gtid> done) {
    return transactions.stream().filter(one -> done.stream().noneMatch(one::isUpTo)).toList();
  }

  private static String set(Connection connection, String sql, Gtids gtids) throws SQLException {
    return MysqlSql.value(connection, sql, gtids.toString()).orElse("").replaceAll("\\s", "");
  }

  private static String oldest(Map<String, Long> files) {
    return files.keySet().iterator().next();
  }
}
