package io.icewake.mysql.binlog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.mysql.connection.WireFormat;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class EventFramerTest {
  private static final int LENGTH = 40;

  private final EventFramer framer = new EventFramer();

  @BeforeEach
  void turnChecksumsOn() throws SQLException {
    framer.frame(event(BinlogEvent.FORMAT_DESCRIPTION, 1).put(LENGTH - 5, (byte) 1));
  }

  @Test
  void aHeartbeatNeedsNoChecksum() throws SQLException {
    assertThat(framer.frame(event(BinlogEvent.HEARTBEAT, 0)).type())
        .isEqualTo(BinlogEvent.HEARTBEAT);
  }

  @Test
  void anEventWhoseTypeIsDamagedDoesNotPassForAHeartbeat() {
    assertThatThrownBy(() -> framer.frame(event(BinlogEvent.HEARTBEAT, 1_700_000_000)))
        .hasMessageContaining("checksum");
  }

  private static ByteBuffer event(int type, int seconds) {
    return WireFormat.wrap(new byte[LENGTH]).putInt(0, seconds).put(4, (byte) type);
  }
}
