package io.icewake.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.config.SourceReader;
import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.source.ChangeStream;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** A database with a role that has only the documented privileges, and sources that follow it. */
final class Follower implements AutoCloseable {
  static final String PASSWORD = "s3cret-word";
  private static final Duration PATIENCE = Duration.ofSeconds(90);

  final Database database;
  final String user;
  final String slot;
  private final Deque<Runnable> closers = new ArrayDeque<>();
  private SourceReader reader = SourceReader.NATIVE;

  Follower(PostgresServer server) {
    database = server.newDatabase();
    user = "cdc_" + database.name();
    slot = "icewake_" + database.name();
    database.execute(
        "create role %s login replication password '%s'".formatted(user, PASSWORD),
        "create role owner_%s role %s".formatted(user, user),
        "grant create on database %s to %s".formatted(database.name(), user),
        "grant all on schema public to owner_" + user);
  }

  /** Chooses the reader of later sources. */
  Follower readingWith(SourceReader chosen) {
    reader = chosen;
    return this;
  }

  /** Runs transactions as the application's role, of which icewake's is a member. */
  void asOwner(String... transactions) {
    List<String> all = new ArrayList<>(List.of("set role owner_" + user));
    all.addAll(List.of(transactions));
    database.execute(all.toArray(String[]::new));
  }

  String url() {
    return database.url(user, PASSWORD);
  }

  /** Each setting is a line of the source section. */
  Source source(String... settings) {
    return sourceAt(url(), settings);
  }

  /** The same database and role on another server. */
  Source sourceOn(PostgresServer server) {
    return sourceAt(server.database(database.name()).url(user, PASSWORD));
  }

  Source sourceAt(String url, String... settings) {
    List<String> lines = new ArrayList<>(List.of(settings));
    lines.add("reader: " + reader.name().toLowerCase(Locale.ROOT));
    Source source = new PostgresSource(settings(url, lines.toArray(String[]::new)));
    closers.push(source::close);
    return source;
  }

  static Settings settings(String url, String... lines) {
    String yaml =
        "target: {warehouse: /warehouse}\nsource:\n  url: '%s'\n  %s\n"
            .formatted(url, String.join("\n  ", lines));
    return SettingsFile.parse(yaml, Path.of("/"), Map.of(), 4L << 30);
  }

  static LogPosition establish(Source source) {
    LogPosition start = source.initializeLog();
    source.discoverTables();
    return start;
  }

  ChangeStream open(Source source, LogPosition after) {
    ChangeStream log = source.openLog(after);
    closers.push(log::close);
    return log;
  }

  /** All events up to and with a new heartbeat. */
  static List<LogEvent> drain(Source source, ChangeStream log) {
    return readTo(log, source.heartbeat());
  }

  static List<LogEvent> readTo(ChangeStream log, LogPosition end) {
    Instant deadline = Instant.now().plus(PATIENCE);
    List<LogEvent> events = new ArrayList<>();
    while (events.isEmpty()
        || !(events.get(events.size() - 1) instanceof LogEvent.Commit commit)
        || commit.position().isBefore(end)) {
      assertThat(Instant.now()).as("waiting for the log to reach %s", end).isBefore(deadline);
      events.addAll(log.poll(Duration.ofMillis(200)));
    }
    return events;
  }

  /** Polls until the log throws, or for longer than any test should need. */
  static void readOn(ChangeStream log) {
    Instant deadline = Instant.now().plus(PATIENCE);
    while (Instant.now().isBefore(deadline)) {
      log.poll(Duration.ofMillis(200));
    }
  }

  static LogPosition end(List<LogEvent> events) {
    return ((LogEvent.Commit) events.get(events.size() - 1)).position();
  }

  static List<PgOutputRow> rows(List<LogEvent> events) {
    return events.stream()
        .filter(PgOutputRow.class::isInstance)
        .map(PgOutputRow.class::cast)
        .toList();
  }

  /** Each row as in {@code UPDATE [1] [2]}. */
  static List<String> changes(List<LogEvent> events) {
    return rows(events).stream()
        .map(
            row ->
                "%s %s %s"
                    .formatted(
                        row.operation(),
                        Arrays.toString(row.before()),
                        Arrays.toString(row.after())))
        .toList();
  }

  static List<String> tables(DiscoveredTables inventory) {
    return inventory.tables().stream().map(table -> table.name().table()).toList();
  }

  String slotColumn(String column) {
    return database.value(
        "select %s from pg_replication_slots where slot_name = '%s'".formatted(column, slot));
  }

  static void await(Database database, String condition) {
    Instant deadline = Instant.now().plus(PATIENCE);
    while (!"t".equals(database.value("select (" + condition + ")"))) {
      assertThat(Instant.now()).as(condition).isBefore(deadline);
      LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
    }
  }

  /** Closes every log and source so far. */
  @Override
  public void close() {
    while (!closers.isEmpty()) {
      closers.pop().run();
    }
  }
}
