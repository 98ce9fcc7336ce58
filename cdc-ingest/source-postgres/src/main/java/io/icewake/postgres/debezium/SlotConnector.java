package io.icewake.postgres.debezium;

import io.debezium.config.CommonConnectorConfig;
import io.debezium.config.Configuration;
import io.debezium.connector.SourceInfoStructMaker;
import io.debezium.connector.postgresql.PostgresConnector;
import io.debezium.connector.postgresql.PostgresConnectorConfig;
import io.debezium.connector.postgresql.PostgresConnectorTask;
import io.debezium.connector.postgresql.PostgresSchema;
import io.debezium.connector.postgresql.SourceInfo;
import io.debezium.connector.postgresql.connection.PostgresConnection;
import io.debezium.connector.postgresql.connection.ReplicationConnection;
import io.debezium.jdbc.JdbcConfiguration;
import io.debezium.jdbc.JdbcConnection;
import io.icewake.embedded.EngineRegistry;
import io.icewake.postgres.connection.PostgresConnections;
import java.sql.Connection;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.config.ConfigValue;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;

/**
 * Debezium's connector, on icewake's connections. It and its nested classes are public because
 * Debezium makes them by name.
 */
public final class SlotConnector extends PostgresConnector {
  @Override
  public Class<? extends Task> taskClass() {
    return SlotTask.class;
  }

  /** A connection factory is given only the settings under {@code database}. */
  @Override
  public void start(Map<String, String> settings) {
    Map<String, String> all = new HashMap<>(settings);
    all.put("database." + EngineRegistry.ENGINE_ID, settings.get(EngineRegistry.ENGINE_ID));
    super.start(all);
  }

  /** The source has checked the server, and is streaming from it already. */
  @Override
  protected void validateConnection(Map<String, ConfigValue> values, Configuration config) {}

  private static <T> T lookup(Configuration config, Class<T> type) {
    return EngineRegistry.lookup(config.getString(EngineRegistry.ENGINE_ID), type);
  }

  /** Streams from a {@link SlotReplication}. */
  public static final class SlotTask extends PostgresConnectorTask {
    @Override
    protected ReplicationConnection buildReplicationConnection(
        PostgresConnection metadata, PostgresSchema schema, PostgresConnectorConfig config) {
      return lookup(config.getConfig(), SlotReplication.class).describingTablesIn(schema);
    }
  }

  /**
   * Gives the connector's queries the URL's options, and keeps the password from its settings. It
   * lists every type and table as it starts, and no name among them may stop it.
   */
  public static final class SourceConnections implements JdbcConnection.ConnectionFactory {
    @Override
    public Connection connect(JdbcConfiguration config) {
      return lookup(config, PostgresConnections.class).openUnconverted();
    }
  }

  /**
   * Leaves each record's {@code source} block empty, since the offset says the same at less cost.
   * The fields are those that the connector's metrics ask for.
   */
  public static final class EmptySourceBlock implements SourceInfoStructMaker<SourceInfo> {
    private final Struct empty =
        new Struct(
            SchemaBuilder.struct()
                .field(SourceInfo.TIMESTAMP_KEY, Schema.OPTIONAL_INT64_SCHEMA)
                .field(SourceInfo.TXID_KEY, Schema.OPTIONAL_INT64_SCHEMA)
                .field(SourceInfo.LSN_KEY, Schema.OPTIONAL_INT64_SCHEMA)
                .field(SourceInfo.XMIN_KEY, Schema.OPTIONAL_INT64_SCHEMA)
                .build());

    @Override
    public void init(String connector, String version, CommonConnectorConfig config) {}

    @Override
    public Schema schema() {
      return empty.schema();
    }

    @Override
    public Struct struct(SourceInfo source) {
      return empty;
    }
  }
}
