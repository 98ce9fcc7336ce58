package io.icewake.testing;

import io.icewake.failure.SetupException;
import io.icewake.postgres.local.LocalPostgres;
import io.icewake.postgres.local.MavenPostgres;
import io.icewake.postgres.local.PostgresPrograms;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.postgresql.util.PasswordUtil;

/** A real, throwaway PostgreSQL server. It ends when it is closed or the JVM dies. */
public final class PostgresServer implements AutoCloseable {
  private static final List<String> SETTINGS =
      List.of("max_replication_slots = 100", "max_wal_senders = 40", "shared_buffers = 64MB");
  private static final AtomicInteger DATABASES = new AtomicInteger();
  private static MavenPostgres fromMaven;

  private final LocalPostgres server;

  private PostgresServer(LocalPostgres server) {
    this.server = server;
  }

  /** Starts the machine's own version, or else 14. Each setting is a line of postgresql.conf. */
  public static PostgresServer start(String... settings) {
    return start(
        PostgresPrograms.installed().stream().findFirst().orElseGet(() -> programs(14)), settings);
  }

  /** Starts this major version. Version 18 comes with pgvector. */
  public static PostgresServer start(int major, String... settings) {
    return start(programs(major), settings);
  }

  private static PostgresServer start(PostgresPrograms programs, String... settings) {
    PostgresServer started =
        new PostgresServer(
            LocalPostgres.create(
                programs, Stream.concat(SETTINGS.stream(), Stream.of(settings)).toList()));
    started.cheapenLogin();
    return started;
  }

  /**
   * SCRAM's usual 4,096 rounds are over half the cost of a connection, and tests open thousands.
   */
  private void cheapenLogin() {
    String verifier = PasswordUtil.encodeScramSha256(password().toCharArray(), 1, new byte[16]);
    database("postgres")
        .execute("set synchronous_commit = local; alter role postgres password '" + verifier + "'");
  }

  private static PostgresPrograms programs(int major) {
    return PostgresPrograms.in(Tools.folder("postgresql-" + major).resolve("bin"))
        .or(() -> installed(major))
        .or(() -> major == 14 ? fromMaven() : Optional.empty())
        .orElseThrow(() -> Tools.missing("PostgreSQL " + major));
  }

  private static Optional<PostgresPrograms> installed(int major) {
    return PostgresPrograms.installed().stream().filter(one -> one.major() == major).findFirst();
  }

  /** Only the server's own three programs, unpacked once and removed when this JVM ends. */
  private static synchronized Optional<PostgresPrograms> fromMaven() {
    try {
      if (fromMaven == null) {
        fromMaven = new MavenPostgres();
      }
      return Optional.of(fromMaven.programs());
    } catch (SetupException e) {
      System.err.println(e.getMessage());
      return Optional.empty();
    }
  }

  /** Creates an empty database with a name of its own, and so with its own slot name. */
  public Database newDatabase() {
    return newDatabase("db" + DATABASES.incrementAndGet());
  }

  public Database newDatabase(String name) {
    database("postgres").execute("create database \"" + name.replace("\"", "\"\"") + "\"");
    return database(name);
  }

  /** A database that exists already. */
  public Database database(String name) {
    return new Database(this, name);
  }

  Connection connect(String database) throws SQLException {
    return server.connect(database);
  }

  /** Shuts down cleanly. Like any PostgreSQL, it waits for log readers to confirm what it sent. */
  public void stop() {
    control("stop", "-mfast");
  }

  /** Ends the server with no checkpoint, so that its next start must recover. */
  public void crash() {
    control("stop", "-mimmediate");
  }

  /** Starts again, on the same port, after {@link #stop} or {@link #crash}. */
  public void resume() {
    server.start();
  }

  /** Restarts cleanly, with these lines added to postgresql.conf. */
  public void restart(String... settings) {
    stop();
    server.configure(List.of(settings));
    resume();
  }

  public void crashAndRestart() {
    crash();
    resume();
  }

  /** Replaces the rules for TCP connections in pg_hba.conf, and restarts. */
  public void restartWithAccessRules(String... rules) {
    List<String> lines = new ArrayList<>(List.of("local all all trust"));
    lines.add("local replication all trust");
    lines.addAll(List.of(rules));
    write("data/pg_hba.conf", String.join("\n", lines) + "\n");
    restart();
  }

  /** Takes a base backup, as a stopped server on its own port. Start it with {@link #resume}. */
  public PostgresServer backup(String... backupOptions) {
    if (!Files.exists(bin().resolve("pg_basebackup"))) {
      throw Tools.missing("pg_basebackup " + major());
    }
    LocalPostgres copy = new LocalPostgres(server.programs(), password());
    List<String> arguments = new ArrayList<>(List.of(backupOptions));
    arguments.addAll(List.of("--pgdata=" + copy.data(), "--checkpoint=fast", "--no-sync"));
    arguments.add(
        "--dbname=host=%s port=%d user=postgres dbname=postgres"
            .formatted(server.folder(), port()));
    copy.run("pg_basebackup", arguments.toArray(String[]::new));
    return new PostgresServer(copy);
  }

  /** Starts a streaming standby that follows this server through a new physical slot. */
  public PostgresServer standby(String slot, String... settings) {
    PostgresServer standby = backup("--write-recovery-conf", "--create-slot", "--slot=" + slot);
    standby.server.configure(List.of(settings));
    standby.resume();
    return standby;
  }

  public void promote() {
    control("promote", "--wait");
  }

  private void control(String action, String option) {
    run("pg_ctl", action, option, "--pgdata=" + data());
  }

  /** Runs a program from {@link #bin()} as the server's user, and returns what it printed. */
  public String run(String program, String... arguments) {
    return server.run(program, arguments);
  }

  /** Writes a file that only the server can read, such as {@code data/server.key}. */
  public Path write(String name, String content) {
    return server.write(name, content);
  }

  public int major() {
    return server.programs().major();
  }

  public int port() {
    return server.port();
  }

  /** The password of the superuser, {@code postgres}. */
  public String password() {
    return server.password();
  }

  public Path bin() {
    return server.programs().bin();
  }

  public Path data() {
    return server.data();
  }

  public String log() {
    return server.log();
  }

  @Override
  public void close() {
    server.close();
  }
}
