package io.icewake.mysql.debezium;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.event.EventType;
import com.github.shyiko.mysql.binlog.event.TransactionPayloadEventData;
import com.github.shyiko.mysql.binlog.event.deserialization.EventDataDeserializer;
import com.github.shyiko.mysql.binlog.event.deserialization.EventDeserializer;
import com.github.shyiko.mysql.binlog.event.deserialization.TransactionPayloadEventDataDeserializer;
import com.github.shyiko.mysql.binlog.io.ByteArrayInputStream;
import io.icewake.mysql.connection.WireFormat;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.ArrayList;

/**
 * Keeps MySQL's large compressed transactions from the connector, which would unpack all of one's
 * rows into memory at once.
 */
record BoundedPayloadDeserializer(EventDataDeserializer<?> unbounded)
    implements EventDataDeserializer<TransactionPayloadEventData> {
  private static final int MOST_BYTES = 4 << 20;

  /** The client has a setter for its deserializer, and no getter. */
  static void install(BinaryLogClient client) {
    try {
      Field field = BinaryLogClient.class.getDeclaredField("eventDeserializer");
      field.setAccessible(true);
      EventDeserializer events = (EventDeserializer) field.get(client);
      EventType type = EventType.TRANSACTION_PAYLOAD;
      events.setEventDataDeserializer(
          type, new BoundedPayloadDeserializer(events.getEventDataDeserializer(type)));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("The binlog client has no deserializer", e);
    }
  }

  @Override
  public TransactionPayloadEventData deserialize(ByteArrayInputStream in) throws IOException {
    if (in.available() <= MOST_BYTES) {
      byte[] body = in.read(in.available());
      if (unpackedBytes(WireFormat.wrap(body)) <= MOST_BYTES) {
        return (TransactionPayloadEventData) unbounded.deserialize(new ByteArrayInputStream(body));
      }
    }
    TransactionPayloadEventData none = new TransactionPayloadEventData();
    none.setUncompressedEvents(new ArrayList<>());
    return none;
  }

  /** The header is a list of fields, each with its type and its length. */
  private static long unpackedBytes(ByteBuffer in) {
    for (long field = WireFormat.lengthEncoded(in);
        field != 0;
        field = WireFormat.lengthEncoded(in)) {
      long length = WireFormat.lengthEncoded(in);
      if (field == TransactionPayloadEventDataDeserializer.OTW_PAYLOAD_UNCOMPRESSED_SIZE_FIELD) {
        return WireFormat.lengthEncoded(in);
      }
      WireFormat.skip(in, length);
    }
    return in.remaining();
  }
}
