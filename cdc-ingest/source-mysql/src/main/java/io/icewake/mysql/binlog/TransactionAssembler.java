package io.icewake.mysql.binlog;

import static io.icewake.mysql.connection.MysqlErrorCode.BINLOG_EVENT_UNKNOWN;
import static io.icewake.source.SchemaChangeEvent.EVERY_TABLE;

import io.icewake.mysql.ddl.SqlStatement;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.source.LogEvent;
import io.icewake.source.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Puts events together into transactions, each of which it ends with a {@link LogEvent.Commit}.
 *
 * <p>Every transaction opens with a GTID event, anonymous if need be. One that has a BEGIN or an XA
 * START, or MariaDB's flag in their place, ends with an XID, a COMMIT, a ROLLBACK or an XA PREPARE.
 * Any other is a single statement.
 */
final class TransactionAssembler {
  private static final int COMMIT_BYTES = 300;
  private static final String XA_END = "XA END ";
  private static final String XA_COMMIT = "XA COMMIT ";
  private static final String XA_ROLLBACK = "XA ROLLBACK ";

  private final BinlogClient client;
  private final PositionTracker tracker;
  private final RowsEventRouter router;
  private final TransactionRereader rereader;
  private final RowValueSource values;
  private final Statements statements;
  private final EventSink sink;
  private final Map<String, Prepared> prepared = new LinkedHashMap<>();
  private TransactionBuffer changes;
  private @Nullable GtidEvent gtidEvent;
  private BinlogPosition transaction;
  private boolean begun;
  private String xid = "";

  /** Tells what a logged statement did. */
  interface Statements {
    /** Takes the file and offset after the GTID event of the statement's transaction too. */
    List<TableEffect> effects(SqlStatement statement, BinlogPosition transaction);
  }

  private record Prepared(BinlogPosition before, TransactionBuffer changes) {}

  /** It connects only for a large transaction, or where a statement raises a question. */
  TransactionAssembler(
      BinlogClient client,
      PositionTracker tracker,
      Predicate<TableName> wanted,
      RowValueSource values,
      Statements statements,
      EventSink sink) {
    this.statements = statements;
    transaction = tracker.fileOffset();
    this.client = client;
    this.tracker = tracker;
    this.values = values;
    this.sink = sink;
    router = client.router(wanted);
    rereader = new TransactionRereader(client.connections(), () -> client.router(wanted));
    changes = new TransactionBuffer(tracker.fileOffset());
  }

  BinlogPosition position() {
    return tracker.position(
        prepared.isEmpty() ? null : prepared.values().iterator().next().before());
  }

  void accept(BinlogEvent event) {
    if (BinlogEvent.isHeartbeat(event.type())) {
      return;
    }
    if (event.type() == BinlogEvent.FORMAT_DESCRIPTION || event.type() == BinlogEvent.ROTATE) {
      // A file that ends inside a transaction was cut short by a crash.
      reset();
    }
    tracker.advance(event, gtidEvent != null);
    event.unpack(this::interpret);
  }

  /** Emits a commit at the present position, whether or not changes came before it. */
  void emitCommit(long micros) {
    sink.add(new LogEvent.Commit(position(), micros), COMMIT_BYTES);
  }

  private void interpret(BinlogEvent event) {
    switch (event.type()) {
      case BinlogEvent.TABLE_MAP -> router.tables().add(event.body());
      case BinlogEvent.QUERY, BinlogEvent.COMPRESSED_QUERY, BinlogEvent.LOAD_QUERY ->
          statement(event);
      case BinlogEvent.XID -> end(event);
      case BinlogEvent.XA_PREPARE -> prepare(event);
      case BinlogEvent.INCIDENT -> {
        changes.rewrite(EVERY_TABLE, "the server reports that its log lacks some changes");
        endUnlessBegun(event);
      }
      default -> {
        if (event.isGtid()) {
          gtidEvent = GtidEvent.of(event);
          begun = gtidEvent.isBegun();
          transaction = tracker.fileOffset();
          changes.clear(transaction);
        } else if (event.holdsRows()) {
          changes.take(event, router);
        } else if (!event.isIgnorable()
            && !(event.type() == BinlogEvent.ROWS_FRAGMENT
                && router.routeFragment(event, changes))) {
          throw BinlogContinuity.gap(
              BINLOG_EVENT_UNKNOWN,
              position(),
              "it has an event of type %d, which may hold changes and which this version of icewake cannot read"
                  .formatted(event.type()),
              "Upgrade icewake, or turn off the server's feature that writes it.");
        } else if (gtidEvent == null && tracker.advanceIdle(event)) {
          emitCommit(TimeUnit.SECONDS.toMicros(event.seconds()));
        }
      }
    }
  }

  private void statement(BinlogEvent event) {
    SqlStatement query = event.statement(client.charsets());
    String sql = query.sql();
    if (sql.equals("BEGIN") || sql.startsWith("XA START ")) {
      begun = true;
    } else if (sql.equals("COMMIT")) {
      end(event);
    } else if (sql.equals("ROLLBACK")) {
      changes.rollBack();
      end(event);
    } else if (sql.startsWith("SAVEPOINT ")) {
      changes.savepoint(query.savepoint(client.tables().server()));
    } else if (sql.startsWith("ROLLBACK TO ")) {
      changes.rollBackTo(query.savepoint(client.tables().server()));
    } else if (sql.startsWith(XA_END)) {
      xid = sql.substring(XA_END.length());
    } else if (sql.startsWith(XA_COMMIT)) {
      Prepared found = prepared.remove(sql.substring(XA_COMMIT.length()));
      if (found == null) {
        String reason =
            "an XA transaction was committed whose rows are before the log that was read";
        changes.rewrite(EVERY_TABLE, reason);
      } else {
        changes = found.changes();
      }
      end(event);
    } else if (sql.startsWith(XA_ROLLBACK)) {
      prepared.remove(sql.substring(XA_ROLLBACK.length()));
      end(event);
    } else {
      if (gtidEvent == null || !gtidEvent.isVoid()) {
        changes.add(statements.effects(query, transaction));
      }
      endUnlessBegun(event);
    }
  }

  private void prepare(BinlogEvent event) {
    boolean onePhase = event.body().get(0) != 0;
    if (!onePhase) {
      prepared.put(xid, new Prepared(tracker.before(), changes));
      changes = new TransactionBuffer(tracker.fileOffset());
    }
    end(event);
  }

  private void endUnlessBegun(BinlogEvent event) {
    if (!begun) {
      end(event);
    }
  }

  private void end(BinlogEvent last) {
    long micros =
        gtidEvent == null || gtidEvent.micros() == 0
            ? TimeUnit.SECONDS.toMicros(last.seconds())
            : gtidEvent.micros();
    if (tracker.advanceTransaction(gtidEvent == null ? null : gtidEvent.gtid())) {
      changes.publish(position(), micros, sink, rereader, values);
      emitCommit(micros);
    }
    reset();
  }

  private void reset() {
    changes.clear(tracker.fileOffset());
    gtidEvent = null;
    begun = false;
    router.tables().prune();
  }
}
