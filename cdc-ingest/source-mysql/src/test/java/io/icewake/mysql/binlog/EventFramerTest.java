package io.icewake.mysql.binlog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.mysql.connection.WireFormat;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EventFramerTest {
  private static final int LENGTH = 40;

  private final EventFramer framer = new EventFramer();

  @BeforeEach
  void turnChecksumsOn() throws SQLException {
    ByteBuffer description = event(BinlogEvent.FORMAT_DESCRIPTION, 1);
    framer.frame(description.putShort(BinlogEvent.HEADER, (short) 4).put(LENGTH - 5, (byte) 1));
  }

  @ParameterizedTest
  @ValueSource(ints = {BinlogEvent.HEARTBEAT, BinlogEvent.HEARTBEAT_2, BinlogEvent.ROTATE})
  void anEventThatTheServerMakesUpNeedsNoChecksum(int type) throws SQLException {
    assertThat(framer.frame(event(type, 0)).type()).isEqualTo(type);
  }

  @ParameterizedTest
  @ValueSource(ints = {BinlogEvent.HEARTBEAT, BinlogEvent.ROTATE, BinlogEvent.FORMAT_DESCRIPTION})
  void anEventWhoseTypeIsDamagedDoesNotPassForOneWithNoChecksum(int type) {
    assertThatThrownBy(() -> framer.frame(event(type, 1_700_000_000)))
        .hasMessageContaining("checksum");
  }

  private static ByteBuffer event(int type, int seconds) {
    return WireFormat.wrap(new byte[LENGTH]).putInt(0, seconds).put(4, (byte) type);
  }
}
