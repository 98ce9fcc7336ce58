package io.icewake.mysql.connection;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.mariadb.jdbc.client.Completion;
import org.mariadb.jdbc.client.Context;
import org.mariadb.jdbc.client.socket.Reader;
import org.mariadb.jdbc.client.socket.Writer;
import org.mariadb.jdbc.client.util.ClosableLock;
import org.mariadb.jdbc.export.ExceptionFactory;
import org.mariadb.jdbc.message.ClientMessage;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The packets that answer one command, read from the driver's own connection. The binlog thus has
 * the same TLS and login as every query, and a copy skips JDBC's conversions.
 *
 * <p>The connection can be used again only once {@link #next} has given null.
 */
public final class PacketReader {
  /** What the server sends before each packet. */
  public static final int HEADER_BYTES = 4;

  private static final Logger LOG = LoggerFactory.getLogger(PacketReader.class);
  private static final int QUERY = 3;
  private static final byte ERROR = (byte) 0xFF;
  private static final byte END = (byte) 0xFE;
  private static final int LONGEST_PACKET = 0xFFFFFF;

  private final Connection connection;
  private final Reader reader;

  private PacketReader(Connection connection, Reader reader) {
    this.connection = connection;
    this.reader = reader;
  }

  /** Sends a command of the client protocol. */
  public static PacketReader send(Connection connection, byte[] command) throws SQLException {
    List<Completion> answers = driver(connection).getClient().execute(new Command(command), false);
    return new PacketReader(connection, ((Answer) answers.get(0)).reader());
  }

  /** Sends a query. Each packet is then a row of length-prefixed texts. */
  public static PacketReader rows(Connection connection, String sql) throws SQLException {
    byte[] text = sql.getBytes(UTF_8);
    PacketReader packets =
        send(connection, ByteBuffer.allocate(1 + text.length).put((byte) QUERY).put(text).array());
    long columns = WireFormat.lengthEncoded(requireNonNull(packets.next()));
    boolean hasSeparator = !driver(connection).getContext().isEofDeprecated();
    for (long skipped = hasSeparator ? -1 : 0; skipped < columns; skipped++) {
      packets.next();
    }
    return packets;
  }

  /** The next packet, little-endian and in an array of its own, or null at the end. */
  public @Nullable ByteBuffer next() throws SQLException {
    byte[] packet;
    try {
      packet = reader.readPacket(false);
    } catch (IOException e) {
      throw new SQLException(e.getMessage(), "08000", e);
    }
    if (packet[0] == ERROR) {
      int code = (int) WireFormat.little(WireFormat.wrap(packet).position(1), 2);
      int start = packet[3] == '#' ? 9 : 3;
      throw new SQLException(new String(packet, start, packet.length - start, UTF_8), "", code);
    }
    return packet[0] == END && packet.length < LONGEST_PACKET ? null : WireFormat.wrap(packet);
  }

  /**
   * Closes the socket under a read that is waiting, which the driver's own abort would wait for.
   */
  public void closeSocket() {
    try {
      // With a timeout, closing a TLS socket would wait for the server's next byte.
      connection.setNetworkTimeout(Runnable::run, 0);
      reader.close();
    } catch (IOException | SQLException e) {
      LOG.debug("Cannot close a connection", e);
    }
  }

  private static org.mariadb.jdbc.Connection driver(Connection connection) throws SQLException {
    return connection.unwrap(org.mariadb.jdbc.Connection.class);
  }

  private record Answer(Reader reader) implements Completion {}

  private record Command(byte[] bytes) implements ClientMessage {
    @Override
    public int encode(Writer writer, Context context) throws IOException {
      writer.initPacket();
      writer.writeBytes(bytes);
      writer.flush();
      return 1;
    }

    @Override
    public Completion readPacket(
        org.mariadb.jdbc.Statement statement,
        int fetchSize,
        long maxRows,
        int concurrency,
        int type,
        boolean closeOnCompletion,
        Reader reader,
        Writer writer,
        Context context,
        ExceptionFactory exceptions,
        ClosableLock lock,
        boolean trace,
        ClientMessage message,
        Consumer<String> redirect) {
      return new Answer(reader);
    }
  }
}
