package io.icewake.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.sun.security.auth.module.UnixSystem;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * A real, throwaway MySQL or MariaDB server, in a time zone of its own. It ends when it is closed
 * or the JVM dies.
 */
public final class MysqlServer implements AutoCloseable {
  /** Runs the server until its input ends, which it also does when this JVM is killed. */
  private static final String KEEPER = "\"$@\" </dev/null & read -r _; kill -9 $!; wait";

  private static final String SWEEPER = "read -r _; sleep 1; rm -rf \"$1\"";
  private static final boolean ROOT = new UnixSystem().getUid() == 0;
  private static final AtomicInteger NUMBERS = new AtomicInteger();
  private static final Map<Flavour, MysqlServer> SHARED = new HashMap<>();

  private final Flavour flavour;
  private final int port;
  private final int id = NUMBERS.incrementAndGet();
  private final Path folder;
  private final Process sweeper;
  private final List<String> options = new ArrayList<>();
  private Process keeper;

  /** The servers that bin/test installs. */
  public enum Flavour {
    /** MySQL 9, with GTIDs. */
    MYSQL,
    /** MySQL 8.0, without GTIDs. */
    MYSQL_8,
    MARIADB
  }

  private MysqlServer(Flavour flavour) throws IOException {
    this.flavour = flavour;
    program("d");
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = socket.getLocalPort();
    }
    folder = Files.createTempDirectory("icewake-mysql").toRealPath();
    sweeper = new ProcessBuilder("sh", "-c", SWEEPER, "sh", folder.toString()).start();
    if (ROOT) {
      run(List.of("chown", "nobody", folder.toString()));
    }
  }

  /** Starts an empty server with these options besides the usual ones. */
  public static MysqlServer start(Flavour flavour, String... options) {
    try {
      MysqlServer server = new MysqlServer(flavour);
      server.initialize();
      server.resume(options);
      return server;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A server that all tests of this JVM share. To restart or reconfigure one, start your own. */
  public static synchronized MysqlServer shared(Flavour flavour) {
    return SHARED.computeIfAbsent(flavour, MysqlServer::start);
  }

  public MysqlDatabase newDatabase() {
    String name = "db" + NUMBERS.incrementAndGet();
    admin().execute("create database " + name + " character set utf8mb4");
    return new MysqlDatabase(this, name);
  }

  /** For statements about the whole server. */
  public MysqlDatabase admin() {
    return new MysqlDatabase(this, "mysql");
  }

  /** Starts a server that replicates all that this one has done and will do, by GTID. */
  public MysqlServer replica(String... options) {
    MysqlServer replica = start(flavour, options);
    if (isMariadb()) {
      String change =
          "change master to master_host = '127.0.0.1', master_port = %d, master_user = 'root', master_use_gtid = slave_pos";
      replica.admin().execute(change.formatted(port), "start slave");
    } else {
      String change =
          "change replication source to source_host = '127.0.0.1', source_port = %d, source_user = 'root', source_auto_position = 1";
      replica.admin().execute(change.formatted(port), "start replica");
    }
    return replica;
  }

  /** Waits until this replica has all that its primary has, and then stops replicating. */
  public void promoteAfter(MysqlServer primary) {
    String done =
        primary.admin().value(isMariadb() ? "select @@gtid_binlog_pos" : "select @@gtid_executed");
    String wait = isMariadb() ? "master_gtid_wait" : "wait_for_executed_gtid_set";
    if (!admin().value("select %s('%s', 120)".formatted(wait, done)).equals("0")) {
      throw new IllegalStateException("The replica did not catch up. " + log());
    }
    admin().execute("stop replica");
  }

  /** Ends the server as a power cut would, except that what it has written stays. */
  public void crash() {
    end(keeper);
  }

  /** Starts again on the same port, with more options. */
  public void resume(String... more) {
    options.addAll(List.of(more));
    List<String> command = new ArrayList<>(List.of("sh", "-c", KEEPER, "sh"));
    command.addAll(command(program("d")));
    command.addAll(
        List.of(
            "--bind-address=127.0.0.1",
            "--port=" + port,
            "--socket=" + folder.resolve("socket"),
            "--server-id=" + id,
            "--log-bin=binlog",
            "--relay-log=relay",
            "--sync-binlog=0",
            "--innodb-flush-log-at-trx-commit=2",
            "--skip-performance-schema",
            "--max-allowed-packet=1G",
            "--default-time-zone=+05:45"));
    command.addAll(
        switch (flavour) {
          case MYSQL -> List.of("--mysqlx=OFF", "--gtid-mode=ON", "--enforce-gtid-consistency=ON");
          case MYSQL_8 -> List.of("--mysqlx=OFF");
          case MARIADB -> List.of("--binlog-format=ROW", "--binlog-expire-logs-seconds=604800");
        });
    command.addAll(options);
    keeper = launch(command);
    awaitConnection();
  }

  public boolean isMariadb() {
    return flavour == Flavour.MARIADB;
  }

  public int port() {
    return port;
  }

  /** Where MySQL keeps the certificates that it has made for itself. */
  public Path data() {
    return folder.resolve("data");
  }

  @Override
  public void close() {
    end(keeper);
    end(sweeper);
  }

  private void initialize() {
    List<String> command = command(program(isMariadb() ? "-install-db" : "d"));
    command.addAll(
        isMariadb()
            ? List.of("--skip-test-db", "--auth-root-authentication-method=normal")
            : List.of("--initialize-insecure"));
    run(command);
  }

  private List<String> command(String program) {
    List<String> command =
        new ArrayList<>(List.of(program, "--no-defaults", "--datadir=" + data()));
    // A server that starts deletes every temporary table in its folder, whoever made it.
    command.add("--tmpdir=" + data().getParent());
    if (ROOT) {
      command.add("--user=nobody");
    }
    return command;
  }

  private String program(String suffix) {
    Stream<Path> candidates =
        isMariadb()
            ? Stream.of((System.getenv("PATH") + ":/usr/sbin").split(":", -1))
                .map(place -> Path.of(place, "mariadb" + suffix))
            : Stream.of(
                Tools.folder(flavour == Flavour.MYSQL ? "mysql-9" : "mysql-8.0")
                    .resolve("bin/mysqld"));
    return candidates
        .filter(Files::isExecutable)
        .findFirst()
        .orElseThrow(() -> Tools.missing("The server " + flavour))
        .toString();
  }

  private void run(List<String> command) {
    if (launch(command).onExit().join().exitValue() != 0) {
      throw new IllegalStateException(command + " failed. " + log());
    }
  }

  private Process launch(List<String> command) {
    try {
      return new ProcessBuilder(command)
          .directory(folder.toFile())
          .redirectErrorStream(true)
          .redirectOutput(ProcessBuilder.Redirect.appendTo(folder.resolve("log").toFile()))
          .start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void awaitConnection() {
    long deadline = System.nanoTime() + Duration.ofMinutes(2).toNanos();
    while (true) {
      try {
        admin().connect().close();
        return;
      } catch (SQLException e) {
        if (System.nanoTime() > deadline
            || keeper.children().findAny().isEmpty() && log().contains("Aborting")) {
          throw new IllegalStateException("The server did not start. " + log(), e);
        }
        LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
      }
    }
  }

  private String log() {
    try {
      return Files.readString(folder.resolve("log"), ISO_8859_1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void end(Process process) {
    try {
      process.getOutputStream().close();
      process.onExit().join();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
