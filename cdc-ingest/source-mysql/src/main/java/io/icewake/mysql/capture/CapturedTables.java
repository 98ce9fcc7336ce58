package io.icewake.mysql.capture;

import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.source.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * The tables whose binlog events are read: the included ones of the URL's database, and those whose
 * changes can cascade to them. Such a parent may be excluded or in another database, and is read
 * from the moment at which it is watched. For any thread.
 */
public final class CapturedTables {
  /** No name can hold it. */
  private static final char SEPARATOR = '\0';

  private final Supplier<ServerInfo> server;
  private final String database;
  private final Predicate<TableName> included;

  /** For each id, the position after which a reader misses none of its events, if it may. */
  private final Map<String, Optional<BinlogPosition>> watched = new ConcurrentHashMap<>();

  public CapturedTables(
      Supplier<ServerInfo> server, String database, Predicate<TableName> included) {
    this.server = server;
    this.database = database;
    this.included = included;
  }

  /** Connects, if nothing has yet. */
  public ServerInfo server() {
    return server.get();
  }

  public String database() {
    return database;
  }

  public boolean isOwnDatabase(String schema) {
    return server().fold(schema).equals(server().fold(database));
  }

  /** What events call a table of any database. */
  public String id(TableName table) {
    TableName folded = server().fold(table);
    return (isOwnDatabase(table.schema()) ? "" : folded.schema() + SEPARATOR) + folded.table();
  }

  public TableName name(String id) {
    int at = id.indexOf(SEPARATOR);
    return at < 0
        ? new TableName(database, id)
        : new TableName(id.substring(0, at), id.substring(at + 1));
  }

  /** Watches tables before the binlog is opened. */
  public synchronized void watchFromStart(Collection<String> ids) {
    ids.stream().filter(this::isOutside).forEach(id -> watched.put(id, Optional.empty()));
  }

  /**
   * Watches tables from now on.
   *
   * @param end gives the present end of the binlog, which no reader has passed
   */
  public synchronized void watch(Collection<String> ids, Supplier<BinlogPosition> end) {
    for (String id : ids) {
      if (isOutside(id) && watched.putIfAbsent(id, Optional.empty()) == null) {
        watched.put(id, Optional.of(end.get()));
      }
    }
  }

  /** Whether the binlog gives every event of some watched tables after a position. */
  public synchronized boolean givesAll(Collection<String> ids, String after) {
    return ids.stream()
        .flatMap(id -> watched.getOrDefault(id, Optional.empty()).stream())
        .noneMatch(since -> BinlogPosition.parse(after).isBefore(since));
  }

  public boolean isCaptured(TableName table) {
    return (isOwnDatabase(table.schema()) && included.test(table)) || isWatched(table);
  }

  /** Whether an id is that of an included table of the URL's database. */
  public boolean isIncluded(String id) {
    return !id.isEmpty() && !isOutside(id);
  }

  public boolean isWatched(TableName table) {
    return !watched.isEmpty() && watched.containsKey(id(table));
  }

  /** The ids of the watched tables in another database. */
  public List<String> watchedIn(String schema) {
    String prefix = server().fold(schema) + SEPARATOR;
    return watched.keySet().stream().filter(id -> id.startsWith(prefix)).toList();
  }

  /** The watched tables of all other databases. */
  public List<TableName> watchedElsewhere() {
    return watched.keySet().stream()
        .filter(id -> id.indexOf(SEPARATOR) >= 0)
        .map(this::name)
        .toList();
  }

  private boolean isOutside(String id) {
    return id.indexOf(SEPARATOR) >= 0 || !included.test(name(id));
  }
}
