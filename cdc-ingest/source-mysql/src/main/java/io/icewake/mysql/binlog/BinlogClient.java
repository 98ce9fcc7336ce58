package io.icewake.mysql.binlog;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.connection.MysqlErrors;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.ddl.StatementParser;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.DeletedDomains;
import io.icewake.mysql.position.Gtid;
import io.icewake.mysql.position.MysqlGtids;
import io.icewake.mysql.types.MysqlCharsets;
import io.icewake.source.ChangeStream;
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
public final class BinlogClient {
  private static final String READING = "read the binary log";

  private final MysqlConnections connections;
  private final MysqlCharsets charsets;
  private final String database;
  private final ParentTables parents;
  private final MergeTables merges;
  private final IndirectWrites indirect;
  private final DeletedDomains domains;

  /** Takes a session for questions to the catalog. */
  public BinlogClient(
      MysqlConnections connections,
      SharedConnection catalog,
      MysqlCharsets charsets,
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
   * @param after from {@link BinlogContinuity#require}
   * @param end the end of the log by then
   * @param wanted the tables whose rows to give, beside those of the {@link #parents}
   */
  public ChangeStream open(
      BinlogPosition after,
      BinlogPosition end,
      Predicate<TableName> wanted,
      BinlogSettings settings) {
    long adoptAfter =
        end.gtids() instanceof MysqlGtids ? BinlogPosition.number(end.file()) : Long.MAX_VALUE;
    PositionTracker tracker = new PositionTracker(connections.server().id(), after, adoptAfter);
    BinlogDump dump = dump(requireNonNullElse(after.prepared(), after));
    return BinlogStream.start(
        settings.newQueue(),
        dump,
        sink -> {
          TransactionAssembler assembler =
              assembler(tracker, name -> id(name, wanted).or(() -> parents.find(name)), sink);
          // A quiet log would never show a reader that it has got as far as it wanted to.
          assembler.emitCommit(TimeUnit.MILLISECONDS.toMicros(System.currentTimeMillis()));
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
    Consumer<BinlogEvent> note =
        event -> {
          if (event.type() == BinlogEvent.MARIADB_GTID) {
            found.add(requireNonNull(GtidEvent.of(event).gtid()));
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
      Consumer<BinlogEvent> raw) {
    BinlogPosition start = after.withGtids(null);
    if (start.isBefore(end)) {
      PositionTracker tracker =
          new PositionTracker(connections.server().id(), start, Long.MAX_VALUE);
      TransactionAssembler assembler =
          assembler(tracker, name -> id(name, wanted), (event, bytes) -> events.accept(event));
      try (BinlogDump dump = dump(start)) {
        read(dump, assembler, raw, () -> !assembler.position().isBefore(end));
      }
    }
  }

  /** MariaDB starts a new file as it deletes a domain, which no survey may ever have seen. */
  private void noteDomains(BinlogEvent event, TransactionAssembler assembler) {
    if (event.type() == BinlogEvent.ROTATE) {
      domains.see(assembler.position().gtids());
    }
  }

  private BinlogDump dump(BinlogPosition after) {
    try {
      return new BinlogDump(connections, after);
    } catch (SQLException e) {
      throw connections.failure(READING, e);
    }
  }

  private Optional<String> id(TableName name, Predicate<TableName> wanted) {
    ServerInfo server = connections.server();
    return server.fold(name.schema()).equals(server.fold(database)) && wanted.test(name)
        ? Optional.of(server.fold(name.table()))
        : Optional.empty();
  }

  private TransactionAssembler assembler(
      PositionTracker tracker, Function<TableName, Optional<String>> wanted, EventSink sink) {
    StatementParser statements = new StatementParser(connections.server(), database, parents);
    Supplier<RowsEventRouter> routers =
        () -> new RowsEventRouter(new TableMapCache(connections.server(), wanted), merges);
    return new TransactionAssembler(
        tracker,
        routers.get(),
        new TransactionRereader(connections, routers),
        new StatementInterpreter(statements, merges, indirect),
        charsets,
        sink);
  }

  private void read(
      BinlogDump dump,
      TransactionAssembler assembler,
      Consumer<BinlogEvent> raw,
      BooleanSupplier done) {
    BinlogPosition start = assembler.position();
    try {
      while (!done.getAsBoolean()) {
        BinlogEvent event = dump.next();
        raw.accept(event);
        assembler.accept(event);
      }
    } catch (SQLException e) {
      // Later on, the next attempt will tell whether the refusal lasts.
      if (MysqlErrors.isLogRefused(e) && !start.isBefore(assembler.position())) {
        throw BinlogContinuity.gap(start, "the server says: " + MysqlErrors.reason(e));
      }
      throw connections.failure(READING, e);
    }
  }
}
