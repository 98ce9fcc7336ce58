package io.icewake.postgres.local;

import static io.icewake.postgres.connection.PostgresErrorCode.LOCAL_POSTGRES_FAILED;

import com.sun.security.auth.module.UnixSystem;
import io.icewake.failure.SetupException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/**
 * A throwaway PostgreSQL server on a free loopback port, set up for logical replication. It is
 * stopped and deleted when it is closed or this JVM ends. Under root it runs as {@code nobody}.
 */
public final class LocalPostgres implements AutoCloseable {
  public static final String HOST = "127.0.0.1";
  public static final String SUPERUSER = "postgres";

  private static final String UNPRIVILEGED_USER = "nobody";
  private static final boolean ROOT = new UnixSystem().getUid() == 0;

  private final PostgresPrograms programs;
  private final String password;
  private final TemporaryFolder folder;
  private final int port = freePort();

  /** Reserves a folder and a port. The caller fills {@link #data()}, then calls {@link #start}. */
  public LocalPostgres(PostgresPrograms programs, String password) {
    this.programs = programs;
    this.password = password;
    this.folder =
        new TemporaryFolder(
            "icewake-pg", path -> command("pg_ctl", "stop", "-D", path + "/data", "-mimmediate"));
    handOver(folder.path());
  }

  /** Starts an empty server. Each setting is a line of postgresql.conf. */
  public static LocalPostgres create(PostgresPrograms programs, List<String> settings) {
    LocalPostgres server = new LocalPostgres(programs, UUID.randomUUID().toString());
    try {
      server.initialize();
      server.configure(settings);
      server.start();
      return server;
    } catch (RuntimeException e) {
      server.close();
      throw e;
    }
  }

  private void initialize() {
    run(
        "initdb",
        "--pgdata=" + data(),
        "--username=" + SUPERUSER,
        "--pwfile=" + write("password", password),
        "--auth-host=scram-sha-256",
        "--auth-local=trust",
        "--encoding=UTF8",
        "--locale=C",
        "--no-sync");
    configure(List.of("wal_level = logical", "fsync = off", "full_page_writes = off"));
  }

  /** Appends lines to postgresql.conf, for the next start or reload. */
  public void configure(List<String> settings) {
    try {
      Files.write(data().resolve("postgresql.conf"), settings, StandardOpenOption.APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Starts the server and waits until it takes connections. */
  public void start() {
    configure(
        List.of(
            "listen_addresses = '" + HOST + "'",
            "port = " + port,
            "unix_socket_directories = '" + folder().toString().replace("'", "''") + "'"));
    try {
      run("pg_ctl", "start", "-D", data().toString(), "-l", logFile().toString(), "-t", "120");
    } catch (SetupException e) {
      throw Subprocess.failure("PostgreSQL did not start. " + e.getMessage() + "\n" + log());
    }
  }

  /** Runs one of PostgreSQL's programs as the server's user, and returns what it printed. */
  public String run(String program, String... arguments) {
    return Subprocess.run(folder(), command(program, arguments));
  }

  private List<String> command(String program, String... arguments) {
    List<String> command = new ArrayList<>();
    if (ROOT) {
      command.addAll(
          List.of("su", "-s", "/bin/sh", "-c", "exec \"$0\" \"$@\"", "--", UNPRIVILEGED_USER));
    }
    command.add(programs.bin().resolve(program).toString());
    command.addAll(List.of(arguments));
    return command;
  }

  /** Writes a file under {@link #folder()} that only the server's user can read. */
  public Path write(String name, String content) {
    try {
      Path file = Files.writeString(folder().resolve(name), content);
      Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
      handOver(file);
      return file;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Connects as the superuser. */
  public Connection connect(String database) throws SQLException {
    return DriverManager.getConnection(
        "jdbc:postgresql://" + HOST + ":" + port + "/" + database, SUPERUSER, password);
  }

  /** The value of {@code source.url} for this database, as the superuser. */
  public String url(String database) {
    return "postgresql://" + SUPERUSER + ":" + password + "@" + HOST + ":" + port + "/" + database;
  }

  public PostgresPrograms programs() {
    return programs;
  }

  public int port() {
    return port;
  }

  public String password() {
    return password;
  }

  /** Holds the data folder, the log, and a Unix socket that needs no password. */
  public Path folder() {
    return folder.path();
  }

  public Path data() {
    return folder().resolve("data");
  }

  /** What the server has logged so far. */
  public String log() {
    try {
      return Files.exists(logFile()) ? Files.readString(logFile()) : "";
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    folder.close();
  }

  private Path logFile() {
    return folder().resolve("server.log");
  }

  private static void handOver(Path path) {
    if (ROOT) {
      try {
        Files.setOwner(
            path,
            FileSystems.getDefault()
                .getUserPrincipalLookupService()
                .lookupPrincipalByName(UNPRIVILEGED_USER));
      } catch (IOException e) {
        throw new SetupException(
            LOCAL_POSTGRES_FAILED,
            "PostgreSQL does not run as root, and the user 'nobody' cannot be given its files.",
            "Run this as an ordinary user.",
            e);
      }
    }
  }

  public static int freePort() {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
