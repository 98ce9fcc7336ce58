package io.icewake.plugin.bridge;

import io.debezium.bean.StandardBeanNames;
import io.debezium.bean.spi.BeanRegistry;
import io.debezium.bean.spi.BeanRegistryAware;
import io.debezium.processors.spi.PostProcessor;
import io.debezium.relational.RelationalDatabaseSchema;
import io.debezium.relational.TableId;
import io.debezium.relational.TableSchema;
import io.icewake.plugin.host.TaskHost;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Struct;

/**
 * Shows the host a connector's tables, of which its records say nothing until they have a row. It
 * is a post-processor only because Debezium hands those its schema.
 */
public final class SchemaTap implements PostProcessor, BeanRegistryAware {
  private String task = "";

  @Override
  public void configure(Map<String, ?> properties) {
    task = String.valueOf(properties.get("task"));
  }

  @Override
  public void injectBeanRegistry(BeanRegistry beans) {
    if (beans.lookupByName(StandardBeanNames.DATABASE_SCHEMA, Object.class)
        instanceof RelationalDatabaseSchema schema) {
      TaskHost.of(getClass(), task)
          .registerTables(
              () -> List.copyOf(schema.tableIds()).stream().map(id -> table(schema, id)).toList());
    }
  }

  @Override
  public void apply(Object key, Struct value) {}

  @Override
  public void close() {}

  private static TaskHost.TableSchemas table(RelationalDatabaseSchema schema, TableId id) {
    TableSchema table = schema.schemaFor(id);
    return new TaskHost.TableSchemas(
        id.schema() == null || id.schema().isEmpty() ? id.catalog() : id.schema(),
        id.table(),
        id.identifier(),
        table == null ? null : table.getEnvelopeSchema().schema(),
        table == null ? null : table.keySchema());
  }
}
