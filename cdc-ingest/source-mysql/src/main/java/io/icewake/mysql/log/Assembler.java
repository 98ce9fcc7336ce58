package io.icewake.mysql.log;

import io.icewake.mysql.ddl.Effect;
import io.icewake.mysql.ddl.Statements;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.types.Charsets;
import io.icewake.source.LogEvent;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Puts events together into transactions, each of which it ends with a {@link LogEvent.Commit}.
 *
 * <p>Every transaction opens with a GTID event, anonymous if need be. One that has a BEGIN or an XA
 * START, or MariaDB's flag in their place, ends with an XID, a COMMIT, a ROLLBACK or an XA PREPARE.
 * Any other is a single statement.
 */
final class Assembler {
  private static final int COMMIT_BYTES = 300;
  private static final String XA_END = "XA END ";
  private static final String XA_COMMIT = "XA COMMIT ";
  private static final String XA_ROLLBACK = "XA ROLLBACK ";

  private final Progress progress;
  private final TableMaps tables;
  private final RowRouter router;
  private final TransactionRereader rereader;
  private final StatementEffects effects;
  private final Statements statements;
  private final Charsets charsets;
  private final Sink sink;
  private final Map<String, Prepared> prepared = new LinkedHashMap<>();
  private Transaction changes;
  private @Nullable Opening opening;
  private boolean begun;
  private String xid = "";

  private record Prepared(BinlogPosition before, Transaction changes) {}

  Assembler(
      Progress progress,
      RowRouter router,
      TransactionRereader rereader,
      StatementEffects effects,
      Charsets charsets,
      Sink sink) {
    this.progress = progress;
    this.router = router;
    this.rereader = rereader;
    tables = router.tables();
    this.effects = effects;
    statements = effects.statements();
    changes = new Transaction(progress.place());
    this.charsets = charsets;
    this.sink = sink;
  }

  BinlogPosition position() {
    return progress.position(
        prepared.isEmpty() ? null : prepared.values().iterator().next().before());
  }

  void accept(Event event) {
    if (event.type() == Event.HEARTBEAT || event.type() == Event.HEARTBEAT_2) {
      return;
    }
    if (event.type() == Event.FORMAT || event.type() == Event.ROTATE) {
      // A file that ends inside a transaction was cut short by a crash.
      reset();
    }
    progress.pass(event, opening != null);
    interpret(event);
  }

  /** Says where the log stands, with no change. */
  void report(long micros) {
    sink.add(new LogEvent.Commit(position(), micros), COMMIT_BYTES);
  }

  private void interpret(Event event) {
    switch (event.type()) {
      case Event.GTID, Event.ANONYMOUS_GTID, Event.TAGGED_GTID, Event.MARIADB_GTID -> {
        opening = Opening.of(event);
        begun = opening.isBegun();
        changes = new Transaction(progress.place());
      }
      case Event.TABLE_MAP -> tables.add(event.body());
      case Event.QUERY, Event.COMPRESSED_QUERY, Event.LOAD_QUERY -> statement(event);
      case Event.XID -> end(event);
      case Event.XA_PREPARE -> prepare(event);
      case Event.COMPRESSED_TRANSACTION -> CompressedEvents.read(event.body(), this::interpret);
      case Event.INCIDENT -> {
        rewriteAll("the server reports that its log lacks some changes");
        endUnlessBegun(event);
      }
      default -> {
        if (RowEvents.holdsRows(event.type())) {
          changes.take(event, router);
        } else if (!event.isIgnorable()
            && !(event.type() == Event.ROWS_FRAGMENT && router.routeFragment(event, changes))) {
          throw Continuity.gap(
              position(),
              "it has an event of type %d, which may hold changes and which this version of icewake cannot read. Upgrade icewake, or turn off the server's feature that writes it"
                  .formatted(event.type()));
        } else if (opening == null && progress.passIdle(event)) {
          report(TimeUnit.SECONDS.toMicros(event.seconds()));
        }
      }
    }
  }

  private void statement(Event event) {
    Statements.Logged logged = QueryEvents.read(event, charsets);
    String sql = logged.sql();
    if (sql.equals("BEGIN") || sql.startsWith("XA START ")) {
      begun = true;
    } else if (sql.equals("COMMIT")) {
      end(event);
    } else if (sql.equals("ROLLBACK")) {
      changes.rollBack();
      end(event);
    } else if (sql.startsWith("SAVEPOINT ")) {
      changes.savepoint(statements.savepoint(logged));
    } else if (sql.startsWith("ROLLBACK TO ")) {
      changes.rollBackTo(statements.savepoint(logged));
    } else if (sql.startsWith(XA_END)) {
      xid = sql.substring(XA_END.length());
    } else if (sql.startsWith(XA_COMMIT)) {
      Prepared found = prepared.remove(sql.substring(XA_COMMIT.length()));
      if (found == null) {
        rewriteAll("an XA transaction was committed whose rows are before the log that was read");
      } else {
        changes = found.changes();
      }
      end(event);
    } else if (sql.startsWith(XA_ROLLBACK)) {
      prepared.remove(sql.substring(XA_ROLLBACK.length()));
      end(event);
    } else {
      if (opening == null || !opening.isVoid()) {
        changes.add(effects.of(logged));
      }
      endUnlessBegun(event);
    }
  }

  private void prepare(Event event) {
    boolean onePhase = event.body().get(0) != 0;
    if (!onePhase) {
      prepared.put(xid, new Prepared(progress.before(), changes));
      changes = new Transaction(progress.place());
    }
    end(event);
  }

  private void rewriteAll(String reason) {
    changes.add(List.of(Effect.of(LogEvent.Notice.EVERY_TABLE, Effect.Sort.REWRITTEN, reason)));
  }

  private void endUnlessBegun(Event event) {
    if (!begun) {
      end(event);
    }
  }

  private void end(Event last) {
    long micros =
        opening == null || opening.micros() == 0
            ? TimeUnit.SECONDS.toMicros(last.seconds())
            : opening.micros();
    if (progress.passTransaction(opening == null ? null : opening.gtid())) {
      changes.publish(position(), micros, sink, rereader);
      report(micros);
    }
    reset();
  }

  private void reset() {
    changes = new Transaction(progress.place());
    opening = null;
    begun = false;
    tables.prune();
  }
}
