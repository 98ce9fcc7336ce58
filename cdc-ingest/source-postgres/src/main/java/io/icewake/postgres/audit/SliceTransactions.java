package io.icewake.postgres.audit;

import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.postgres.catalog.DescribedTable;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.RelationDefinition;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.snapshot.CopyContext;
import io.icewake.postgres.snapshot.ScanFailures;
import io.icewake.postgres.snapshot.ScanPlan;
import io.icewake.postgres.snapshot.TableStorage;
import io.icewake.source.ScanException;
import io.icewake.source.SourceTable;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one connection on which a source's slice readers take turns. It holds nothing between their
 * calls, so it is opened anew if it breaks.
 */
public final class SliceTransactions {
  private static final Logger LOG = LoggerFactory.getLogger(SliceTransactions.class);
  private static final String QUERY_CANCELED = "57014";

  // The joins that are off would read whole catalogs. LOCK takes no snapshot, so the first query
  // after it sees any rewrite that came before.
  private static final String BEGIN =
      """
      BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
      SET LOCAL lock_timeout = '100ms'; SET LOCAL statement_timeout = '3s';
      SET LOCAL row_security = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
      %s; LOCK TABLE %s IN ACCESS SHARE MODE NOWAIT
      """;

  private final CopyContext context;
  private @Nullable Connection connection;

  /** Something to do with a table that is locked and is as it was described. */
  interface TableWork<T> {
    T with(Connection connection, DescribedTable table) throws SQLException;
  }

  /** Does not connect yet. */
  public SliceTransactions(CopyContext context) {
    this.context = context;
  }

  CopyContext context() {
    return context;
  }

  ScanFailures failures(SourceTable table) {
    return new ScanFailures(context.connections(), "read a slice of " + table.name());
  }

  /** Does work in a read-only transaction of its own. */
  <T> T onTable(SourceTable table, TableWork<T> work) {
    PostgresDetails details = PostgresDetails.of(table);
    if (details.behind() != null) {
      throw failures(table).retryable("the log has not yet reached its last change of columns");
    }
    String only = details.catalog().partitions().isEmpty() ? "ONLY " : "";
    return call(
        table,
        with -> {
          try {
            Queries.execute(
                with,
                BEGIN.formatted(ScanPlan.LOOKUP.sql(), only + PgSql.identifier(table.name())));
            return work.with(with, requireAsDescribed(with, table));
          } finally {
            rollBack(with);
          }
        });
  }

  /** Does work outside any transaction. */
  synchronized <T> T call(SourceTable table, SharedConnection.Work<T> work) {
    try {
      if (connection == null || connection.isClosed()) {
        connection = context.connections().openWatched();
      }
      return work.with(connection);
    } catch (SQLException e) {
      ScanFailures failures = failures(table);
      throw switch (String.valueOf(e.getSQLState())) {
        case QUERY_CANCELED -> failures.retryable("the statement took too long, or was canceled");
        // The next schema poll leaves the table out until it is fixed.
        case ScanFailures.NO_PRIVILEGE -> failures.retryable("the role may not read all its rows");
        default -> failures.translate(e);
      };
    }
  }

  private DescribedTable requireAsDescribed(Connection with, SourceTable table)
      throws SQLException {
    DescribedTable now =
        context
            .catalog()
            .describe(with, table.name())
            .filter(found -> found.table().id().equals(table.id()))
            .orElseThrow(() -> failures(table).retryable("it was dropped or renamed"));
    if (now.refusal().isPresent()) {
      throw new ScanException(now.refusal().get().problem(), true);
    }
    RelationDefinition known = PostgresDetails.of(table).catalog();
    RelationDefinition found =
        now.definition().withoutBoundsOn(PostgresDetails.of(table).stored().pinned());
    if (!known.columns().equals(found.columns())
        || !known.typeParts().equals(found.typeParts())
        || !known.refined().equals(found.refined())
        || !TableStorage.of(known).equals(TableStorage.of(found))) {
      throw failures(table).retryable("it was altered, rewritten or truncated");
    }
    return now;
  }

  private static void rollBack(Connection with) {
    try {
      Queries.execute(with, "ROLLBACK");
    } catch (SQLException e) {
      LOG.debug("Cannot end a transaction", e);
      PostgresConnections.abort(with);
    }
  }
}
