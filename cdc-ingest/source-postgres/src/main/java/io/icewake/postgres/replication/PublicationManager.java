package io.icewake.postgres.replication;

import static io.icewake.failure.StandardErrorCode.SOURCE_LOG_GAP;

import io.icewake.config.SourceSettings;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.IncludedTables;
import io.icewake.postgres.catalog.PostgresCatalog;
import io.icewake.postgres.connection.PgSql;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Keeps icewake's own publication in step with the tables, and only reads anybody else's. */
public final class PublicationManager {
  static final String LOCK_NOT_AVAILABLE = "55P03";
  private static final String QUERY_CANCELED = "57014";

  /** Tables may change between the catalog queries and the statements that follow them. */
  private static final int ROUNDS = 3;

  /** Fewer locks than the server has room for by default in each transaction. */
  private static final int TABLES_AT_ONCE = 32;

  private static final String BRIEF_WAIT = "100";
  private static final String OUTLAST_AUTOVACUUM =
      "extract(epoch FROM current_setting('deadlock_timeout')::interval)::int * 1000 + 500";
  private static final String HELD_BY_AUTOVACUUM =
      """
      SELECT bool_and(a.usesysid IS NULL AND l.mode = 'ShareUpdateExclusiveLock')
      FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
      WHERE l.relation = to_regclass(?) AND l.mode NOT LIKE 'Row%' AND l.mode <> 'AccessShareLock'
      """;

  private final SourceSettings source;
  private final PostgresCatalog catalog;
  private volatile @Nullable Settled settled;

  /** What was found while the catalog stood still, and the publication needed no change. */
  private record Settled(IncludedTables included, DiscoveredTables tables) {}

  public PublicationManager(SourceSettings source, PostgresCatalog catalog) {
    this.source = source;
    this.catalog = catalog;
  }

  /** What {@link #synchronize} would find once the publication is made. Changes nothing. */
  public DiscoveredTables inspect(Connection connection) throws SQLException {
    return new PublicationCoverage(connection, source, Publication.find(connection, source))
        .expected(catalog.describeIncluded(connection));
  }

  /** Makes the publication unless there is one. */
  public void establish(Connection connection) throws SQLException {
    if (Publication.find(connection, source).isEmpty()) {
      if (PgSql.isStandby(connection)) {
        throw new SetupException(
            new PublicationCoverage(connection, source, Optional.empty()).summary().problem());
      }
      Queries.execute(connection, Publication.createSql(source, PgSql.version(connection)));
    }
    require(connection);
  }

  /** Refuses a publication that is gone or leaves out a kind of change. */
  public void check(Connection connection) throws SQLException {
    require(connection);
  }

  /**
   * Adds and withdraws tables, and describes those that the WAL then carries. While nothing
   * changes, that takes one query and gives the same object.
   */
  @SuppressWarnings("ReferenceEquality") // The catalog gives one object until it changes.
  public DiscoveredTables synchronize(Connection connection) throws SQLException {
    IncludedTables unchanged = catalog.unchanged(connection).orElse(null);
    Settled last = settled;
    if (last != null && last.included == unchanged) {
      return last.tables;
    }
    Map<TableName, String> failures = new HashMap<>();
    for (int round = 0; ; round++) {
      Publication publication = require(connection);
      IncludedTables included = catalog.describeIncluded(connection);
      PublicationCoverage coverage =
          new PublicationCoverage(connection, source, Optional.of(publication));
      if (!publication.managed()
          || round == ROUNDS
          || !alter(connection, coverage.changes(included), failures)) {
        DiscoveredTables tables = coverage.actual(included, failures);
        settled =
            included == unchanged && failures.isEmpty() ? new Settled(included, tables) : null;
        return tables;
      }
    }
  }

