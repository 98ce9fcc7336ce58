package io.icewake.mysql.binlog;

import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.ddl.StatementParser;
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
 * The tables whose changes can cascade to mirrored ones. The log gives their events even if they
 * are excluded or in another database, from the moment at which they are watched. For any thread.
 */
public final class ParentTables implements StatementParser.ExternalTables {
  /** No name can hold it. */
  private static final char SEPARATOR = '\0';

  private final Supplier<ServerInfo> server;
  private final String database;
  private final Predicate<TableName> included;

  /** For each id, the position after which a reader misses none of its events, if it may. */
  private final Map<String, Optional<BinlogPosition>> watched = new ConcurrentHashMap<>();

  public ParentTables(Supplier<ServerInfo> server, String database, Predicate<TableName> included) {
    this.server = server;
    this.database = database;
    this.included = included;
  }

  /** What the log's events call a table of any database. */
  public String id(TableName table) {
    ServerInfo names = server.get();
    return names.fold(table.schema()).equals(names.fold(database))
        ? names.fold(table.table())
        : names.fold(table.schema()) + SEPARATOR + names.fold(table.table());
  }

  public TableName name(String id) {
    int cut = id.indexOf(SEPARATOR);
    return cut < 0
        ? new TableName(database, id)
        : new TableName(id.substring(0, cut), id.substring(cut + 1));
  }

  /** Watches tables before the log is opened. */
  public synchronized void watchFromStart(Collection<String> ids) {
    ids.stream().filter(this::isOutside).forEach(id -> watched.put(id, Optional.empty()));
  }

  /**
   * Watches tables from now on.
   *
   * @param end gives the present end of the log, which no reader has passed
   */
  public synchronized void watch(Collection<String> ids, Supplier<BinlogPosition> end) {
    for (String id : ids) {
      if (isOutside(id) && watched.putIfAbsent(id, Optional.empty()) == null) {
        watched.put(id, Optional.of(end.get()));
      }
    }
  }

  /** Whether the log gives every event of some watched tables after a position. */
  public synchronized boolean givesAll(Collection<String> ids, String after) {
    return ids.stream()
        .flatMap(id -> watched.getOrDefault(id, Optional.empty()).stream())
        .noneMatch(since -> BinlogPosition.parse(after).isBefore(since));
  }

  @Override
  public Optional<String> find(TableName table) {
    return watched.isEmpty()
        ? Optional.empty()
        : Optional.of(id(table)).filter(watched::containsKey);
  }

  @Override
  public List<String> in(String schema) {
    String prefix = server.get().fold(schema) + SEPARATOR;
    return watched.keySet().stream().filter(id -> id.startsWith(prefix)).toList();
  }

  private boolean isOutside(String id) {
    return id.indexOf(SEPARATOR) >= 0 || !included.test(name(id));
  }
}
