package io.icewake.mysql.debezium;

import com.github.shyiko.mysql.binlog.event.TableMapEventData;
import com.github.shyiko.mysql.binlog.event.deserialization.ColumnType;
import io.debezium.connector.binlog.BinlogDatabaseSchema;
import io.debezium.relational.Column;
import io.debezium.relational.ColumnEditor;
import io.debezium.relational.Table;
import io.debezium.relational.TableEditor;
import io.debezium.relational.TableId;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.source.TableName;
import java.sql.Types;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Describes the captured tables to the connector from the binlog's table maps, which are true at
 * every offset. A schema history would have to be true at the connector's first offset, and would
 * stop it at any DDL that its parser rejects and at MariaDB's hidden columns.
 *
 * <p>A table has no key here, so an update of its key stays one record. Its columns have no
 * defaults, so a null stays a null.
 */
final class TableMapSchemas {
  /** Their table maps lack the length of MariaDB's old fractions. */
  private static final Set<ColumnType> OLD_TIMES =
      EnumSet.of(ColumnType.TIME, ColumnType.DATETIME, ColumnType.TIMESTAMP);

  private final CapturedTables tables;
  private final BinlogDatabaseSchema<?, ?, ?, ?> schema;
  private final Map<?, ?> clientMaps;
  private final Map<TableName, TableMapEventData> byName = new HashMap<>();

  /** The number of columns, for the described tables of the present transaction. */
  private final Map<Long, Integer> widths = new HashMap<>();

  /** Takes {@link BinlogClientFields#tableMaps}. */
  TableMapSchemas(
      CapturedTables tables, BinlogDatabaseSchema<?, ?, ?, ?> schema, Map<?, ?> clientMaps) {
    this.tables = tables;
    this.schema = schema;
    this.clientMaps = clientMaps;
  }

  /**
   * Call it between transactions. A table gets a new number each time the server opens it, and the
   * connector would keep them all until the file ends.
   */
  void forgetNumbers() {
    widths.clear();
    clientMaps.clear();
    schema.clearTableMappings();
  }

  /** Each statement repeats the table maps that it needs, mostly unchanged. */
  void define(TableMapEventData map) {
    for (byte code : map.getColumnTypes()) {
      if (OLD_TIMES.contains(ColumnType.byCode(code & 0xFF))) {
        // The client would read past the event's end, and take that for a lost connection.
        clientMaps.remove(map.getTableId());
        return;
      }
    }
    TableName name = tables.server().fold(new TableName(map.getDatabase(), map.getTable()));
    if (!tables.isCaptured(name)) {
      return;
    }
    TableId id = new TableId(map.getDatabase(), null, map.getTable());
    TableMapEventData known = byName.put(name, map);
    if (known == null
        || !Arrays.equals(known.getColumnTypes(), map.getColumnTypes())
        || !Arrays.equals(known.getColumnMetadata(), map.getColumnMetadata())) {
      TableEditor table = Table.editor().tableId(id);
      for (int i = 0; i < map.getColumnTypes().length; i++) {
        ColumnEditor column = column(map.getColumnTypes()[i] & 0xFF, map.getColumnMetadata()[i]);
        // The connector keeps a custom converter by its column's name, even past a change of type.
        table.addColumn(column.name(column.typeName() + i).optional(true).create());
      }
      schema.refresh(table.create());
    }
    if (schema.schemaFor(id) != null) {
      widths.put(map.getTableId(), map.getColumnTypes().length);
    }
  }

  /** Whether the connector makes records of such rows. It would fail at a partial image. */
  boolean describes(long tableNumber, int columns) {
    return widths.getOrDefault(tableNumber, -1) == columns;
  }

  private static ColumnEditor column(int code, int metadata) {
    return switch (ColumnType.byCode(code)) {
      case TINY, SHORT, INT24, LONG, LONGLONG -> column("BIGINT", Types.BIGINT);
      case FLOAT -> column("FLOAT", Types.FLOAT);
      case DOUBLE -> column("DOUBLE", Types.DOUBLE);
      case NEWDECIMAL ->
          column("DECIMAL", Types.DECIMAL).length(metadata & 0xFF).scale(metadata >> 8);
      case BIT, YEAR, DATE, TIME_V2, DATETIME_V2, TIMESTAMP_V2 ->
          column(BinlogLongConverter.TYPE, Types.OTHER);
      case STRING ->
          metadata >> 8 == ColumnType.ENUM.getCode() || metadata >> 8 == ColumnType.SET.getCode()
              ? column("BIGINT", Types.BIGINT)
              : column("BLOB", Types.BLOB);
      default -> column("BLOB", Types.BLOB);
    };
  }

  private static ColumnEditor column(String type, int jdbcType) {
    return Column.editor().type(type).jdbcType(jdbcType);
  }
}
