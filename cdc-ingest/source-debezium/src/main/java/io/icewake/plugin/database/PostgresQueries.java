package io.icewake.plugin.database;

import static java.util.Objects.requireNonNull;

import io.icewake.config.Settings;
import io.icewake.config.SourceSettings;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.failure.LogGapException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import io.icewake.writer.TableShape;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** PostgreSQL, whose connector reports no DDL, and nothing at all while its tables are quiet. */
final class PostgresQueries implements DatabaseQueries {
  /** icewake's own commits wait for no standby, and no statement waits long for a table. */
  private static final String SESSION = "SET synchronous_commit = local; SET lock_timeout = 1500";

  private static final String DEFINITIONS =
      """
      SELECT n.nspname, c.relname, concat_ws(' ', c.oid,
        (SELECT md5(string_agg(xmin::text, ',' ORDER BY attnum)) FROM pg_attribute
          WHERE attrelid = c.oid AND attnum > 0),
        ARRAY(SELECT indexrelid || ':' || indisprimary || indisvalid FROM pg_index
          WHERE indrelid = c.oid AND indisunique ORDER BY 1))
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AND c.oid >= 16384
      """;

  private static final String WRITERS =
      """
      SELECT DISTINCT virtualtransaction FROM pg_locks
      WHERE locktype = 'relation' AND granted AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND virtualtransaction IN (SELECT virtualtransaction FROM pg_locks WHERE locktype = 'transactionid')
      """;

  private final SharedConnection session;
  private final PluginPublication publication;
  private final PluginSlot slot;
  private final boolean userNamesSlot;
  private volatile @Nullable Boolean standby;

  PostgresQueries(Settings settings, PluginConnections connections) {
    SourceSettings source = settings.source();
    String name = source.debezium().getOrDefault("slot.name", source.slot());
    userNamesSlot = source.debezium().containsKey("slot.name");
    session = connections.shared(SESSION);
    publication = new PluginPublication(settings, name);
    slot = new PluginSlot(name, connections);
  }

  /** A standby takes no message. */
  @Override
  public boolean knowsLogEnd() {
    return !isStandby();
  }

  /** The message's transaction also moves the slot on while the tables are quiet. */
  @Override
  public Predicate<Map<String, ?>> mark() {
    String sql = "SELECT (pg_logical_emit_message(true, 'icewake', ''::text) - '0/0')::int8";
    long lsn =
        session.call("write a heartbeat", with -> Queries.one(with, sql, row -> row.getLong(1)));
    return offset -> offset.get("lsn_commit") instanceof Number commit && commit.longValue() > lsn;
  }

  /**
   * A transaction keeps its locks until it is visible, also while it waits for a synchronous
   * standby. One that wrote before its table joined the publication is not in the log.
   */
  @Override
  public void awaitVisible(Runnable pause) {
    Set<String> open = isStandby() ? new HashSet<>() : writers();
    while (!open.isEmpty()) {
      pause.run();
      open.retainAll(writers());
    }
  }

  @Override
  public Optional<Map<TableName, String>> definitions() {
    Map<TableName, String> found = new HashMap<>();
    Queries.RowReader<Boolean> reader =
        row ->
            found.put(new TableName(row.getString(1), row.getString(2)), row.getString(3)) == null;
    session.call("list the tables", with -> Queries.list(with, DEFINITIONS, reader));
    return Optional.of(found);
  }

  @Override
  public Map<TableName, TableReview> review(Map<TableName, TableShape> tables, boolean capture) {
    boolean mayWrite = capture && !isStandby();
    return session.call(
        "check the tables",
        with -> {
          if (mayWrite) {
            slot.dropAbandonedCopies(with);
          }
          return publication.review(with, tables, mayWrite);
        });
  }

  @Override
  public List<Finding> findings() {
    return session.call("check the publication", publication::findings);
  }

  @Override
  public Map<String, String> defaults() {
    return Map.of(
        PluginPublication.MODE, "disabled", "slot.retry.delay.ms", "500", "slot.max.retries", "20");
  }

  @Override
  public void prepareLog() {
    session.call("create the publication", publication::establish);
    if (!userNamesSlot) {
      session.call("drop the slot of an earlier start", slot::dropIfIdle);
    }
  }

  /**
   * With no {@code lsn_proc}, the connector streams from the commit's end and skips nothing. With
   * it, it searches for its place among rows whose LSNs are in no order.
   */
  @Override
  public ConnectorOffset resumeAt(ConnectorOffset stored, Map<String, String> connector) {
    if (!(stored.values().get("lsn_commit") instanceof Number commit)) {
      return stored;
    }
    String name = requireNonNull(connector.get("slot.name"));
    if (!session.call(
        "look at the slot",
        with -> PluginSlot.reaches(with, name, commit.longValue()) && publication.exists(with))) {
      throw new LogGapException(
          StandardErrorCode.SOURCE_LOG_GAP,
          "The slot %s or its publication no longer has the WAL from the mirror's checkpoint on."
              .formatted(name),
          "Run `icewake resync --all`.");
    }
    Map<String, Object> values = new HashMap<>(stored.values());
    values.keySet().removeAll(Set.of("lsn_proc", "lsn_events_processed", "transaction_id"));
    values.put("lsn", commit);
    return new ConnectorOffset(stored.partition(), values);
  }

  @Override
  public SecondReader holdLog() {
    return slot.copy();
  }

  @Override
  public List<String> teardown() {
    return session.call(
        "drop the slot and the publication",
        with -> List.of(slot.teardown(with), publication.teardown(with)));
  }

  private Set<String> writers() {
    return new HashSet<>(
        session.call(
            "list the open transactions",
            with -> Queries.list(with, WRITERS, row -> row.getString(1))));
  }

  private boolean isStandby() {
    Boolean known = standby;
    if (known == null) {
      String sql = "SELECT pg_is_in_recovery()";
      known = session.call("check the server", with -> Queries.isTrue(with, sql));
      standby = known;
    }
    return known;
  }
}
