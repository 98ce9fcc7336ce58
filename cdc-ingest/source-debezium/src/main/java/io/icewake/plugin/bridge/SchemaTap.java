package io.icewake.plugin.bridge;

import io.debezium.bean.StandardBeanNames;
import io.debezium.bean.spi.BeanRegistry;
import io.debezium.bean.spi.BeanRegistryAware;
import io.debezium.config.Configuration;
import io.debezium.jdbc.JdbcConnection;
import io.debezium.processors.spi.PostProcessor;
import io.debezium.relational.RelationalDatabaseSchema;
import io.debezium.relational.TableId;
import io.debezium.relational.TableSchema;
import io.icewake.embedded.EngineRegistry;
import io.icewake.plugin.loader.ConnectorTables;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Struct;

/**
 * Shows icewake a connector's tables, of which its records say nothing until they have a row. It is
 * a post-processor only because Debezium hands those its schema.
 */
public final class SchemaTap implements PostProcessor, BeanRegistryAware {
  private Runnable onChange = () -> {};

  @Override
  public void configure(Map<String, ?> properties) {}

  @Override
  public void injectBeanRegistry(BeanRegistry beans) {
    if (beans.lookupByName(StandardBeanNames.DATABASE_SCHEMA, Object.class)
        instanceof RelationalDatabaseSchema schema) {
      Configuration config =
          beans.lookupByName(StandardBeanNames.CONFIGURATION, Configuration.class);
      ConnectorTables tables =
          EngineRegistry.lookup(config.getString(EngineRegistry.ENGINE_ID), ConnectorTables.class);
      Object jdbc = beans.lookupByName(StandardBeanNames.JDBC_CONNECTION, Object.class);
      tables.register(
          () -> List.copyOf(schema.tableIds()).stream().map(id -> table(schema, id)).toList(),
          () -> connect((JdbcConnection) jdbc));
      onChange = tables::countChange;
      repair(schema, config.getString("unavailable.value.placeholder"));
    }
  }

  @Override
  public void apply(Object key, Struct value) {
    onChange.run();
  }

  @Override
  public void close() {}

  private void repair(RelationalDatabaseSchema schema, String placeholder) {
    String kind = schema.getClass().getSimpleName();
    try {
      if (kind.matches("(Postgres|MySql).*")) {
        ConnectorRepairs.keepValues(schema, placeholder);
      }
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  private static Connection connect(JdbcConnection own)
      throws ReflectiveOperationException, SQLException {
    Object factory = ConnectorRepairs.field(own, "factory").get(own);
    return ((JdbcConnection.ConnectionFactory) factory).connect(own.config());
  }

  private static ConnectorTables.TableSchemas table(RelationalDatabaseSchema schema, TableId id) {
    TableSchema table = schema.schemaFor(id);
    return new ConnectorTables.TableSchemas(
        id.schema() == null || id.schema().isEmpty() ? id.catalog() : id.schema(),
        id.table(),
        id.identifier(),
        table == null ? null : table.getEnvelopeSchema().schema(),
        table == null ? null : table.keySchema());
  }
}
