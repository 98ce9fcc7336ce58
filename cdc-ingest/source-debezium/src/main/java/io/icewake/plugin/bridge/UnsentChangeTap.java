package io.icewake.plugin.bridge;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.event.Event;
import com.github.shyiko.mysql.binlog.event.EventData;
import com.github.shyiko.mysql.binlog.event.QueryEventData;
import com.github.shyiko.mysql.binlog.event.TableMapEventData;
import com.github.shyiko.mysql.binlog.event.TransactionPayloadEventData;
import com.github.shyiko.mysql.binlog.event.XAPrepareEventData;
import com.github.shyiko.mysql.binlog.event.deserialization.EventDeserializer;
import io.debezium.bean.StandardBeanNames;
import io.debezium.config.CommonConnectorConfig;
import io.debezium.pipeline.ChangeEventSourceCoordinator;
import io.debezium.pipeline.EventDispatcher;
import io.debezium.pipeline.signal.actions.SignalAction;
import io.debezium.pipeline.signal.actions.SignalActionProvider;
import io.debezium.pipeline.spi.Partition;
import io.debezium.relational.RelationalDatabaseSchema;
import io.debezium.relational.TableId;
import io.debezium.spi.schema.DataCollectionId;
import io.icewake.embedded.EngineRegistry;
import io.icewake.plugin.loader.ConnectorTables;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Watches the binlog for the changes that MySQL's connector passes over. It adds no signal action,
 * but this is the one extension that is given the streaming source before that connects.
 */
public final class UnsentChangeTap implements SignalActionProvider {
  private static final Pattern DML =
      Pattern.compile(
          "(?is)(?:[\\s(]++|/\\*.*?\\*/|(?:--|#)[^\\n]*+)*+(insert|update|delete|replace|with|select)\\b");
  private static final String XA_END = "XA END ";
  private static final String XA_COMMIT = "XA COMMIT ";
  private static final String XA_ROLLBACK = "XA ROLLBACK ";

  @Override
  public <P extends Partition> Map<String, SignalAction<P>> createActions(
      EventDispatcher<P, ? extends DataCollectionId> dispatcher,
      ChangeEventSourceCoordinator<P, ?> coordinator,
      CommonConnectorConfig config) {
    if (config.getConnectorName().equals("mysql")) {
      try {
        Object source = ConnectorRepairs.field(coordinator, "streamingSource").get(coordinator);
        new UnsentChangeListener(source, config).register();
      } catch (ReflectiveOperationException e) {
        throw new LinkageError(e.getMessage(), e);
      }
    }
    return Map.of();
  }

  /** Sees each event just before the connector does, on its thread. */
  private static final class UnsentChangeListener {
    private final Object source;
    private final Object offset;
    private final RelationalDatabaseSchema schema;
    private final ConnectorTables tables;

    /** By XID, the tables of each XA transaction that is still to be decided. */
    private final Map<String, BiPredicate<String, String>> prepared = new HashMap<>();

    /** The tables of which the present transaction has rows. */
    private final Set<List<String>> mapped = new HashSet<>();

    private String xid = "";
    private boolean begun;

    UnsentChangeListener(Object source, CommonConnectorConfig config)
        throws ReflectiveOperationException {
      this.source = source;
      offset = ConnectorRepairs.field(source, "effectiveOffsetContext").get(source);
      schema =
          config
              .getBeanRegistry()
              .lookupByName(StandardBeanNames.DATABASE_SCHEMA, RelationalDatabaseSchema.class);
      String engine = config.getConfig().getString(EngineRegistry.ENGINE_ID);
      tables = EngineRegistry.lookup(engine, ConnectorTables.class);
    }

    void register() throws ReflectiveOperationException {
      ((BinaryLogClient) ConnectorRepairs.field(source, "client").get(source))
          .registerEventListener(this::onEvent);
    }

    private void onEvent(Event event) {
      EventData data = event.getData();
      if (data instanceof EventDeserializer.EventDataWrapper wrapper) {
        data = wrapper.getInternal();
      }
      if (data instanceof TransactionPayloadEventData payload) {
        payload.getUncompressedEvents().forEach(this::onEvent);
      } else if (data instanceof TableMapEventData table) {
        mapped.add(List.of(table.getDatabase(), table.getTable()));
      } else if (data instanceof QueryEventData query) {
        onStatement(query.getSql().strip(), query.getDatabase());
      } else if (data instanceof XAPrepareEventData prepare && !prepare.isOnePhase()) {
        prepared.put(xid, mappedTables());
      } else {
        switch (String.valueOf(event.getHeader().getEventType())) {
          case "PARTIAL_UPDATE_ROWS_EVENT" -> tables.addUnsent(mappedTables(), false);
          // The client does not read which table a LOAD DATA statement names.
          case "EXECUTE_LOAD_QUERY", "INCIDENT" -> tables.addUnsent((in, name) -> true, false);
          case "GTID", "GTID_TAGGED", "ANONYMOUS_GTID", "XID" -> {
            mapped.clear();
            begun = false;
          }
          default -> {}
        }
      }
    }

    private void onStatement(String sql, String database) {
      begun |=
          sql.equals("BEGIN") || sql.startsWith("XA START ") || sql.endsWith(" START TRANSACTION");
      if (sql.startsWith(XA_END)) {
        xid = sql.substring(XA_END.length());
      } else if (sql.startsWith(XA_ROLLBACK)) {
        prepared.remove(sql.substring(XA_ROLLBACK.length()));
      } else if (sql.startsWith(XA_COMMIT)) {
        // A copy that was made since its PREPARE lacks its rows.
        BiPredicate<String, String> changed = prepared.remove(sql.substring(XA_COMMIT.length()));
        tables.addUnsent(changed == null ? (in, name) -> true : changed, false);
      } else if (sql.startsWith("ROLLBACK")) {
        tables.addUnsent(mappedTables(), false);
      } else if (DML.matcher(sql).lookingAt()) {
        Set<String> named =
            schema.tableIds().stream()
                .map(TableId::catalog)
                .distinct()
                .filter(name -> name.equalsIgnoreCase(database) || qualifies(sql, name))
                .collect(Collectors.toSet());
        tables.addUnsent((in, name) -> named.contains(in), true);
      }
      if (!begun) {
        endTransaction();
      }
    }

    /**
     * The connector keeps the GTID of a TRUNCATE or of DDL out of its offset until another
     * transaction follows, and so would send it again at each start.
     */
    private void endTransaction() {
      try {
        offset.getClass().getMethod("commitTransaction").invoke(offset);
      } catch (ReflectiveOperationException e) {
        throw new LinkageError(e.getMessage(), e);
      }
    }

    private BiPredicate<String, String> mappedTables() {
      Set<List<String>> now = Set.copyOf(mapped);
      return (in, name) -> now.contains(List.of(in, name));
    }

    private static boolean qualifies(String sql, String database) {
      String name = Pattern.quote(database.replace("`", "``"));
      return Pattern.compile("(?iu)(?<![\\w$])" + name + "[`\"]?\\s*\\.").matcher(sql).find();
    }
  }
}
