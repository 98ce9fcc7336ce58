package io.icewake.mysql;

import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.SetupException;
import io.icewake.mysql.connection.WireFormat;
import io.icewake.source.LogPosition;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.zip.CRC32;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Events of later releases, made by rewriting a rows event in the file of a server of our own. */
class UnknownEventsIT {
  private static final int TYPE = 4;
  private static final int FLAGS = 17;
  private static final int BODY = 19;
  private static final byte ROWS_FRAGMENT = (byte) 172;
  private static MysqlServer server;

  @BeforeAll
  static void start() {
    server = MysqlServer.start(Flavour.MARIADB);
  }

  @AfterAll
  static void stop() {
    server.close();
  }

  @Test
  void anEventOfAnUnknownTypeStopsTheLogBeforeItsTransaction() throws IOException {
    for (byte type : new byte[] {(byte) 200, ROWS_FRAGMENT}) {
      try (Follower follower = afterRewriting(event -> event.put(TYPE, type))) {
        LogPosition before = follower.position();

        assertThatThrownBy(follower::catchUp)
            .isInstanceOf(SetupException.class)
            .hasMessageContaining("an event of type " + (type & 0xFF));
        assertThat(follower.position()).isEqualByComparingTo(before);
      }
    }
  }

  @Test
  void anEventThatTheServerMarksAsIgnorableIsPassedOver() throws IOException {
    try (Follower follower =
        afterRewriting(event -> event.put(TYPE, (byte) 200).putShort(FLAGS, (short) 0x80))) {
      assertThat(follower.catchUp()).isEmpty();
      assertThat(follower.rows()).containsExactly(List.of("2"));
    }
  }

  @Test
  void aFragmentOfALargeEventCostsItsTableANewCopy() throws IOException {
    try (Follower follower =
        afterRewriting(
            event ->
                event.put(TYPE, ROWS_FRAGMENT).position(BODY).putInt(2).putInt(1).put((byte) 1))) {
      assertThat(follower.catchUp()).get().asString().contains("fragments");
    }
  }

  private static Follower afterRewriting(Consumer<ByteBuffer> change) throws IOException {
    MysqlDatabase database = server.newDatabase();
    database.execute("create table t (id int); flush binary logs");
    Follower follower = new Follower(database, "t");
    follower.pause();
    String name = database.value("show master status");
    database.execute("insert into t values (1); flush binary logs; insert into t values (2)");
    List<String> rows =
        database.query("show binlog events in '" + name + "'").stream()
            .filter(event -> event.get(2).startsWith("Write_rows"))
            .findFirst()
            .orElseThrow();
    int start = Integer.parseInt(rows.get(1));
    int checked = Integer.parseInt(rows.get(4)) - start - Integer.BYTES;
    Path file = server.data().resolve(name);
    byte[] log = Files.readAllBytes(file);
    change.accept(WireFormat.wrap(log).slice(start, checked).order(WireFormat.wrap(log).order()));
    CRC32 checksum = new CRC32();
    checksum.update(log, start, checked);
    WireFormat.wrap(log).putInt(start + checked, (int) checksum.getValue());
    Files.write(file, log, WRITE);
    follower.reopen();
    return follower;
  }
}
