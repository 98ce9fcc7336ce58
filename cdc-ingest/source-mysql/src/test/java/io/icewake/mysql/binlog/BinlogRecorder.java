package io.icewake.mysql.binlog;

import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Records the binlogs in {@link #FOLDER} again, from the scripts beside them. It checks nothing,
 * and runs only when it is named with {@code -Dtest=BinlogRecorder}.
 */
class BinlogRecorder {
  static final Path FOLDER = Path.of("src/test/resources/recorded");

  /** They run in this order and in one session, and each fills one file of the binlog. */
  static final List<String> SCRIPTS =
      List.of(
          "transactions",
          "savepoints",
          "xa",
          "types",
          "ddl",
          "compression",
          "partial-rows",
          "gtids");

  static final String SERVER_UUID = "11111111-2222-3333-4444-555555555555";

  /** The binlog of a script, or with {@code .events} what the server says is in it. */
  static Path recording(Flavour flavour, String script, String suffix) {
    return FOLDER.resolve(flavour.name().toLowerCase(Locale.ROOT)).resolve(script + suffix);
  }

  static String binlogName(String script) {
    return "binlog.%06d".formatted(SCRIPTS.indexOf(script) + 1);
  }

  @ParameterizedTest
  @EnumSource
  void record(Flavour flavour) throws IOException, SQLException {
    try (MysqlServer server = MysqlServer.start(flavour, "--server-id=1")) {
      if (!server.isMariadb()) {
        server.crash();
        Files.writeString(server.data().resolve("auto.cnf"), "[auto]\nserver-uuid=" + SERVER_UUID);
        server.resume();
      }
      server
          .admin()
          .execute(flavour == Flavour.MYSQL ? "reset binary logs and gtids" : "reset master");
      try (Connection session = server.admin().connect()) {
        for (String script : SCRIPTS) {
          String sql = Files.readString(FOLDER.resolve(script + ".sql"));
          for (String statement : sql.replaceAll("(?m)^--.*\n", "").split(";\n")) {
            MysqlDatabase.execute(session, statement.strip());
          }
          MysqlDatabase.execute(session, "flush binary logs");
          save(server, flavour, script);
        }
      }
    }
  }

  private static void save(MysqlServer server, Flavour flavour, String script) throws IOException {
    String name = binlogName(script);
    Path binlog = recording(flavour, script, ".binlog");
    Files.createDirectories(binlog.getParent());
    Files.write(binlog, Files.readAllBytes(server.data().resolve(name)));
    Files.write(
        recording(flavour, script, ".events"),
        server.admin().query("show binlog events in '" + name + "'").stream()
            .map(
                row ->
                    String.join("\t", row.get(4), row.get(2), row.get(5).replace('\n', ' '))
                        .strip())
            .toList());
  }
}
