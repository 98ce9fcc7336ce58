package io.icewake.spool;

import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.RowSchema;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.ValueCodec;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One spool's events to and from bytes. Row schemas and schema changes are few, so they stay in
 * memory, and the bytes refer to them by number.
 */
final class EventCodec {
  private static final int COMMIT = 0;
  private static final int TRUNCATE = 1;
  private static final int SCHEMA_CHANGE = 2;
  private static final int PARENT = 3;
  private static final int ROW = 4;

  private final Function<String, LogPosition> positions;
  private final List<SchemaChangeEvent> schemaChanges = new ArrayList<>();
  private final List<TableSchema> schemas = new ArrayList<>();
  private final Map<TableSchema, Integer> schemaNumbers = new HashMap<>();
  private @Nullable TableSchema last;
  private int lastNumber;

  private record TableSchema(String tableId, RowSchema schema) {}

  EventCodec(Function<String, LogPosition> positions) {
    this.positions = positions;
  }

  void write(LogEvent event, DataOutputStream out) throws IOException {
    if (event instanceof DataChangeEvent row) {
      out.writeByte(ROW);
      out.writeInt(number(row));
      out.writeLong(row.timeMicros());
      row.write(out);
    } else if (event instanceof LogEvent.Truncate truncate) {
      out.writeByte(TRUNCATE);
      ValueCodec.write(truncate.tableId(), out);
      out.writeLong(truncate.timeMicros());
    } else if (event instanceof SchemaChangeEvent change) {
      out.writeByte(SCHEMA_CHANGE);
      out.writeInt(schemaChanges.size());
      schemaChanges.add(change);
    } else if (event instanceof LogEvent.ParentEvent parent) {
      out.writeByte(PARENT);
      out.writeLong(parent.serial());

      write(parent.event(), out);
    } else if (event instanceof LogEvent.Commit commit) {
      out.writeByte(COMMIT);
      ValueCodec.write(commit.position().text(), out);
      out.writeLong(commit.timeMicros());
    }
  }

  LogEvent read(DataInputStream in) throws IOException {
    return switch (in.readByte()) {
      case COMMIT -> new LogEvent.Commit(positions.apply(ValueCodec.readText(in)), in.readLong());
      case TRUNCATE -> new LogEvent.Truncate(ValueCodec.readText(in), in.readLong());
      case SCHEMA_CHANGE -> schemaChanges.get(in.readInt());
      case PARENT -> new LogEvent.ParentEvent(in.readLong(), (LogEvent.TableEvent) read(in));
      default -> {
        TableSchema of = schemas.get(in.readInt());
        yield of.schema.read(of.tableId, in.readLong(), in);
      }
    };
  }

  @SuppressWarnings("ReferenceEquality") // It spares most rows the hashing of their schema.
  private int number(DataChangeEvent row) {
    if (last == null || row.schema() != last.schema || !row.tableId().equals(last.tableId)) {
      last = new TableSchema(row.tableId(), row.schema());
      lastNumber = schemaNumbers.computeIfAbsent(last, first -> schemas.size());
      if (lastNumber == schemas.size()) {
        schemas.add(last);
      }
    }
    return lastNumber;
  }
}
