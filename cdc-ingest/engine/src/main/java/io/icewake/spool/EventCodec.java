package io.icewake.spool;

import io.icewake.source.LogEvent;
import io.icewake.source.Position;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Log events to and from bytes. An instance serves one direction of one sequence of events. */
final class EventCodec {
  private static final int COMMIT = 0;
  private static final int TRUNCATE = 1;
  private static final int LAYOUT = 2;
  private static final int NOTICE = 3;
  private static final int PARENT = 4;
  private static final int FIRST_OPERATION = 5;
  private static final List<LogEvent.Operation> OPERATIONS = List.of(LogEvent.Operation.values());
  private static final int NULL = -1;

  private String layout = "";

  /** Keeps the ancestors' layouts from displacing the table's own. */
  private @Nullable EventCodec parents;

  void write(LogEvent event, DataOutputStream out) throws IOException {
    if (event instanceof LogEvent.Row row) {
      if (!row.layout().equals(layout)) {
        layout = row.layout();
        out.writeByte(LAYOUT);
        ValueCodec.write(layout, out);
      }
      out.writeByte(FIRST_OPERATION + OPERATIONS.indexOf(row.operation()));
      out.writeLong(row.timeMicros());
      writeTuple(row.before(), out);
      writeTuple(row.after(), out);
    } else if (event instanceof LogEvent.Truncate truncate) {
      out.writeByte(TRUNCATE);
      out.writeLong(truncate.timeMicros());
    } else if (event instanceof LogEvent.Notice notice) {
      out.writeByte(NOTICE);
      out.writeLong(notice.timeMicros());
      ValueCodec.write(notice.text(), out);
    } else if (event instanceof LogEvent.ParentEvent parent) {
      out.writeByte(PARENT);
      out.writeLong(parent.serial());
      ValueCodec.write(parent.event().tableId(), out);
      parents().write(parent.event(), out);
    } else if (event instanceof LogEvent.Commit commit) {
      out.writeByte(COMMIT);
      out.writeLong(commit.timeMicros());
      ValueCodec.write(commit.position().text(), out);
    }
  }

  LogEvent read(DataInputStream in, String tableId, Function<String, Position> positions)
      throws IOException {
    int kind = in.readByte();
    if (kind == PARENT) {
      long serial = in.readLong();
      LogEvent event = parents().read(in, ValueCodec.readText(in), positions);
      return new LogEvent.ParentEvent(tableId, serial, (LogEvent.TableEvent) event);
    }
    if (kind == LAYOUT) {
      layout = ValueCodec.readText(in);
      kind = in.readByte();
    }
    long time = in.readLong();
    return switch (kind) {
      case COMMIT -> new LogEvent.Commit(positions.apply(ValueCodec.readText(in)), time);
      case NOTICE -> new LogEvent.Notice(tableId, time, ValueCodec.readText(in));
      case TRUNCATE -> new LogEvent.Truncate(tableId, time);
      default ->
          new LogEvent.Row(
              tableId,
              time,
              OPERATIONS.get(kind - FIRST_OPERATION),
              layout,
              readTuple(in),
              readTuple(in));
    };
  }

  private EventCodec parents() {
    if (parents == null) {
      parents = new EventCodec();
    }
    return parents;
  }

  private static void writeTuple(@Nullable Object @Nullable [] tuple, DataOutputStream out)
      throws IOException {
    if (tuple == null) {
      out.writeInt(NULL);
      return;
    }
    out.writeInt(tuple.length);
    for (Object value : tuple) {
      ValueCodec.write(value, out);
    }
  }

  private static @Nullable Object @Nullable [] readTuple(DataInputStream in) throws IOException {
    int size = in.readInt();
    if (size == NULL) {
      return null;
    }
    @Nullable Object[] tuple = new Object[size];
    for (int i = 0; i < size; i++) {
      tuple[i] = ValueCodec.read(in);
    }
    return tuple;
  }
}
