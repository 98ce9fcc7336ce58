package io.icewake.mysql.binlog;

import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.source.LogEvent;
import io.icewake.source.SchemaChangeEvent;

/**
 * Any effect but a truncate, which is a {@link LogEvent.Truncate}.
 *
 * @param position the end of its transaction
 */
public record BinlogSchemaChange(TableEffect effect, BinlogPosition position, long timeMicros)
    implements SchemaChangeEvent {
  @Override
  public String tableId() {
    return effect.tableId();
  }
}
