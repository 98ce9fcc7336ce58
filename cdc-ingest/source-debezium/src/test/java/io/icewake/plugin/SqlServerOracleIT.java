package io.icewake.plugin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.PluginFolder;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.plugin.loader.ConnectorPlugin;
import io.icewake.source.Source;
import io.icewake.testing.Tools;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Debezium's real connectors and drivers, as far as they go without a database. */
class SqlServerOracleIT {
  private static final String PASSWORD = "hunter2;{é}@/%41 \"";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "sqlserver://cdc:${P}@127.0.0.1:%d/erp?connectRetryCount=0&loginTimeout=1",
        "oracle://cdc:${P}@127.0.0.1:%d/cdb?pdb=erp"
      })
  void theSettingsOfTheLogAndOfACopyAreValidAndAClosedPortIsAnOutage(String url)
      throws IOException {
    int port;
    try (ServerSocket unused = listen()) {
      port = unused.getLocalPort();
    }
    Settings settings = settings(url.formatted(port));
    ConnectorPlugin plugin = new ConnectorPlugin(folder(settings), settings.source()::mask);
    ConnectorSettings properties = new ConnectorSettings(settings, plugin::connectorClass);

    // A connector tries to connect only if it finds no fault in its settings.
    for (Map<String, String> task :
        List.of(properties.forLog(), properties.forSnapshot("erp.a.b"))) {
      assertThatThrownBy(() -> plugin.validate(task))
          .isInstanceOf(OutageException.class)
          .hasMessageContainingAll("127.0.0.1", "port " + port)
          .hasMessageNotContaining("hunter2");
    }
  }

  @Test
  void sqlServersDriverLogsInAsTheUrlSaysAndARefusalIsNoOutage() throws IOException {
    List<String> login = new CopyOnWriteArrayList<>();
    try (ServerSocket server = listen()) {
      serve(server, client -> refuseLogin(client, login));
      String url =
          "jdbc:sqlserver://127.0.0.1\\SALES:%d;databaseName=my erp;user=cdc@x;password=${P};encrypt=false;applicationName={a;b}";

      assertThatThrownBy(() -> inspect(url.formatted(server.getLocalPort())))
          .isInstanceOf(SetupException.class)
          .hasMessageContaining("Login failed with ***")
          .hasMessageNotContaining("hunter2");
    }
    assertThat(login).startsWith("cdc@x", PASSWORD, "a;b", "my erp");
  }

  @ParameterizedTest
  @CsvSource({
    "oracle://c##cdc:${P}@127.0.0.1:%d/cdb.example?pdb=erp, (SERVICE_NAME=cdb.example)",
    "jdbc:oracle:thin:cdc/${P}@127.0.0.1:%d:ORCL, (SID=ORCL)",
    "jdbc:oracle:thin:cdc/${P}@//127.0.0.1:%d/erp?pool_connection_class=a, (POOL_CONNECTION_CLASS=a)"
  })
  void oraclesDriverAsksForTheUrlsServiceAndAHangUpIsAnOutage(String url, String descriptor)
      throws IOException {
    // As in the daemon, where the catalog's driver comes first.
    DriverManager.getDrivers();
    List<String> requests = new CopyOnWriteArrayList<>();
    try (ServerSocket server = listen()) {
      serve(server, client -> requests.add(connectDescriptor(client)));

      assertThatThrownBy(() -> inspect(url.formatted(server.getLocalPort())))
          .isInstanceOf(OutageException.class)
          .hasMessageNotContaining("hunter2");
    }
    assertThat(requests).first().asString().contains(descriptor);
  }

  private static void inspect(String url) {
    Settings settings = settings(url);
    try (Source source = PluginSource.sources(settings, folder(settings)).apply(settings)) {
      source.inspect();
    }
  }

  private static Settings settings(String url) {
    String connector = url.contains("oracle:") ? "oracle" : "sqlserver";
    Path folder = Tools.folder("plugin-" + connector);
    if (!Files.isDirectory(folder)) {
      throw Tools.missing("Debezium's plug-in " + connector);
    }
    String text =
        "source: {url: '%s', plugin: ., include: [a.*, 'b.(,?'], exclude: a.c}\ntarget: {warehouse: w}";
    return SettingsFile.parse(text.formatted(url), folder, Map.of("P", PASSWORD), 1L << 32);
  }

  private static PluginFolder folder(Settings settings) {
    return (PluginFolder) settings.source().location();
  }

  private static ServerSocket listen() throws IOException {
    return new ServerSocket(0, 10, InetAddress.getByName("127.0.0.1"));
  }

  private interface Session {
    void run(Socket client) throws IOException;
  }

  private static void serve(ServerSocket server, Session session) {
    new Thread(
            () -> {
              while (!server.isClosed()) {
                try (Socket client = server.accept()) {
                  session.run(client);
                } catch (IOException ended) {
                  // The test has closed the server, or the driver has hung up.
                }
              }
            })
        .start();
  }

  /** Reads packets of Oracle Net, each led by its length, until one has the descriptor. */
  private static String connectDescriptor(Socket client) throws IOException {
    DataInputStream in = new DataInputStream(client.getInputStream());
    StringBuilder text = new StringBuilder();
    while (text.indexOf("(DESCRIPTION=") < 0) {
      text.append(new String(in.readNBytes(in.readUnsignedShort() - 2), ISO_8859_1));
    }
    return text.toString();
  }

  /** Speaks PRELOGIN, LOGIN7 and the ERROR token of [MS-TDS], without TLS. */
  private static void refuseLogin(Socket client, List<String> login) throws IOException {
    receive(client);
    // The offsets of two options, version 16.0, and ENCRYPT_NOT_SUP.
    send(
        client,
        HexFormat.of().parseHex("00000b0006" + "0100110001" + "ff" + "100000000000" + "02"));
    ByteBuffer request = receive(client);
    // The offset and length of the user, the password, the application and the database.
    for (int field : new int[] {40, 44, 48, 68}) {
      byte[] bytes = new byte[2 * request.getShort(field + 2)];
      request.get(request.getShort(field), bytes);
      for (int at = 0; field == 44 && at < bytes.length; at++) {
        int swapped = (bytes[at] ^ 0xA5) & 0xFF;
        bytes[at] = (byte) (swapped << 4 | swapped >> 4);
      }
      login.add(new String(bytes, UTF_16LE));
    }
    String message = "Login failed with " + login.get(1);
    int length = 14 + 2 * message.length();
    ByteBuffer reply = ByteBuffer.allocate(3 + length + 13).order(ByteOrder.LITTLE_ENDIAN);
    reply.put((byte) 0xAA).putShort((short) length).putInt(18456).put((byte) 1).put((byte) 14);
    reply.putShort((short) message.length()).put(message.getBytes(UTF_16LE));
    reply.putShort((short) 0).putInt(1).put((byte) 0xFD).putShort((short) 2);
    send(client, reply.array());
  }

  private static ByteBuffer receive(Socket client) throws IOException {
    DataInputStream in = new DataInputStream(client.getInputStream());
    int length = (int) (in.readLong() >> 32) & 0xFFFF;
    return ByteBuffer.wrap(in.readNBytes(length - 8)).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static void send(Socket client, byte[] body) throws IOException {
    ByteBuffer packet = ByteBuffer.allocate(8 + body.length);
    packet.putShort((short) 0x0401).putShort((short) packet.capacity()).putInt(0x0100).put(body);
    client.getOutputStream().write(packet.array());
  }
}
