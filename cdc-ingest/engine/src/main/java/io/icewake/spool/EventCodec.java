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
  private final List<RowSchema> schemas = new ArrayList<>();
  private final Map<RowSchema, Integer> schemaNumbers = new HashMap<>();
  private @Nullable RowSchema lastSchema;
  private int lastNumber;

  EventCodec(Function<String, LogPosition> positions) {
    this.positions = positions;
  }

  void write(LogEvent event, DataOutputStream out) throws IOException {
    if (event instanceof DataChangeEvent row) {
      out.writeByte(ROW);
      out.writeInt(number(row.schema()));
      out.writeLong(row.timeMicros());
      row.write(out);
    } else if (event instanceof LogEvent.Truncate truncate) {
      out.writeByte(TRUNCATE);
      out.writeLong(truncate.timeMicros());
    } else if (event instanceof SchemaChangeEvent change) {
      out.writeByte(SCHEMA_CHANGE);
      out.writeInt(schemaChanges.size());
      schemaChanges.add(change);
    } else if (event instanceof LogEvent.ParentEvent parent) {
      out.writeByte(PARENT);
      out.writeLong(parent.serial());
      ValueCodec.write(parent.event().tableId(), out);
      write(parent.event(), out);
    } else if (event instanceof LogEvent.Commit commit) {
      out.writeByte(COMMIT);
      ValueCodec.write(commit.position().text(), out);
      out.writeLong(commit.timeMicros());
    }
  }

  LogEvent read(DataInputStream in, String tableId) throws IOException {
    return switch (in.readByte()) {
      case COMMIT -> new LogEvent.Commit(positions.apply(ValueCodec.readText(in)), in.readLong());
      case TRUNCATE -> new LogEvent.Truncate(tableId, in.readLong());
      case SCHEMA_CHANGE -> schemaChanges.get(in.readInt());
      case PARENT ->
          new LogEvent.ParentEvent(
              in.readLong(), (LogEvent.TableEvent) read(in, ValueCodec.readText(in)));
      default -> schemas.get(in.readInt()).read(tableId, in.readLong(), in);
    };
  }

  @SuppressWarnings("ReferenceEquality") // It spares most rows the hashing of their schema.
  private int number(RowSchema schema) {
    if (schema != lastSchema) {
      lastSchema = schema;
      lastNumber = schemaNumbers.computeIfAbsent(schema, first -> schemas.size());
      if (lastNumber == schemas.size()) {
        schemas.add(schema);
      }
    }
    return lastNumber;
  }
}
