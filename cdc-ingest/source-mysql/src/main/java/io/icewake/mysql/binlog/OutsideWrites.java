package io.icewake.mysql.binlog;

import io.icewake.failure.LogGapException;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.MysqlErrors;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.ddl.LoggedWrite;
import io.icewake.mysql.ddl.Redefinition;
import io.icewake.mysql.ddl.SqlStatement;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.BinlogStatus;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Clears, for one reader of the binlog, the logged statements that wrote only to another database.
 *
 * <p>The catalog tells what a write can reach now. It tells what the write reached then only if no
 * statement since has removed a trigger or a view, so the binlog is read ahead, each part once.
 */
final class OutsideWrites implements TransactionAssembler.Statements {
  /** A session may create a trigger without logging it. */
  private static final Duration LONGEST_KEPT = Duration.ofSeconds(10);

  private final BinlogClient client;
  private final Map<LoggedWrite, Boolean> verdicts = new HashMap<>();
  private final Deque<Ahead> ahead = new ArrayDeque<>();
  private long keptSince = System.nanoTime();
  private @Nullable BinlogPosition readThrough;

  private record Ahead(BinlogPosition transaction, Redefinition statement) {}

  OutsideWrites(BinlogClient client) {
    this.client = client;
  }

  @Override
  public List<TableEffect> effects(SqlStatement statement, BinlogPosition transaction) {
    List<TableEffect> effects = client.statements().effects(statement);
    Optional<LoggedWrite> write = LoggedWrite.of(statement, client.tables().server());
    if (write.isEmpty() || System.nanoTime() - keptSince > LONGEST_KEPT.toNanos()) {
      verdicts.clear();
      keptSince = System.nanoTime();
    }
    return !effects.isEmpty() && write.isPresent() && staysOutside(write.get(), transaction)
        ? List.of()
        : effects;
  }

  /** Each table from which a change can cascade to a mirrored one is watched. */
  private boolean staysOutside(LoggedWrite write, BinlogPosition transaction) {
    CapturedTables tables = client.tables();
    return !tables.isOwnDatabase(write.target().schema())
        && !tables.isWatched(write.target())
        && verdicts.computeIfAbsent(write, any -> prove(write, transaction));
  }

  /** A session keeps the global privileges that it began with, so each proof has a new one. */
  private boolean prove(LoggedWrite write, BinlogPosition transaction) {
    Connection connection = client.connections().open();
    try {
      WriteReach reach = new WriteReach(connection, client.tables().database());
      // The keys of a parent that the user cannot see may lead on to the target.
      if (!reach.endsAtTarget(write, client.tables().watchedElsewhere())) {
        return false;
      }
      readAhead(transaction, BinlogStatus.end(connection, client.tables().server()));
    } catch (SQLException e) {
      if (MysqlErrors.isBusy(e) || MysqlErrors.isDenied(e)) {
        return false;
      }
      throw client.connections().failure("look up what a logged statement wrote to", e);
    } catch (LogGapException purged) {
      return false;
    } finally {
      client.connections().abort(connection);
    }
    ahead.removeIf(one -> one.transaction.isBefore(transaction));
    return ahead.stream().noneMatch(one -> one.statement.mayHide(write));
  }

  private void readAhead(BinlogPosition transaction, BinlogPosition end) {
    ServerInfo server = client.tables().server();
    client.readStatements(
        readThrough == null || readThrough.isBefore(transaction) ? transaction : readThrough,
        end,
        (statement, start) -> {
          Redefinition.of(statement, server).ifPresent(one -> ahead.add(new Ahead(start, one)));
          return List.of();
        });
    readThrough = end.withGtids(null);
  }
}
