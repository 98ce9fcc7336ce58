package io.icewake.mysql.debezium;

import com.github.shyiko.mysql.binlog.event.EventType;
import com.github.shyiko.mysql.binlog.event.TransactionPayloadEventData;
import com.github.shyiko.mysql.binlog.event.deserialization.EventDataDeserializer;
import com.github.shyiko.mysql.binlog.event.deserialization.EventDeserializer;
import com.github.shyiko.mysql.binlog.event.deserialization.TransactionPayloadEventDataDeserializer;
import com.github.shyiko.mysql.binlog.io.ByteArrayInputStream;
import io.icewake.mysql.connection.WireFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;

/**
 * Keeps MySQL's large compressed transactions from the connector, which would unpack all of one's
 * rows into memory at once.
 */
record BoundedPayloadDeserializer(EventDataDeserializer<?> unbounded)
    implements EventDataDeserializer<TransactionPayloadEventData> {
  private static final int MOST_BYTES = 4 << 20;

  static void install(EventDeserializer events) {
    EventType type = EventType.TRANSACTION_PAYLOAD;
    events.setEventDataDeserializer(
        type, new BoundedPayloadDeserializer(events.getEventDataDeserializer(type)));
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
