package io.icewake.mysql.debezium;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.event.EventType;
import com.github.shyiko.mysql.binlog.event.deserialization.AbstractRowsEventDataDeserializer;
import com.github.shyiko.mysql.binlog.event.deserialization.EventDeserializer;
import java.lang.reflect.Field;
import java.util.Map;

/** What the connector has given its binlog client, which has no getters for it. */
final class BinlogClientFields {
  private BinlogClientFields() {}

  static EventDeserializer deserializer(BinaryLogClient client) {
    return (EventDeserializer) read(BinaryLogClient.class, "eventDeserializer", client);
  }

  /** The table maps by their numbers, which all its deserializers of rows share. */
  static Map<?, ?> tableMaps(EventDeserializer events) {
    Object rows = events.getEventDataDeserializer(EventType.WRITE_ROWS);
    return (Map<?, ?>)
        read(AbstractRowsEventDataDeserializer.class, "tableMapEventByTableId", rows);
  }

  private static Object read(Class<?> owner, String name, Object instance) {
    try {
      Field field = owner.getDeclaredField(name);
      field.setAccessible(true);
      return field.get(instance);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("The binlog client has no " + name, e);
    }
  }
}