  /** Drops the publication if it is icewake's, and says what it did. */
  public String teardown(Connection connection) throws SQLException {
    String name = source.publication();
    Optional<Publication> publication = Publication.find(connection, source);
    if (publication.isEmpty()) {
      return "There is no publication " + name + ".";
    }
    if (!publication.get().managed()) {
      return "Left the publication " + name + ", which this pipeline did not make.";
    }
    String drop = "DROP PUBLICATION " + PgSql.identifier(name);
    if (PgSql.isStandby(connection)) {
      return "Left the publication %s, which a standby cannot drop. Run on the primary: %s;"
          .formatted(name, drop);
    }
    Queries.execute(connection, drop);
    return "Dropped the publication " + name + ".";
  }

  private Publication require(Connection connection) throws SQLException {
    Optional<Publication> found = Publication.find(connection, source);
    if (found.isEmpty()) {
      throw new SetupException(
          SOURCE_LOG_GAP,
          "The publication %s is gone, so the slot %s misses changes."
              .formatted(source.publication(), source.slot()),
          "Run `icewake resync --all`.");
    }
    if (!found.get().complete()) {
      throw new SetupException(PublicationCoverage.incomplete(source).problem());
    }
    return found.get();
  }

  /** Returns whether the publication changed. Tries no table that has failed already. */
  private static boolean alter(
      Connection connection, Map<TableName, List<String>> changes, Map<TableName, String> failures)
      throws SQLException {
    changes.keySet().removeAll(failures.keySet());
    List<Map.Entry<TableName, List<String>>> all = List.copyOf(changes.entrySet());
    for (int from = 0; from < all.size(); from += TABLES_AT_ONCE) {
      List<Map.Entry<TableName, List<String>>> some =
          all.subList(from, Math.min(all.size(), from + TABLES_AT_ONCE));
      List<String> sql = some.stream().flatMap(change -> change.getValue().stream()).toList();
      // A further statement takes a lock that holds up writers, which must not wait for others.
      if (some.size() == 1
          || sql.size() > some.size()
          || attempt(connection, BRIEF_WAIT, sql).isPresent()) {
        alterEach(connection, some, failures);
      }
    }
    return !failures.keySet().containsAll(changes.keySet());
  }

  private static void alterEach(
      Connection connection,
      List<Map.Entry<TableName, List<String>>> changes,
      Map<TableName, String> failures)
      throws SQLException {
    for (Map.Entry<TableName, List<String>> change : changes) {
      List<String> sql = change.getValue();
      Optional<String> failure = attempt(connection, BRIEF_WAIT, sql);
      // Autovacuum gives way only to one who has waited for deadlock_timeout. The lock that ALTER
      // PUBLICATION waits for holds up neither readers nor writers.
      if (failure.isPresent()
          && sql.size() == 1
          && Queries.isTrue(connection, HELD_BY_AUTOVACUUM, PgSql.identifier(change.getKey()))) {
        failure = attempt(connection, OUTLAST_AUTOVACUUM, sql);
      }
      failure.ifPresent(reason -> failures.put(change.getKey(), reason));
    }
  }

  /**
   * Runs the statements as one transaction. Returns the reason if the fault is the table's own.
   * {@code lock_timeout} counts each partition's lock anew, so the whole has a limit too.
   */
  private static Optional<String> attempt(Connection connection, String millis, List<String> sql)
      throws SQLException {
    try {
      Queries.execute(
          connection,
          ("SELECT set_config('lock_timeout', least(%1$s, 5000)::text, true),"
                  + " set_config('statement_timeout', (least(%1$s, 5000) + 900)::text, true); %2$s")
              .formatted(millis, PgSql.doBlock(sql)));
      return Optional.empty();
    } catch (SQLException e) {
      String state = String.valueOf(e.getSQLState());
      if (state.equals(LOCK_NOT_AVAILABLE)
          || state.equals(QUERY_CANCELED)
          || state.startsWith("40")) {
        return Optional.of("another session holds a lock on it");
      }
      if (state.matches("(42|3F|22|0A).*")) {
        return Optional.of(String.valueOf(e.getMessage()).lines().findFirst().orElse(state));
      }
      throw e;
    }
  }
}
