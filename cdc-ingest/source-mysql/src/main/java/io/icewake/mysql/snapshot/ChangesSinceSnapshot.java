package io.icewake.mysql.snapshot;

import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.binlog.BinlogSchemaChange;
import io.icewake.mysql.ddl.TableEffect.CreatedIfAbsent;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.BinlogStatus;
import io.icewake.source.LogEvent;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * What the log says has happened to tables since a view. A snapshot keeps old rows but not old
 * definitions or names, and of a table without transactions it keeps nothing.
 */
final class ChangesSinceSnapshot {
  private final BinlogClient log;
  private final Set<String> unversioned;
  private final Set<String> changed = new HashSet<>();
  private BinlogPosition read;

  /** Takes the tables without transactions. */
  ChangesSinceSnapshot(BinlogClient log, BinlogPosition view, List<TableName> tables) {
    this.log = log;
    unversioned = Set.copyOf(tables.stream().map(log.tables()::id).toList());
    read = view;
  }

  /** Whether a table that is now locked is no longer as the view had it. */
  synchronized boolean hasChanged(TableName table, Connection connection) throws SQLException {
    BinlogPosition end = BinlogStatus.end(connection, log.tables().server());
    log.read(read, end, unversioned, this::add);
    read = end;
    return changed.contains(log.tables().id(table));
  }

  /** Whether DDL has reached any of these tables, as of the last {@link #hasChanged}. */
  synchronized boolean haveAltered(Set<String> tables) {
    return !Collections.disjoint(changed, tables);
  }

  private void add(LogEvent event) {
    // A table that the view has can be created only after it was removed, which is a change itself.
    if (event instanceof BinlogSchemaChange ddl && ddl.effect() instanceof CreatedIfAbsent) {
      return;
    }
    if (event instanceof LogEvent.TableEvent change) {
      changed.addAll(
          change.tableId().equals(SchemaChangeEvent.EVERY_TABLE)
              ? unversioned
              : Set.of(change.tableId()));
    }
  }
}
