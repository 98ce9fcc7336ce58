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
import io.debezium.pipeline.spi.OffsetContext;
import io.debezium.pipeline.txmetadata.DefaultTransactionInfo;
import io.debezium.pipeline.txmetadata.DefaultTransactionMetadataFactory;
import io.debezium.pipeline.txmetadata.DefaultTransactionStructMaker;
import io.debezium.pipeline.txmetadata.TransactionContext;
import io.debezium.pipeline.txmetadata.TransactionStructMaker;
import io.icewake.config.SourceSettings;
import io.icewake.embedded.EngineRegistry;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.wal.BorrowedConnection;
import io.icewake.postgres.wal.TextTypeRegistry;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.common.config.ConfigValue;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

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

  /** The source has checked the server, and has a connection to it already. */
  @Override
  protected void validateConnection(Map<String, ConfigValue> values, Configuration config) {}

  private static <T> T lookup(Configuration config, Class<T> type) {
    return EngineRegistry.lookup(config.getString(EngineRegistry.ENGINE_ID), type);
  }

  /** Builds Debezium's own replication connection, with nothing that asks today's catalog. */
  public static final class SlotTask extends PostgresConnectorTask {
    @Override
    protected ReplicationConnection buildReplicationConnection(
        PostgresConnection metadata, PostgresSchema schema, PostgresConnectorConfig config)
        throws SQLException {
      Configuration all = config.getConfig();
      Configuration tuned = lookup(all, PostgresConnectorConfig.class).getConfig();
      WalListener listener = lookup(all, WalListener.class);
      return ReplicationConnection.builder(config)
          .withSlot(config.slotName())
          // Debezium puts this between single quotes, to see that the publication exists.
          .withPublication(lookup(all, SourceSettings.class).publication().replace("'", "''"))
          .withPublicationAutocreateMode(PostgresConnectorConfig.AutoCreateMode.DISABLED)
          .withTableFilter(config.getTableFilters())
          .withPlugin(config.plugin())
          .dropSlotOnClose(false)
          .statusUpdateInterval(
              Duration.ofMillis(tuned.getLong(PostgresConnectorConfig.STATUS_UPDATE_INTERVAL_MS)))
          .withTypeRegistry(new TextTypeRegistry(metadata.connection()))
          .withSchema(new TextTables(config, listener.relations(), schema))
          .jdbcMetadataConnection(new BorrowedConnection(metadata.connection()))
          .build();
    }
  }

  /** Gives every connection the URL's options, and keeps the password from the settings. */
  public static final class SourceConnections implements JdbcConnection.ConnectionFactory {
    @Override
    public Connection connect(JdbcConfiguration config) {
      return config.hasKey("replication")
          ? lookup(config, GuardedReplication.class).lend()
          : lookup(config, PostgresConnections.class).openWatched();
    }
  }

  /**
   * Gives each record's {@code source} block only the transaction's id, since the offset has the
   * rest at less cost. The other fields are those that the connector's metrics ask for.
   */
  public static final class SmallSourceBlock implements SourceInfoStructMaker<SourceInfo> {
    private static final Schema SCHEMA =
        SchemaBuilder.struct()
            .field(SourceInfo.TIMESTAMP_KEY, Schema.OPTIONAL_INT64_SCHEMA)
            .field(SourceInfo.TXID_KEY, Schema.OPTIONAL_INT64_SCHEMA)
            .field(SourceInfo.LSN_KEY, Schema.OPTIONAL_INT64_SCHEMA)
            .field(SourceInfo.XMIN_KEY, Schema.OPTIONAL_INT64_SCHEMA)
            .build();

    private @Nullable WalListener listener;

    @Override
    public void init(String connector, String version, CommonConnectorConfig config) {
      listener = lookup(config.getConfig(), WalListener.class);
    }

    @Override
    public Schema schema() {
      return SCHEMA;
    }

    @Override
    public Struct struct(SourceInfo source) {
      return new Struct(SCHEMA)
          .put(SourceInfo.TXID_KEY, Objects.requireNonNull(listener).relations().xid());
    }
  }

  /**
   * Forgets a transaction's counts of changes. The connector would copy the count of each table so
   * far into every record's offset, so that a transaction over many tables would fill the heap.
   */
  public static final class UncountedTransactions extends DefaultTransactionMetadataFactory {
    private final Configuration config;

    public UncountedTransactions(Configuration config) {
      super(config);
      this.config = config;
    }

    @Override
    public TransactionStructMaker getTransactionStructMaker() {
      return new DefaultTransactionStructMaker(config) {
        @Override
        public Struct addTransactionBlock(OffsetContext offset, long order, Struct value) {
          TransactionContext transaction = offset.getTransactionContext();
          transaction.beginTransaction(new DefaultTransactionInfo(transaction.getTransactionId()));
          return super.addTransactionBlock(offset, order, value);
        }
      };
    }
  }
}
