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
 * What the binlog says has happened to tables since a snapshot, which keeps old rows but not old
 * definitions or names, and of a table without transactions it keeps nothing.
 */
final class ChangesSinceSnapshot {
  private final BinlogClient log;
  private final Set<String> nonTransactional;
  private final Set<String> changed = new HashSet<>();
  private BinlogPosition read;

  /** Takes the tables without transactions. */
  ChangesSinceSnapshot(BinlogClient log, BinlogPosition snapshot, List<TableName> tables) {
    this.log = log;
    nonTransactional = Set.copyOf(tables.stream().map(log.tables()::id).toList());
    read = snapshot;
  }

  /** Whether a table that is now locked is no longer as the snapshot had it. */
  synchronized boolean hasChanged(TableName table, Connection connection) throws SQLException {
    BinlogPosition end = BinlogStatus.end(connection, log.tables().server());
    log.read(read, end, nonTransactional, this::add);
    read = end;
    return changed.contains(log.tables().id(table));
  }

  /** Whether DDL has reached any of these tables, as of the last {@link #hasChanged}. */
  synchronized boolean haveAltered(Set<String> tables) {
    return !Collections.disjoint(changed, tables);
  }

  private void add(LogEvent event) {
    // A table in the snapshot can be created only after its removal, which is a change itself.
    if (event instanceof BinlogSchemaChange ddl && ddl.effect() instanceof CreatedIfAbsent) {
      return;
    }
    if (event instanceof LogEvent.TableEvent change) {
      changed.addAll(
          change.tableId().equals(SchemaChangeEvent.EVERY_TABLE)
              ? nonTransactional
              : Set.of(change.tableId()));
    }
  }
}
