package io.icewake.mysql.binlog;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.icewake.failure.SetupException;
import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.binlog.TransactionAssembler.Statements;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.connection.MysqlErrors;
import io.icewake.mysql.ddl.SqlStatement;
import io.icewake.mysql.ddl.TableEffect;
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
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Opens readers of the captured tables' part of the binlog, and holds what they share. */
public record BinlogClient(
    MysqlConnections connections,
    MysqlCharsets charsets,
    CapturedTables tables,
    DeletedDomains domains,
    MergeTables merges,
    StatementInterpreter statements,
    TableAliases aliases) {
  private static final String READING = "read the binary log";

  /** Does not connect yet. */
  public static BinlogClient of(
      MysqlConnections connections,
      SharedConnection catalog,
      MysqlCharsets charsets,
      CapturedTables tables,
      DeletedDomains domains) {
    MergeTables merges = new MergeTables(catalog, tables);
    StatementInterpreter statements = new StatementInterpreter(catalog, tables, merges);
    return new BinlogClient(
        connections, charsets, tables, domains, merges, statements, new TableAliases());
  }

  /**
   * Reads the events of the captured tables ahead, on a thread of its own.
   *
   * @param after from {@link BinlogContinuity#require}
   * @param end the end of the binlog by then
   * @param values is closed with the stream
   */
  public ChangeStream open(
      BinlogPosition after, BinlogPosition end, BinlogSettings settings, RowValueSource values) {
    long adoptAfter =
        end.gtids() instanceof MysqlGtids ? BinlogPosition.number(end.file()) : Long.MAX_VALUE;
    BinlogDump dump = dump(requireNonNullElse(after.prepared(), after));
    return BinlogStream.start(
        settings.newQueue(),
        dump,
        values,
        sink -> {
          TransactionAssembler assembler =
              assembler(
                  after,
                  adoptAfter,
                  tables::isCaptured,
                  values,
                  new OutsideWrites(this),
                  aliases.repeating(sink));
          // A quiet binlog would never show a reader that it has got as far as it wanted to.
          assembler.emitCommit(TimeUnit.MILLISECONDS.toMicros(System.currentTimeMillis()));
          read(dump, assembler, event -> noteDomains(event, assembler), () -> false);
        });
  }

  /** Reads between two offsets in this server's files, with the rows of the tables of some ids. */
  public void read(
      BinlogPosition after, BinlogPosition end, Set<String> rowsOf, Consumer<LogEvent> events) {
    read(after, end, rowsOf, this::effects, events, event -> {});
  }

  /**
   * The schema changes between two positions, which may be of different servers.
   *
   * @param after from {@link BinlogContinuity#require}
   */
  public List<BinlogSchemaChange> schemaChanges(BinlogPosition after, BinlogPosition end) {
    List<BinlogSchemaChange> changes = new ArrayList<>();
    EventSink sink =
        (event, bytes) -> {
          if (event instanceof BinlogSchemaChange change
              && !(change.effect() instanceof TableEffect.Rewritten)) {
            changes.add(change);
          }
        };
    BinlogPosition start = after.withPrepared(null);
    if (start.isBefore(end)) {
      TransactionAssembler assembler =
          assembler(
              start, Long.MAX_VALUE, table -> false, RowValueSource.DRIVER, this::effects, sink);
      try (BinlogDump dump = dump(start)) {
        read(dump, assembler, event -> {}, () -> !assembler.position().isBefore(end));
      }
    }
    return changes;
  }

  /** Hands over the statements between two offsets in this server's files. */
  void readStatements(BinlogPosition after, BinlogPosition end, Statements reader) {
    read(after, end, Set.of(), reader, event -> {}, event -> {});
  }

  /** Takes each write that was logged as a statement for the most that it can have done. */
  private List<TableEffect> effects(SqlStatement statement, BinlogPosition transaction) {
    return statements.effects(statement);
  }

  /** Whether it is certain that no statement between two positions had a certain kind of effect. */
  public boolean isFreeOf(BinlogPosition after, BinlogPosition end, Predicate<TableEffect> sought) {
    if (!after.server().equals(tables.server().id())) {
      return false;
    }
    AtomicBoolean found = new AtomicBoolean();
    Consumer<LogEvent> search =
        event -> {
          if (event instanceof BinlogSchemaChange change && sought.test(change.effect())) {
            found.set(true);
          }
        };
    try {
      read(after, end, Set.of(), search);
    } catch (SetupException purged) {
      return false;
    }
    return !found.get();
  }

  /** The transactions from one offset in a MariaDB server's files to another. */
  public List<Gtid> transactions(BinlogPosition after, BinlogPosition end) {
    List<Gtid> found = new ArrayList<>();
    Consumer<BinlogEvent> note =
        event -> {
          if (event.type() == BinlogEvent.MARIADB_GTID) {
            found.add(requireNonNull(GtidEvent.of(event).gtid()));
            event.body().rewind();
          }
        };
    read(after, end, Set.of(), this::effects, event -> {}, note);
    return found;
  }

  private void read(
      BinlogPosition after,
      BinlogPosition end,
      Set<String> rowsOf,
      Statements reader,
      Consumer<LogEvent> events,
      Consumer<BinlogEvent> raw) {
    BinlogPosition start = after.withGtids(null);
    if (start.isBefore(end)) {
      Predicate<TableName> wanted = name -> rowsOf.contains(tables.id(name));
      TransactionAssembler assembler =
          assembler(
              start,
              Long.MAX_VALUE,
              wanted,
              RowValueSource.DRIVER,
              reader,
              (event, bytes) -> events.accept(event));
      try (BinlogDump dump = dump(start)) {
        read(dump, assembler, raw, () -> !assembler.position().isBefore(end));
      }
    }
  }

  /** MariaDB starts a new file as it deletes a domain, which no schema poll may ever have seen. */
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

  TransactionAssembler assembler(
      BinlogPosition start,
      long adoptAfter,
      Predicate<TableName> wanted,
      RowValueSource values,
      Statements reader,
      EventSink sink) {
    PositionTracker tracker = new PositionTracker(tables.server().id(), start, adoptAfter);
    return new TransactionAssembler(this, tracker, wanted, values, reader, sink);
  }

  /** One that has seen no table map. */
  RowsEventRouter router(Predicate<TableName> wanted) {
    return new RowsEventRouter(new TableMapCache(tables, wanted), merges);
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
