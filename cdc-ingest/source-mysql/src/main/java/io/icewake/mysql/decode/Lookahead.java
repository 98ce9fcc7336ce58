package io.icewake.mysql.decode;

import io.icewake.failure.SetupException;
import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.binlog.Noticed;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.ddl.AlterTable;
import io.icewake.mysql.ddl.Effect;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.source.LogEvent;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** Reads ahead of the pipeline, for what the log says of one table's columns. */
record Lookahead(BinlogClient log, ServerInfo server, String tableId) {
  /** Whether it is certain that the table has the same columns at two positions. */
  boolean keepsColumns(String from, String until) {
    BinlogPosition start = BinlogPosition.parse(from);
    if (!start.server().equals(server.id())) {
      return false;
    }
    AtomicBoolean kept = new AtomicBoolean(true);
    try {
      log.read(
          start,
          BinlogPosition.parse(until),
          table -> false,
          event -> kept.set(kept.get() && !changesColumns(event)));
    } catch (SetupException purged) {
      return false;
    }
    return kept.get();
  }

  private boolean changesColumns(LogEvent event) {
    if (!(event instanceof LogEvent.Notice notice)
        || !List.of(tableId, LogEvent.Notice.EVERY_TABLE).contains(notice.tableId())) {
      return false;
    }
    Effect effect = Noticed.parse(notice.text()).effect();
    return switch (effect.sort()) {
      case ALTERED -> AlterTable.touchesColumns(effect.clauses());
      case REMOVED, REDEFINED -> true;
      case TRUNCATED, CREATED_IF_ABSENT, REWRITTEN -> false;
    };
  }
}
