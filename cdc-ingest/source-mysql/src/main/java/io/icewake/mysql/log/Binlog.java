package io.icewake.mysql.log;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.icewake.jdbc.Session;
import io.icewake.mysql.connect.Connections;
import io.icewake.mysql.connect.Errors;
import io.icewake.mysql.connect.Server;
import io.icewake.mysql.ddl.Statements;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.DeletedDomains;
import io.icewake.mysql.position.Gtid;
import io.icewake.mysql.position.MysqlGtids;
import io.icewake.mysql.types.Charsets;
import io.icewake.source.Log;
import io.icewake.source.LogEvent;
import io.icewake.source.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Opens readers of one database's part of the log. */
public final class Binlog {
  private static final String READING = "read the binary log";

  private final Connections connections;
  private final Charsets charsets;
  private final String database;
  private final ParentTables parents;
  private final MergeTables merges;
  private final IndirectWrites indirect;
  private final DeletedDomains domains;

  /** Takes a session for questions to the catalog. */
  public Binlog(
      Connections connections,
      Session catalog,
      Charsets charsets,
      String database,
      ParentTables parents,
      DeletedDomains domains) {
    this.domains = domains;
    merges = new MergeTables(catalog, connections::server, database);
    indirect = new IndirectWrites(catalog, connections::server, database);
    this.parents = parents;
    this.connections = connections;
    this.charsets = charsets;
    this.database = database;
  }

  public MergeTables merges() {
    return merges;
  }

  public DeletedDomains domains() {
    return domains;
  }

  public ParentTables parents() {
    return parents;
  }

  /**
   * Reads ahead on a thread of its own.
   *
   * @param after from {@link Continuity#require}
   * @param end the end of the log by then
   * @param wanted the tables whose rows to give, beside those of the {@link #parents}
   */
  public Log open(
      BinlogPosition after,
      BinlogPosition end,
      Predicate<TableName> wanted,
      ReaderSettings settings) {
    long adoptAfter =
        end.gtids() instanceof MysqlGtids ? BinlogPosition.number(end.file()) : Long.MAX_VALUE;
    Progress progress = new Progress(connections.server().id(), after, adoptAfter);
    Dump dump = dump(requireNonNullElse(after.prepared(), after));
    return BinlogReader.start(
        settings.newQueue(),
        dump,
        sink -> {
          Assembler assembler =
              assembler(progress, name -> id(name, wanted).or(() -> parents.find(name)), sink);
          // A quiet log would never show a reader that it has got as far as it wanted to.
          assembler.report(TimeUnit.MILLISECONDS.toMicros(System.currentTimeMillis()));
          read(dump, assembler, event -> noteDomains(event, assembler), () -> false);
        });
  }

  /** Reads from one place in this server's files to another, on the calling thread. */
  public void read(
      BinlogPosition after,
      BinlogPosition end,
      Predicate<TableName> wanted,
      Consumer<LogEvent> events) {
    read(after, end, wanted, events, event -> {});
  }

  /** The transactions from one place in a MariaDB server's files to another. */
  public List<Gtid> transactions(BinlogPosition after, BinlogPosition end) {
    List<Gtid> found = new ArrayList<>();
    Consumer<Event> note =
        event -> {
          if (event.type() == Event.MARIADB_GTID) {
            found.add(requireNonNull(Opening.of(event).gtid()));
            event.body().rewind();
          }
        };
    read(after, end, table -> false, event -> {}, note);
    return found;
  }

  private void read(
      BinlogPosition after,
      BinlogPosition end,
      Predicate<TableName> wanted,
      Consumer<LogEvent> events,
      Consumer<Event> raw) {
    BinlogPosition start = after.withGtids(null);
    if (start.isBefore(end)) {
      Progress progress = new Progress(connections.server().id(), start, Long.MAX_VALUE);
      Assembler assembler =
          assembler(progress, name -> id(name, wanted), (event, bytes) -> events.accept(event));
      try (Dump dump = dump(start)) {
        read(dump, assembler, raw, () -> !assembler.position().isBefore(end));
      }
    }
  }

  /** MariaDB starts a new file as it deletes a domain, which no survey may ever have seen. */
  private void noteDomains(Event event, Assembler assembler) {
    if (event.type() == Event.ROTATE) {
      domains.see(assembler.position().gtids());
    }
  }

  private Dump dump(BinlogPosition after) {
    try {
      return new Dump(connections, after);
    } catch (SQLException e) {
      throw connections.failure(READING, e);
    }
  }

  private Optional<String> id(TableName name, Predicate<TableName> wanted) {
    Server server = connections.server();
    return server.fold(name.schema()).equals(server.fold(database)) && wanted.test(name)
        ? Optional.of(server.fold(name.table()))
        : Optional.empty();
  }

  private Assembler assembler(
      Progress progress, Function<TableName, Optional<String>> wanted, Sink sink) {
    Statements statements = new Statements(connections.server(), database, parents);
    Supplier<RowRouter> routers =
        () -> new RowRouter(new TableMaps(connections.server(), wanted), merges);
    return new Assembler(
        progress,
        routers.get(),
        new TransactionRereader(connections, routers),
        new StatementEffects(statements, merges, indirect),
        charsets,
        sink);
  }

  private void read(Dump dump, Assembler assembler, Consumer<Event> raw, BooleanSupplier done) {
    BinlogPosition start = assembler.position();
    try {
      while (!done.getAsBoolean()) {
        Event event = dump.next();
        raw.accept(event);
        assembler.accept(event);
      }
    } catch (SQLException e) {
      // Later on, the next attempt will tell whether the refusal lasts.
      if (Errors.isLogRefused(e) && !start.isBefore(assembler.position())) {
        throw Continuity.gap(start, "the server says: " + Errors.reason(e));
      }
      throw connections.failure(READING, e);
    }
  }
}
